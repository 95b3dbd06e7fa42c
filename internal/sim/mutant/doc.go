// Package mutant shows that the simulator can fail: it breaks the protocol's rules
// one at a time, and runs seeds until a checker objects.
//
// The broken rules are source patches that exist only in a build overlay, so no
// release binary holds them. Hunting needs the go command and the module's source,
// and writes only to a temporary directory and the build cache.
package mutant
