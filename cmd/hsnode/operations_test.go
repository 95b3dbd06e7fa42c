package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/doctest"
)

const operationsPage = "../../docs/operations.md"

// operatorsWorld stands in for systemd, with the unit's own command line, and for the page's machines.
const operatorsWorld = `
declare -A pids
systemctl() {
  local verb=$1 unit name; shift
  for unit; do
    [ $unit != --now ] || continue
    name=${unit#hsnode@}
    if [[ $verb =~ stop|disable|restart && -v pids[$name] ]]; then kill ${pids[$name]}; wait ${pids[$name]}; unset "pids[$name]"; fi
    if [[ $verb =~ start|enable ]]; then ${EXEC_START//%i/$name} >>$name.log 2>&1 & pids[$name]=$!; fi
  done
}
sleep() { command sleep 0.1; }
dies() { kill -9 ${pids[$1]}; wait ${pids[$1]} || true; unset "pids[$1]"; rm -r $1; }
shows() { hsnode "${@:2}" --json | jq -e "$1"; }
level() { until shows '[.validators[].digest] | unique | length == 1' status; do sleep 1; done; }
`

// An operator's story is the headings whose commands it runs, and between them, after "$ ", the test's own.
var operatorsStories = map[string][]string{
	"members": {
		"Founding a cluster", "$ hsnode submit $RELEASE", "Changing the members",
		"Add a validator", "$ shows '.validators | length == 5' status",
		"Add a follower", `$ shows '.followers | map(.name) == ["a2"]' status`,
		"Remove a member", "$ shows '.validators | length == 4' status",
		"Replace a key", `$ jq -e '.validators[1] | .name == "b1" and .fence == 1' current.json`,
		"Change a limit", `$ shows '.limits.retention == "168h0m0s"' member list`,
		"Change the state machine", "$ hsnode get release",
	},
	"machines": {
		"Founding a cluster", "$ hsnode submit $RELEASE", "Changing the members", "Upgrading", "Monitoring",
		"The signing mark", "$ grep 'signing.mark is missing' d1.log",
		"A dead disk or a damaged file", "$ grep 'there was no data' d1.log",
		"Backup and restore", "$ grep 'restored from a backup' a1.log",
		"Move a validator", "$ cp cluster.json c1/; hsnode backup --dir c1 --out moved.tar",
		"$ dies d1", "A dead machine", "$ systemctl stop hsnode@b1; hsnode get release",
	},
	"recovery": {
		"Founding a cluster", "$ hsnode submit $RELEASE; hsnode receipt release > receipt.json; level; dies d1",
		"Choose a state", "$ hsnode recover --dir a1 --dry-run --receipt receipt.json",
		// An empty block may have reached only a1 as they stopped.
		`$ height=$(hsnode recover --dir b1 --dry-run --json | jq "[.heights[-1].height, $height] | min")`,
		"Found the new cluster", "$ systemctl stop hsnode@a1; hsnode get release; hsnode list --key e1/admin.key",
	},
	"alone": {
		`$ hsnode keygen --dir a1 --name a1 --org a --peer-address a1.example:7300 --client-address a1.example:7301
		hsnode genesis a1/card.json --out cluster.json; cp cluster.json a1/; systemctl start hsnode@a1
		export HSNODE_CLUSTER=cluster.json HSNODE_KEY=a1/admin.key
		settled() { until hsnode status; do sleep 1; done; }
		hsnode submit $RELEASE; systemctl stop hsnode@a1; cp -r a1/data older; systemctl start hsnode@a1
		hsnode get release; systemctl stop hsnode@a1; rm -r a1/data; mv older a1/data; systemctl start hsnode@a1
		until [[ $(curl -s http://127.0.0.1:7350/readyz) == *"hsnode recover"* ]]; do sleep 1; done`,
		"A lone validator", "$ hsnode get release",
	},
}

// onLoopback gives each of the page's machines two ports from base on.
func onLoopback(t *testing.T, base int) func(string) string {
	machines := []string{"a1", "b1", "c1", "d1", "e1", "a2", "c2"}
	pairs := []string{"127.0.0.1:7350", fmt.Sprint("127.0.0.1:", base+50)}
	for lane, port := range []string{"7300", "7301"} {
		for i, name := range machines {
			pairs = append(pairs, name+".example:"+port, fmt.Sprint("127.0.0.1:", base+2*i+lane))
		}
		pairs = append(pairs, "${org}1.example:"+port, fmt.Sprintf("127.0.0.1:$((%d + 2 * (16#$org - 16#a)))", base+lane))
	}
	return func(text string) string {
		text = strings.NewReplacer(pairs...).Replace(text)
		if regexp.MustCompile(`\.example|:73\d\d\b|sudo`).MatchString(text) {
			t.Fatalf("this would leave the test's own ports and folder:\n%s", text)
		}
		return text
	}
}

func TestTheOperatorsProcedures(t *testing.T) {
	t.Parallel()
	needPrograms(t, "bash", "curl", "jq")
	page := doctest.Load(t, operationsPage)
	unit := regexp.MustCompile(`(?m)^ExecStart=/usr/local/bin/(.*)`).FindStringSubmatch(page.Under(t, "The systemd unit").In("ini")[0].Text)
	release, err := filepath.Abs("../../examples/release.json")
	must(t, err)
	untold := page.Commands()
	for name, story := range operatorsStories {
		parts := []doctest.Blocks{doctest.Script(operatorsWorld)}
		for _, step := range story {
			if own, ok := strings.CutPrefix(step, "$ "); ok {
				parts = append(parts, doctest.Script(own))
				continue
			}
			parts = append(parts, page.Commands().Under(t, step))
			untold = slices.DeleteFunc(untold, func(b doctest.Block) bool { return b.Heading == step })
		}
		// Every validator that is left must stop cleanly, and none may have signed twice.
		parts = append(parts, doctest.Script(`systemctl stop "${!pids[@]}"; if grep -E 'has signed twice|DATA RACE' ./*.log; then false; fi`))
		t.Run(name, func(t *testing.T) {
			heavy(t)
			s := newSite(t)
			t.Cleanup(func() {
				if logs, _ := filepath.Glob(s.path("*.log")); t.Failed() {
					for _, path := range logs {
						text, _ := os.ReadFile(path)
						t.Logf("%s ends:\n%s", filepath.Base(path), text[max(0, len(text)-2000):])
					}
				}
			})
			doctest.Shell{
				Dir: s.dir, Rewrite: onLoopback(t, s.freePorts()),
				Env: []string{"GORACE=" + raceOptions, "RELEASE=" + release, "EXEC_START=" + strings.ReplaceAll(unit[1], "/var/lib/hsnode/", "")},
			}.Run(t, parts...)
		})
	}
	for _, block := range untold {
		t.Errorf("no story runs the commands under %q", block.Heading)
	}
}

func TestTheManualsMetricsAndLimitsExist(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.onFreePorts("is up", func(base string) []*process {
		return []*process{s.hsnode("dev", "--dir", "net", "--validators", "2", "--base-port", base)}
	})
	served := s.get("net/node0", "/metrics")
	var alerts struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	must(t, yaml.Unmarshal([]byte(doctest.Load(t, operationsPage).Under(t, "Alert rules")[0].Text), &alerts))
	for _, rule := range alerts.Groups[0].Rules {
		names := regexp.MustCompile(`hotgraph_\w+`).FindAllString(rule.Expr, -1)
		if len(names) == 0 && !strings.HasPrefix(rule.Expr, "up{") {
			t.Errorf("%s uses no metric", rule.Alert)
		}
		for _, name := range names {
			if !strings.Contains(served, "\n"+name+"{") {
				t.Errorf("%s uses %s, which is not served", rule.Alert, name)
			}
		}
	}

	text, err := os.ReadFile(operationsPage)
	must(t, err)
	// listed returns the names in the first column of a table.
	listed := func(heading string) []string {
		_, rest, _ := strings.Cut(string(text), heading)
		rows, _, _ := strings.Cut(rest, "\n\n")
		return captures("`(\\w+)`", strings.Join(captures(`(?m)^\|([^|]*)`, rows), " "))
	}
	if got, want := listed("| Metrics | Tell |"), captures(`# TYPE hotgraph_(\w+)`, served); !slices.Equal(got, want) {
		t.Errorf("the page lists the metrics\n%v\nand these are served\n%v", got, want)
	}
	if got, want := listed("| Key | Default | Caps |"), slices.Sorted(maps.Keys(limitsByName(chain.Limits{}))); !slices.Equal(got, want) {
		t.Errorf("the page lists the limits\n%v\nand there are\n%v", got, want)
	}
}

// captures returns a pattern's group from each match, sorted.
func captures(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	slices.Sort(groups)
	return groups
}
