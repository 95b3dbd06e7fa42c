// Package equivocation finds validators that sign twice, and proves it to strangers.
//
// [Evidence] convicts one validator, and changes no result: the protocol tolerates
// f of them. A [Fork] shows that more than f have lied. A [Hold] reports a QC from
// a view that shows equivocation, until a commit certificate settles it. Nobody
// is accused on an unverified signature.
//
// The package starts no goroutine and touches no clock, disk, socket or global random source.
package equivocation
