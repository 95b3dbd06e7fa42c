// Package qctest owns the keys and certificates that simulations and tests use.
//
// Its secret keys are no secret, so nothing that runs a real validator may import it.
package qctest
