// Package doctest runs the commands in a page of the manual, so that the page cannot go out of date. Only tests import it.
//
// A block marked sh holds commands, which must all succeed. In one marked console, a command starts
// with "$ " and goes on with "> ", and the other lines are what it must print; "…" there stands for any text.
package doctest
