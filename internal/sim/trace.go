package sim

import (
	"fmt"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// tracef logs what happens at a host, or if that is nil in the world.
func (w *world) tracef(h *host, format string, args ...any) {
	if w.trace == nil {
		return
	}
	where := "--"
	if h != nil {
		where = h.String()
	}
	fmt.Fprintf(w.trace, "%11.6f %-3s %s\n", w.now.Seconds(), where, fmt.Sprintf(format, args...))
}

func (h *host) String() string {
	if h.index != h.id {
		return fmt.Sprintf("v%d'", h.id)
	}
	return fmt.Sprintf("v%d", h.id)
}

// standings says where each running host stands.
func (w *world) standings() string {
	var parts []string
	for _, h := range w.hosts {
		if h.up() {
			s := h.replica.Status()
			parts = append(parts, fmt.Sprintf("%v is in view %d of epoch %d with %d final and %d attested (idle: %v, signing: %v)",
				h, s.View, s.Epoch.Set.Epoch, s.Final, s.Attested, s.Idle, s.Signing))
		}
	}
	return strings.Join(parts, "; ")
}

func describe(thing any) string {
	switch t := thing.(type) {
	case qc.Statement:
		switch t.Kind {
		case qc.Timeout:
			return fmt.Sprintf("timeout(view %d, QC %d)", t.View, t.HighView)
		case qc.Attestation, qc.Closing, qc.Snapshot:
			return fmt.Sprintf("%v(height %d, %.4x)", t.Kind, t.Height, t.Hash[:])
		}
		return fmt.Sprintf("%v(view %d, height %d, %.4x)", t.Kind, t.View, t.Height, t.Hash[:])
	case *qc.Share:
		return fmt.Sprintf("#%d's %s", t.Signer, describe(t.Statement))
	case *qc.Certificate:
		return "certified " + describe(t.Statement)
	case *qc.TimeoutCertificate:
		return fmt.Sprintf("TC(view %d, QC %d)", t.View, t.HighView())
	case *chain.Block:
		return fmt.Sprintf("block(view %d, height %d, %.4x on %.4x, batches %s)", t.View, t.Height, t.Hash[:], t.Parent[:], describe(t.Batches))
	case chain.Hashes:
		short := make([]string, len(t))
		for i := range t {
			short[i] = fmt.Sprintf("%.4x", t[i][:])
		}
		return fmt.Sprint(short)
	case *chain.Batch:
		return fmt.Sprintf("batch %.4x of #%d", t.Digest[:], t.Origin)
	case *consensus.Proposal:
		return "proposal of " + describe(t.Block) + describeCertificates(t)
	case *consensus.Timeout:
		return describe(t.Share) + describeCertificates(t)
	case *message.Certificates:
		return "certificates" + describeCertificates(t)
	case *message.Blocks:
		return fmt.Sprintf("%d blocks%s", len(t.Blocks), describeCertificates(t))
	case *message.Announce:
		return "announcement of " + describe(t.Batches)
	case *message.FetchBatches:
		return "fetch of batches " + describe(t.Batches)
	case *message.FetchBlock:
		return fmt.Sprintf("fetch of block %.4x at height %d", t.Hash[:], t.Height)
	case *message.FetchRange:
		return fmt.Sprintf("fetch from height %d", t.From)
	case *message.FetchClosed:
		return fmt.Sprintf("fetch of the closed heights %d to %d", t.From, t.To)
	case *message.FetchSnapshot:
		return fmt.Sprintf("fetch of part %d of snapshot %.4x", t.Index, t.Digest[:])
	case *message.Chunk:
		return fmt.Sprintf("chunk %d of snapshot %.4x", t.Index, t.Digest[:])
	case *message.Archived:
		return "archived " + describe(t.Batch)
	case *message.Witness:
		return fmt.Sprintf("witness of view %d", t.View)
	case *chain.Handover:
		return fmt.Sprintf("handover to epoch %d after height %d", t.Next.Epoch, t.Next.Start.Height)
	case *message.Status:
		return fmt.Sprintf("status(epoch %d, view %d, QC %d, commit %d, final %d, attested %d, pruned %d, snapshot %d)",
			t.Epoch, t.View, t.HighView, t.CommitView, t.Final, t.Attested, t.Pruned, t.Snapshot)
	case *equivocation.Evidence:
		return "evidence of " + describe(t.A) + " and " + describe(t.B)
	case *equivocation.Fork:
		return "fork of " + describe(t.A) + " and " + describe(t.B)
	case *replica.Halt:
		if t.Fork == nil {
			return fmt.Sprintf("other results at height %d", t.Diverged)
		}
		return describe(t.Fork)
	}
	return fmt.Sprintf("%T", thing)
}

func describeCertificates(m message.Message) (text string) {
	high, commit, tc := certificatesOf(m)
	if high != nil {
		text += ", " + describe(high)
	}
	if tc != nil {
		text += ", " + describe(tc)
	}
	if commit != nil {
		text += ", " + describe(commit)
	}
	return text
}
