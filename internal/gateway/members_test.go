package gateway

import (
	"net/http"
	"strings"
	"testing"
)

// propose proposes a next epoch that differs in one limit.
func (r *rig) propose() response {
	r.t.Helper()
	draft := r.get("members").at("draft").(object)
	draft["limits"].(object)["request_ops"] = 2048
	return r.post("member/propose", draft)
}

func tourMembers(r *rig) {
	r.get("members").is("cluster.epoch", 1).is("draft.epoch", 2).is("proposals.#", 0)
	r.post("member/propose", r.get("cluster").is("epoch", 1).text).fails(http.StatusConflict, "stale_epoch", "")
	id := object{"id": r.propose().is("votes", 1).is("needed", 3).is("accepted", false).at("id")}
	r.post("member/approve", id).is("approvals.0", "org0")
	r.get("members").is("proposals.0.id", id["id"]).is("proposals.0.next.limits.request_ops", 2048)
	r.post("member/withdraw", id).is("withdrawn", true)
	r.post("member/approve", id).fails(http.StatusNotFound, "not_found", "")
	r.post("member/approve", object{"id": "xyz"}).fails(http.StatusBadRequest, "bad_request", "")

	receipt := r.get("receipt", "graph", "g", "task", "a")
	r.post("verify", r.post("reissue", receipt.text).text).is("results.0.result", "done")
	invented := strings.Replace(receipt.text, receipt.at("entry.block").(string), strings.Repeat("0", 64), 1)
	r.post("reissue", invented).fails(http.StatusUnprocessableEntity, "unproven", "cannot be issued again")
}

func TestAReceiptOfAnEarlierEpochIsIssuedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.submit("g", "a")
	old := r.get("receipt", "graph", "g").text
	r.propose().is("accepted", true)
	r.get("cluster").is("epoch", 2)
	r.post("verify", old).fails(http.StatusUnprocessableEntity, "superseded", "reissue")
	r.post("verify", r.post("reissue", old).text).is("epoch", 2).is("results.0.graph", "org0/g")
	r.post("verify", r.get("receipt", "graph", "g").text).is("epoch", 2)
}
