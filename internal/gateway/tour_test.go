package gateway

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/registry"
)

// TestEveryRoute has each route succeed, so that each schema meets a real answer.
func TestEveryRoute(t *testing.T) {
	t.Parallel()
	r := serve(t, newCluster(t, 4))
	for _, tour := range []func(*rig){tourTasks, tourProofs, tourAgents, tourMembers, tourEvidence} {
		tour(r)
	}
	r.post("delete", object{"graph": "g"}).is("deleted", true)
	r.post("delete", object{"graph": "g"}).is("deleted", false)
	r.get("openapi.json").is("openapi", "3.0.3")
	for path := range must(contract())(t).Paths.Map() {
		if _, ok := r.answered.Load(path); !ok {
			t.Errorf("%s never answered with 200", path)
		}
	}
}

func tourTasks(r *rig) {
	r.get("graphs").is("graphs.#", 0)
	r.post("claim", nil).is("claims.#", 0)
	file := `{"name": "ignored", "tasks": [{"id": "a", "input": {"n": 1.50}, "lease": "1h", "timeout": "2h", "backoff": "1ms"}, {"id": "z", "after": ["a"], "lease": "1h"}]}`
	r.post("submit?name=g", file).is("graph", "org0/g").is("edges", 1).is("created", true)
	r.post("submit?name=g", file).is("created", false)
	r.get("task", "graph", "g", "task", "z").is("waits_for.0", "a").is("result", nil)
	r.get("claimable", "wait", "10m").is("any", true)

	first := r.post("claim", object{"max": 5}).is("claims.#", 1).is("claims.0.input", `{"n":1.50}`)
	r.get("claimable", "wait", "1ms", "queue", "other").is("any", false)
	r.post("renew", first.attempt(nil)).is("state", "running")
	r.post("checkpoint", first.attempt(object{"checkpoint": "half"})).is("state", "running")
	r.post("fail", first.attempt(object{"reason": "flaky"})).is("state", "blocked")
	second := r.post("claim", object{"wait": "10m"}).is("claims.0.attempt", 2).is("claims.0.checkpoint", "half")
	r.post("complete", first.attempt(nil)).fails(http.StatusConflict, "stale_token", "").has(http.StatusConflict, "error.task", "a")
	spawn := object{"tasks": []object{{"id": "b", "input": "/w==", "lease": "1h"}}}
	r.post("complete", second.attempt(object{"result": "done", "spawn": spawn, "inputs": "base64"})).is("state", "succeeded")

	child := r.post("claim", nil).is("claims.0.task", "b").is("claims.0.input_base64", "/w==")
	r.post("fail", child.attempt(object{"permanent": true})).is("state", "failed")
	r.get("graph", "graph", "g", "wait", "10m").is("state", "failed").is("failed.0", "b")
	r.post("rerun", object{"graph": "g", "if_revision": 9}).fails(http.StatusConflict, "wrong_revision", "")
	r.post("rerun", object{"graph": "g", "if_revision": 2}).is("tasks", 2)
	r.post("add?graph=g&if_revision=3", `{"tasks": [{"id": "c", "after": ["a"], "queue": "q"}]}`).is("revision", 4)
	r.get("graph", "graph", "g", "wait", "1ms").is("state", "running")

	page := r.get("parents", "graph", "g", "task", "z", "limit", "1").is("parents.#", 1).is("parents.0.result", "done")
	r.get("parents", "graph", "g", "task", "z", "after", page.at("next").(string)).is("parents.#", 1).is("parents.0.task", "b").is("next", nil)
	r.get("parents", "graph", "g", "task", "a").is("parents.#", 0)
	page = r.get("tasks", "graph", "g", "limit", "3").is("tasks.#", 3)
	r.get("tasks", "graph", "g", "after", page.at("next").(string)).is("tasks.#", 1).is("tasks.0.task", "c")
	r.get("tasks", "graph", "g", "queue", "q", "state", "blocked").is("tasks.#", 1)
	r.get("tasks", "graph", "g", "state", "failed").is("tasks.#", 0)
	r.get("graphs", "prefix", "g", "state", "running").is("graphs.0.graph", "org0/g")
	r.get("graphs", "prefix", "h").is("graphs.#", 0)
	r.get("usage").is("quota", float64(r.net.Cluster.Limits.OrgBytes))

	r.post("pack", `{"calls": [{"cancel": {"graph": "g", "task": "c"}}]}`).is("answers.0.body.task", "c").is("answers.0.body.state", "cancelled")
	r.post("cancel", object{"graph": "g"}).is("state", "cancelled").is("task", nil)
	r.get("watch", "graph", "g")
	eventually(r.t, "a local read catches up", func() bool { return r.get("graph", "graph", "g", "local", "true").at("state") == "cancelled" })
}

func tourProofs(r *rig) {
	receipt := r.get("receipt", "graph", "g", "task", "a").text
	r.post("verify", receipt).is("verified", true).is("results.0.result", "done")
	r.post("verify", r.get("receipt", "graph", "g").text).is("results.0.state", "cancelled")
	forged := strings.Replace(receipt, fmt.Sprintf("%x", "done"), fmt.Sprintf("%x", "gone"), 1)
	r.post("verify", forged).fails(http.StatusUnprocessableEntity, "unproven", "not in its block")
	r.post("verify", "{}").fails(http.StatusBadRequest, "bad_request", "not a receipt")
	r.get("status").is("quorum", 3).is("validators.#", 4)
	eventually(r.t, "all count as ready", func() bool { return r.get("status").at("ready") == 4.0 })
}

func tourAgents(r *rig) {
	proof := func(seed byte) string {
		return registry.Prove(r.net.Cluster.ID, "org0", "w", ed25519.NewKeyFromSeed(append(make([]byte, 31), seed))).String()
	}
	r.get("whoami").is("role", "admin")
	r.post("agent/add", object{"name": "w", "proof": proof(1)}).is("agent", "org0/w")
	r.post("agent/add", object{"name": "x", "proof": proof(2)}).fails(http.StatusUnprocessableEntity, "invalid", "")
	r.post("agent/rekey", object{"name": "w", "proof": proof(2)}).is("fence", 1)
	ad := object{"name": "w", "epoch": 1, "capabilities": []string{"gpu"}, "endpoint": "w:1", "ttl": "1h"}
	r.post("agent/advertise", ad).is("epoch", 1)
	ad["endpoint"] = "w:2"
	r.post("agent/advertise", ad).fails(http.StatusConflict, "epoch_conflict", "").has(http.StatusConflict, "error.agent", "org0/w")
	r.get("agent", "name", "w").is("role", "worker").is("advertisement.endpoint", "w:1").is("conflict.epoch", 1)
	r.get("agents").is("agents.#", 2)
	r.get("agents", "capability", "none").is("agents.#", 0)
	eventually(r.t, "local reads catch up", func() bool {
		return r.get("agents", "capability", "gpu").at("agents.0.name") == "w" && r.get("agent", "name", "w", "local", "true").at("name") == "w"
	})
	r.post("agent/revoke", object{"name": "w"}).is("changed", true)
}

func tourEvidence(r *rig) {
	none := r.get("evidence").is("evidence.#", 0)
	r.post("evidence/verify", none.text).fails(http.StatusUnprocessableEntity, "unproven", "no evidence")
	dossier := doubleVote(r)
	r.post("evidence/verify", dossier).is("evidence.0.culprit", r.net.Cluster.Validators[0].Name)
	dossier.Evidence[0].Culprit = r.net.Cluster.Validators[1].Name
	r.post("evidence/verify", dossier).fails(http.StatusUnprocessableEntity, "unproven", "not what was signed")
}

func doubleVote(r *rig) *equivocation.Dossier {
	v := must(home.Load(filepath.Join(r.net.Dir, "node0")))(r.t)
	set := must(r.net.Cluster.Set())(r.t)
	vote := func(block byte) *qc.Share {
		return set.Sign(v.Keys[0], 0, qc.Statement{Kind: qc.Vote, View: 1, Height: 1, Hash: qc.Hash{block}})
	}
	return equivocation.NewDossier(chain.Lineage{{Next: r.net.Cluster}}, []*equivocation.Evidence{{A: vote(1), B: vote(2)}}, nil)
}

func TestNamesAndBytesComeBackUnchanged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const name = "org0/../a/b?c=d&e#f %2F+"
	var every []byte
	for b := range 256 {
		every = append(every, byte(b))
	}
	texts := []string{"", "a/b", "..", " ", "<script>&", "$(x)`y`'\"\\", "\x00\r\n\ndata: \x1b[2J\x7f\u009b", "Zürich 😀\ufffd\u2028", `{"a": 1.50}`, "null"}
	for i, data := range append(texts, string(every), "\xed\xa0\x80") {
		encoded := base64.StdEncoding.EncodeToString([]byte(data))
		id, suffix, sent := data+".", "", data
		if i >= len(texts) {
			id, suffix, sent = fmt.Sprint(i), "_base64", encoded
		}
		for way, query := range []string{"&inputs=base64", ""} {
			if query == "" && suffix != "" {
				continue
			}
			name := fmt.Sprint(name, i, way)
			r.post(withQuery("submit", "name", name)+query, object{"tasks": []object{{"id": id, "input": []string{encoded, data}[way]}}}).is("graph", name)
			claim := r.post("claim", object{"graph": name}).is("claims.0.task", id).is("claims.0.input"+suffix, sent)
			r.post("complete", claim.attempt([]object{{"result_base64": encoded}, {"result": data}}[way])).is("state", "succeeded")
			got := r.get("task", "graph", name, "task", id).is("task", id).is("result"+suffix, sent)
			if strings.ContainsAny(strings.TrimSuffix(got.text, "\n"), "<>\n\x00\x1b\x7f\u009b") {
				t.Errorf("the answer has markup or controls: %q", got.text)
			}
			if events := parseEvents(r.get("watch", "graph", name).text); (response{t: t, text: events[len(events)-3].data}).at("task") != id {
				t.Errorf("the events of %q are %q", id, events)
			}
		}
	}
	r.submit("json", "t")
	report := r.claim(nil)
	r.post("complete", fmt.Sprintf(`{"graph": "json", "task": "t", "token": %v, "result": {"z": 12345678901234567890, "a": [1.50, "<"]}}`, report["token"]))
	r.get("task", "graph", "json", "task", "t").is("result", `{"z":12345678901234567890,"a":[1.50,"<"]}`)
}

func TestPackedCallsSucceedOrFailAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.post("pack", `{"calls": []}`).is("answers.#", 0)
	r.post("pack", `{"calls": [{"submit": {"name": "g", "file": {"tasks": [{"id": "a"}, {"id": "b"}]}}}]}`).is("answers.0.body.tasks", 2)
	a, b := r.claim(object{"result": "x"}), r.claim(nil)

	r.post("pack", object{"calls": []object{{"complete": a}, {"renew": object{"graph": "g", "task": "b"}}}}).
		fails(http.StatusBadRequest, "bad_request", `calls[1]: "token" is missing`)
	r.get("graph", "graph", "g").is("counts.running", 2)

	r.post("pack", object{"calls": []object{
		{"complete": a}, {"task": object{"graph": "g", "task": "none"}}, {"renew": b}, {"claim": object{}}, {"graph": object{"graph": "g"}},
		{"add": object{"graph": "g", "file": object{"tasks": []object{{"id": "c", "queue": "q"}}}}},
	}}).is("answers.0.body.state", "succeeded").is("answers.1.status", 404).is("answers.1.error.code", "not_found").
		is("answers.2.body.task", "b").is("answers.3.body.claims.#", 0).is("answers.4.body.graph", "org0/g").is("answers.5.body.revision", 2)
}
