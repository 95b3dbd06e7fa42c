// Package guard keeps strangers, and other sites open in the user's browser, out of a local HTTP server.
//
// It owns the checks of Host, Origin and Sec-Fetch-Site, the bearer token and that token's file.
// It knows nothing of what is served.
package guard
