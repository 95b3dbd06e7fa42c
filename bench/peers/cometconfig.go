package main

import (
	"fmt"
	"time"

	"github.com/cometbft/cometbft/config"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

// A cometTuning is the settings whose best value depends on the load and the machine.
type cometTuning struct {
	gossip bool
	// sleep is how long the routines that pass on blocks and votes rest when they have nothing to send.
	sleep time.Duration
	flush time.Duration
}

func (t cometTuning) String() string {
	return fmt.Sprintf("mempool gossip %t, gossip sleep %v, flush throttle %v", t.gossip, t.sleep, t.flush)
}

// A sleep of zero is left out: it has two routines for each peer spin, and starve the rest.
var cometChoices = []cometTuning{
	{true, time.Millisecond, 0},
	{true, 100 * time.Microsecond, 0},
	{true, 5 * time.Millisecond, time.Millisecond},
	{false, time.Millisecond, 0},
	{false, 100 * time.Microsecond, 0},
	{false, 5 * time.Millisecond, time.Millisecond},
}

func cometTunings() (names []string) {
	for _, t := range cometChoices {
		names = append(names, t.String())
	}
	return names
}

func cometConfig(plan trial.Plan, dir, address string) *config.Config {
	var tuning cometTuning
	for _, t := range cometChoices {
		if t.String() == plan.Tuning {
			tuning = t
		}
	}
	c := config.DefaultConfig().SetRoot(dir)
	c.RPC.ListenAddress = ""
	c.TxIndex.Indexer = "null"
	c.Storage.DiscardABCIResponses = true

	c.P2P.ListenAddress = "tcp://" + address
	c.P2P.PexReactor, c.P2P.AddrBookStrict, c.P2P.AllowDuplicateIP = false, false, true
	c.P2P.MaxNumInboundPeers = plan.Nodes
	c.P2P.SendRate, c.P2P.RecvRate = 1<<34, 1<<34
	c.P2P.MaxPacketMsgPayloadSize = 1 << 17 // a whole part of a block in one packet
	c.P2P.FlushThrottleTimeout = tuning.flush

	c.Mempool.Size, c.Mempool.CacheSize = 1<<20, 1<<17
	c.Mempool.Recheck, c.Mempool.Broadcast = false, tuning.gossip

	c.Consensus.TimeoutCommit, c.Consensus.SkipTimeoutCommit = 0, true
	c.Consensus.PeerGossipSleepDuration = tuning.sleep
	// Without gossip only empty blocks bring the turn round to the validator that holds a request.
	c.Consensus.CreateEmptyBlocks = !tuning.gossip
	if plan.Crash {
		// A dead validator keeps its turn to propose, and each costs this wait. It is hotgraph's shortest.
		c.Consensus.TimeoutPropose, c.Consensus.TimeoutProposeDelta = 300*time.Millisecond, 300*time.Millisecond
		c.Consensus.TimeoutPrevote, c.Consensus.TimeoutPrecommit = 10*time.Millisecond, 10*time.Millisecond
	}
	return c
}
