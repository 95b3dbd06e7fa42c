package chain

import "errors"

// The kinds of refusal that the task graph and the registry share with each other, as they
// do [ErrLimit]. Both packages have them under these names, so one [errors.Is] matches either's.
var (
	ErrInvalid   = errors.New("invalid operation")
	ErrExists    = errors.New("the name is taken")
	ErrNotFound  = errors.New("not found")
	ErrForbidden = errors.New("forbidden")
	ErrNoRoom    = errors.New("no room for the result")
	ErrQuota     = errors.New("over the organisation's quota")
)
