// Package transport owns the connections between validators, and the mutual
// TLS 1.3 that the client port shares with them.
//
// Identity is an Ed25519 key and nothing else: certificates are self-signed,
// and their names and dates are ignored. [ServerTLS] and [ClientTLS] pin the
// keys, and [Guard] keeps strangers from crowding out their holders.
//
// A [Mesh] dials each peer once for each [Lane], and sends only on connections
// that it dialled. Frames of one lane arrive in order and at most once. They
// are lost when a queue is full or a connection breaks, so the protocol above
// must send again what it still needs.
//
// # Wire format
//
// The ALPN name "hotgraph/1/<lane>/<cluster id in hex>" binds the version, the
// lane and the cluster. The dialler sends frames: a big-endian 32-bit body
// length, a kind byte and the body. The length 0xFFFFFFFF marks a keep-alive,
// which has no body. The acceptor sends one zero byte to say that it has
// admitted the dialler, and more as its own keep-alives.
//
// The package never looks inside a body and imports no other hotgraph package.
package transport
