// Hsnode runs hotgraph validators, and is the command-line client of a cluster.
// "hsnode help" lists its commands, and docs/cli.md is its manual.
//
// It owns flags, wording and exit statuses. It reaches a cluster only through
// package client, and decides nothing that could affect a result.
//
// A command is a method of app that returns a cobra command, in the file of its
// group, and is listed in app.root.
package main
