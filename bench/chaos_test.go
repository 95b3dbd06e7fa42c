package main

import (
	"runtime"
	"testing"
)

func needProcesses(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("it builds hsnode, and runs a cluster of processes on Linux")
	}
}

func TestChaosPassesAndCatchesThePlantedRead(t *testing.T) {
	needProcesses(t)
	result := benchJSON(t, "chaos --faults 8 --seed 1")
	requirePositive(t, result, "graphs_checked", "writes_read_back", "snapshots_written", "height")
	if result["passed"] != true || result["stale_read_caught"] != true || result["faults"].(float64) < 8 || result["epochs"].(float64) < 2 {
		t.Errorf("got %v", result)
	}
}

func TestChaosEndsOneWay(t *testing.T) { bench(t, exitUsage, "chaos --faults 10 --duration 1s") }

func TestAShortSoakMeasuresAndGivesNoVerdict(t *testing.T) {
	needProcesses(t)
	result := benchJSON(t, "soak --duration 1s --rate 200")
	requirePositive(t, result, "tasks")
	for _, name := range []string{"memory", "disk"} {
		if last := result[name].(object)["thirds_mb"].([]any)[2].(float64); last <= 0 || result["conclusive"] != false {
			t.Errorf("got %v", result)
		}
	}
}

func TestRestartMeasuresBothHistories(t *testing.T) {
	needProcesses(t)
	result := benchJSON(t, "restart --tasks 200")
	for _, name := range []string{"short_history", "long_history"} {
		requirePositive(t, result[name].(object), "deleted_tasks", "restart_ms", "catch_up_ms", "snapshot_ms", "snapshot_gap_ms")
	}
}
