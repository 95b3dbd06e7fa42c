// Package endurance measures what decides whether hsnode processes can run for months: whether their
// memory and disk level off, and whether restarting and catching up follow live state and not history.
package endurance

// Options are what both measurements need.
type Options struct {
	// Program is hsnode, and Dir an empty folder.
	Program, Dir string
	Progress     func(format string, args ...any)
}
