// Package liar turns a sound validator into a Byzantine one, from the outside.
//
// It stands on all of that validator's links, with its key, and rewrites, drops or
// delays what it sends. It owns the lies. It touches nothing inside any validator,
// so the code under test is the code that ships.
package liar
