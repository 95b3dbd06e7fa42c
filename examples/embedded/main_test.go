package main

import (
	"errors"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
)

func TestWorksTheGraphInOrder(t *testing.T) {
	var out strings.Builder
	var err error = syscall.EADDRINUSE
	for try := 0; try < 20 && errors.Is(err, syscall.EADDRINUSE); try++ {
		err = run(t.Context(), 10_000+rand.IntN(10_000), &out)
	}
	const want = "working on build (linux)\nworking on test (unit)\nworking on deploy (staging)\norg0/release succeeded\n"
	if err != nil || out.String() != want {
		t.Fatalf("got %q, %v", out.String(), err)
	}
}
