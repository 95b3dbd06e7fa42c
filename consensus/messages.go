package consensus

import (
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// A Proposal is a leader's block, with the certificates that let it extend its parent.
type Proposal struct {
	Block     *chain.Block
	Signature *qc.Share
	QC        *qc.Certificate
	TC        *qc.TimeoutCertificate // nil if QC is of the view before
}

// A Timeout gives up a view. Its certificates bring a lagging receiver into that view.
type Timeout struct {
	Share *qc.Share
	QC    *qc.Certificate
	TC    *qc.TimeoutCertificate // nil if QC is of the view before
}
