// Package gateway serves one agent's client as plain HTTP and JSON, for programs in any language.
//
// It owns the routes, their JSON, the codes of errors and the memory of idempotency keys.
// openapi.yaml is the contract, and tests hold the handlers to it.
//
// Signing, verifying, packing and failover are the client's, and keeping strangers out is
// package guard's. The gateway stores nothing on disk.
package gateway
