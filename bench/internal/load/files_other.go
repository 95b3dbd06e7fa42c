//go:build !unix

package load

import "math"

// MaxOpenFiles returns how many files and sockets this process may have open.
func MaxOpenFiles() int { return math.MaxInt32 }
