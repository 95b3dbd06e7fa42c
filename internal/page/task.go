package page

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/url"
	"time"
	"unicode/utf8"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/qc"
)

type taskView struct {
	*graph.TaskInfo
	Token uint64 `json:"token,string,omitempty"` // JavaScript's numbers are too short
	// Result is in hexadecimal if it is not text.
	Result string `json:"result"`
	Binary bool   `json:"binary"`
}

func viewTask(t *graph.TaskInfo) taskView {
	if utf8.Valid(t.Result) {
		return taskView{t, t.Token, string(t.Result), false}
	}
	return taskView{t, t.Token, hex.EncodeToString(t.Result), true}
}

func (p *Page) task(ctx context.Context, query url.Values) (any, error) {
	task, err := p.client.PeekTask(ctx, query.Get("graph"), query.Get("task"))
	if err != nil {
		return nil, err
	}
	return viewTask(task), nil
}

// A proofView is what a verified receipt proves.
type proofView struct {
	Task       taskView  `json:"task"`
	Height     uint64    `json:"height"`
	Time       time.Time `json:"time"`
	Signers    []string  `json:"signers"`
	Validators int       `json:"validators"`
	// File is the receipt as text, whose numbers JavaScript would round.
	File string `json:"file"`
}

// receipt is the one read that goes through the log.
func (p *Page) receipt(ctx context.Context, query url.Values) (any, error) {
	if query.Get("task") == "" {
		return nil, &graph.Error{Kind: graph.ErrInvalid, Message: "no task is named"}
	}
	receipt, err := p.client.Receipt(ctx, query.Get("graph"), query.Get("task"))
	if err != nil {
		return nil, err
	}
	cluster, err := receipt.VerifyFrom(p.client.Lineage()[0].Next)
	if err != nil {
		return nil, err
	}
	result, err := graph.DecodeResult(receipt.Outcome.Results[0])
	task, ok := result.(*graph.TaskInfo)
	if !ok {
		return nil, errors.Join(errors.New("the receipt is not that of a task"), err)
	}
	file, err := json.MarshalIndent(receipt, "", "  ")
	return proofView{
		Task: viewTask(task), Height: receipt.Entry.Height, Time: time.Unix(0, receipt.Entry.Time).UTC(),
		Signers: cluster.Names(qc.Bitmap(receipt.Attestation.Signers).List()), Validators: len(cluster.Validators),
		File: string(file) + "\n",
	}, err
}
