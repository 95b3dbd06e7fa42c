package hotgraph

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestCongestionIsMoreWorkThanCores(t *testing.T) {
	becomes := func(want bool) {
		for deadline := time.Now().Add(time.Minute); congested() != want; runtime.Gosched() {
			if time.Now().After(deadline) {
				t.Fatalf("congested is never %v", want)
			}
		}
	}
	becomes(false)
	var over atomic.Bool
	var spinners sync.WaitGroup
	defer spinners.Wait()
	defer over.Store(true)
	for range 3 * runtime.GOMAXPROCS(0) {
		spinners.Go(func() {
			for !over.Load() {
				runtime.Gosched()
			}
		})
	}
	becomes(true)
}
