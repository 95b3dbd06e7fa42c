// Package card owns the public file by which a member introduces itself, and the
// cluster file that a set of them makes. With cards a cluster is founded, and
// grows, with nobody seeing another's keys. It touches no secret but to sign with it.
package card
