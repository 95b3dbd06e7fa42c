// Package recovery owns the founding of a cluster on the state of one that cannot go on. It reads a
// stopped member's data, checks what vouches for it, derives the new cluster's file, and moves the
// member's folder over. It talks to nobody and destroys nothing.
//
// The file is a function of the state and the members alone, so organisations that
// each run a recovery on their own data can compare the results, and need trust no founder.
package recovery
