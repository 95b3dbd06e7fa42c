package endurance

import (
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/fleet"
)

func TestALeakOnOneValidatorFailsTheSoak(t *testing.T) {
	s := samples{}
	for i := range int64(600) {
		s["filling"] = append(s["filling"], min(i, 150)*mebibyte)
		s["sawtooth"] = append(s["sawtooth"], (100+i%20)*mebibyte)
	}
	r := SoakReport{TasksPerS: 100, Conclusive: true, Memory: s.trend(0), Disk: s.trend(0)}
	if err := r.verdict(100); err != nil {
		t.Errorf("%v: %+v", err, r)
	}
	if r.verdict(200) == nil {
		t.Error("half the rate passed for steady")
	}
	for i := range int64(600) {
		s["leaking"] = append(s["leaking"], (100+i/25)*mebibyte)
	}
	if r.Disk = s.trend(0); r.Disk.Validator != "leaking" || r.verdict(100) == nil {
		t.Errorf("a leak passed: %+v", r)
	}
}

func TestGapsCountForTheSnapshotThatTheyOverlap(t *testing.T) {
	var r Recovery
	at := time.UnixMilli
	r.sortGaps([]time.Time{at(0), at(50), at(60), at(90), at(95)}, []fleet.Entry{{At: at(70), Took: 15 * time.Millisecond}})
	if want := (Recovery{SnapshotMS: 15, SnapshotGapMS: 30, OtherGapMS: 50}); r != want {
		t.Errorf("got %+v", r)
	}
}
