// Package wan makes loopback connections behave like long, narrow links.
//
// It owns the proxies that delay bytes and share out each node's uplink. It never
// reads, drops or reorders what it carries, and it does not model TCP's congestion control.
package wan
