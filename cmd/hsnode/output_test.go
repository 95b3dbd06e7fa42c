package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

func FuzzUsersTextStaysText(f *testing.F) {
	for _, text := range []string{"", "plain", "\x1b[2J\r\x7f\u009b", "a\nb", "\u202e\U000e0001", "\xff\x00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := newTaskReport(&graph.TaskInfo{Graph: text, Task: text, Queue: text, Reason: text, Result: []byte(text), State: graph.Succeeded})
		var out strings.Builder
		must(t, (&app{stdout: &checkedWriter{w: &out}}).printJSON(r, ""))
		if all := out.String() + r.String() + word(text); strings.ContainsFunc(all, func(c rune) bool { return !unicode.IsPrint(c) && c != '\n' }) {
			t.Errorf("a control character in %q", all)
		}
		var back taskReport
		must(t, json.Unmarshal([]byte(out.String()), &back))
		if exact := utf8.ValidString(text); exact && back.Result != text || !exact && string(back.ResultBase64) != text {
			t.Errorf("%q came back from %s", text, &out)
		}
	})
}

func TestTheBarFitsAnyTerminal(t *testing.T) {
	summary := &graph.Summary{Tasks: graph.MaxTasks, Counts: map[graph.State]int{graph.Succeeded: 1_999_000, graph.Failed: 1000, graph.Running: 4096}}
	for columns := 1; columns < 200; columns++ {
		if bar := progressBar(summary, time.Hour, columns); utf8.RuneCountInString(bar) >= columns {
			t.Fatalf("%q does not fit in %d columns", bar, columns)
		}
	}
	bar := progressBar(summary, time.Second, 200)
	if strings.Count(bar, "█") != strings.Count(bar, "░") || !strings.HasSuffix(bar, "2,000,000/4,000,000, 4,096 running, 1,000 failed") {
		t.Errorf("half way, the bar is %q", bar)
	}
}

func TestTheFooterGivesWayToOutput(t *testing.T) {
	var screen strings.Builder
	c := &console{w: &screen}
	c.setFooter("bar 1")
	c.write("half a ")
	c.setFooter("bar 2") // would erase the half line
	c.write("line")
	c.say("news")
	c.setFooter("bar 3")
	c.setFooter("")
	if got, want := strings.ReplaceAll(screen.String(), eraseLine, "|"), "|bar 1|half a line\nnews\n|bar 3|"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStatusVerdict(t *testing.T) {
	ready, down := client.Status{Up: true, Ready: true}, client.Status{Problem: "connection refused"}
	halted, behind := client.Status{Up: true, Halted: true}, client.Status{Up: true}
	refuses, foreign := client.Status{Err: client.ErrUnregistered}, client.Status{Err: client.ErrWrongCluster}
	for name, c := range map[string]struct {
		validators []client.Status
		want       int
	}{
		"one claims a halt":        {[]client.Status{ready, ready, ready, halted}, exitDone},
		"halted, with no quorum":   {[]client.Status{halted, halted, down, down}, exitFailed},
		"catching up":              {[]client.Status{ready, ready, behind, down}, exitUnknown},
		"one alone refuses":        {[]client.Status{ready, ready, refuses, down}, exitUnknown},
		"two refuse":               {[]client.Status{ready, ready, refuses, refuses}, exitFailed},
		"another cluster is there": {[]client.Status{foreign, down, down, down}, exitFailed},
	} {
		got := exitDone
		if err := newStatusReport(c.validators, 3).verdict(); err != nil {
			got = exitStatus(err)
		}
		if got != c.want {
			t.Errorf("%s: exit status %d, want %d", name, got, c.want)
		}
	}
}

func TestAHoldShowsInStatus(t *testing.T) {
	held := client.Status{Name: "a", Up: true, Ready: true, Condition: client.HoldAmbiguous, Problem: "b signed twice", Culprits: []string{"b"}}
	text := newStatusReport([]client.Status{held}, 1).String()
	for _, want := range []string{"ready, HOLD_AMBIGUOUS", "a: b signed twice", "evidence against b"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
