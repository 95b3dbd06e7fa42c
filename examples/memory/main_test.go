package main

import (
	"errors"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
)

const want = `ada works on logs and notes "a full disk"
bo works on metrics and notes "a slow query"
cy reads "a full disk" (org0/ada) "a slow query" (org0/bo)
cy reads "a full disk" (org0/ada) "nothing is wrong" (org0/bo)
bo is re-keyed
bo learns that "org0/bo" is fenced in epoch 0; unanchored entries dropped: 1
cy learns that "org0/bo" is fenced in epoch 0; unanchored entries dropped: 1
cy reads "a full disk" (org0/ada) "a slow query" (org0/bo)
cy refuses the thief's bundle: fence epoch mismatch
bo reads "a full disk" (org0/ada) "a slow query" (org0/bo)
bo works on deploys and notes "Monday's deploy filled the disk"
cy reads "Monday's deploy filled the disk" (org0/bo)
cy works on report and notes "Monday's deploy filled the disk: roll it back"
ada learns that "org0/bo" is fenced in epoch 0; unanchored entries dropped: 0
ada reads "Monday's deploy filled the disk: roll it back" (org0/cy)
org0/outage succeeded
`

func TestTheTeamOutlivesARekey(t *testing.T) {
	var out strings.Builder
	var err error = syscall.EADDRINUSE
	for try := 0; try < 20 && errors.Is(err, syscall.EADDRINUSE); try++ {
		err = run(t.Context(), 10_000+rand.IntN(10_000), &out)
	}
	if err != nil || out.String() != want {
		t.Fatalf("%v, after\n%s", err, out.String())
	}
}
