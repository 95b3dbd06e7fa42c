// Package page is the live, read-only page on a cluster and its graphs.
//
// It owns the page's files, which are embedded, and the JSON that they ask for. It changes
// nothing, and only a receipt that someone asks for goes through the log, so an idle
// cluster stays idle while it is watched. It knows no more of a cluster than a client does.
package page
