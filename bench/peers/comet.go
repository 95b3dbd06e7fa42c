package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	cometdb "github.com/cometbft/cometbft-db"
	abci "github.com/cometbft/cometbft/abci/types"
	"github.com/cometbft/cometbft/config"
	"github.com/cometbft/cometbft/crypto/ed25519"
	"github.com/cometbft/cometbft/libs/log"
	"github.com/cometbft/cometbft/mempool"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/privval"
	"github.com/cometbft/cometbft/proxy"
	"github.com/cometbft/cometbft/types"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/bench/internal/wan"
)

// comet is a cluster of CometBFT validators. Callers put requests straight into
// a validator's mempool, and have their answer as soon as it finalises the block.
type comet struct {
	nodes
	validators []*node.Node
	states     []*state
}

func startComet(ctx context.Context, plan trial.Plan, links *wan.Network) (trial.System, error) {
	c := new(comet)
	return started(c, c.start(ctx, plan, links))
}

func (c *comet) start(ctx context.Context, plan trial.Plan, links *wan.Network) error {
	if err := c.reserve(ctx, plan); err != nil {
		return err
	}
	genesis := &types.GenesisDoc{ChainID: "bench", GenesisTime: time.Now(), ConsensusParams: types.DefaultConsensusParams()}
	signers := make([]*privval.FilePV, c.Nodes)
	for i := range signers {
		config.EnsureRoot(c.folder(i))
		signers[i] = privval.GenFilePV(filepath.Join(c.folder(i), "key.json"), filepath.Join(c.folder(i), "signed.json"))
		genesis.Validators = append(genesis.Validators, types.GenesisValidator{PubKey: signers[i].Key.PubKey, Power: 1})
	}
	if err := genesis.ValidateAndComplete(); err != nil {
		return err
	}
	for i, signer := range signers {
		app := &cometApp{requests: &c.requests, state: newState()}
		validator, err := node.NewNodeWithContext(ctx,
			cometConfig(plan, c.folder(i), c.address(i)), signer, &p2p.NodeKey{PrivKey: ed25519.GenPrivKey()},
			proxy.NewConnSyncLocalClientCreator(app), // so that the mempool never waits for a block
			func() (*types.GenesisDoc, error) { return genesis, nil },
			openCometDB, node.DefaultMetricsProvider(config.DefaultInstrumentationConfig()), log.NewNopLogger())
		if err != nil {
			return err
		}
		c.validators, c.states = append(c.validators, validator), append(c.states, app.state)
	}
	for i, validator := range c.validators {
		c.ports[i].Close()
		if err := validator.Start(); err != nil {
			return err
		}
	}
	return c.connect(ctx, links)
}

// connect joins each pair once, and waits until all have left block sync for consensus.
func (c *comet) connect(ctx context.Context, links *wan.Network) error {
	for from, validator := range c.validators {
		for to, other := range c.validators[:from] {
			route, err := links.Route(from, to, c.address(to))
			if err != nil {
				return err
			}
			address, err := p2p.NewNetAddressString(p2p.IDAddressString(other.NodeInfo().ID(), route))
			if err != nil {
				return err
			}
			if err := validator.Switch().DialPeerWithAddress(address); err != nil {
				return err
			}
		}
	}
	return trial.Await(ctx, func() error {
		for i, validator := range c.validators {
			if validator.ConsensusReactor().WaitSync() {
				return fmt.Errorf("node %d is still syncing", i)
			}
		}
		return nil
	})
}

func (c *comet) Call(ctx context.Context, caller, turn int) (int, error) {
	request := c.request(caller, turn)
	for at := caller % c.Nodes; ; at = caller / c.Nodes % (c.Nodes - 1) {
		var lost <-chan struct{}
		if at == c.Nodes-1 {
			lost = c.killed
		}
		if !c.alive(at) {
			continue
		}
		applied := c.states[at].await(numberOf(request))
		// After a kill, gossip may have brought the request here already.
		if err := c.validators[at].Mempool().CheckTx(request, nil, mempool.TxInfo{}); err != nil && !errors.Is(err, mempool.ErrTxInCache) && c.alive(at) {
			return 0, err
		}
		select {
		case <-applied:
			return c.Commands, nil
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-lost:
		}
	}
}

// Kill stops the last validator. All take turns to lead.
func (c *comet) Kill() error {
	c.bury(c.Nodes - 1)
	return c.validators[c.Nodes-1].Stop()
}

func (c *comet) Check(ctx context.Context, ops int64) (trial.Findings, error) {
	for i, validator := range c.validators {
		if peers := validator.Switch().Peers().Size(); !c.Crash && peers != c.Nodes-1 {
			return trial.Findings{}, fmt.Errorf("node %d has only %d peers left", i, peers)
		}
	}
	found, err := agree(ctx, c.Nodes, int(c.dead.Load()), ops, func(i int) (standing, error) { return c.states[i].standing(c.Commands) })
	found.Height = uint64(c.validators[0].BlockStore().Height())
	return found, err
}

func (c *comet) Close() error {
	defer c.release()
	var errs []error
	for _, validator := range c.validators {
		if validator.IsRunning() {
			errs = append(errs, validator.Stop())
		}
	}
	return errors.Join(errs...)
}

// A cometDB stays open until the process ends. A node closes its stores before its gossip has ended, which then panics.
type cometDB struct{ cometdb.DB }

func (cometDB) Close() error { return nil }

func openCometDB(which *config.DBContext) (cometdb.DB, error) {
	db, err := config.DefaultDBProvider(which)
	return cometDB{db}, err
}

// A cometApp admits everything to the mempool, and checks each signature once, as it applies the block.
// Its hash never changes, which spares CometBFT the block that would otherwise follow each to prove it.
type cometApp struct {
	abci.BaseApplication
	requests *requests
	state    *state
}

func (a *cometApp) FinalizeBlock(_ context.Context, block *abci.RequestFinalizeBlock) (*abci.ResponseFinalizeBlock, error) {
	results := make([]*abci.ExecTxResult, len(block.Txs))
	for i, request := range block.Txs {
		if results[i] = new(abci.ExecTxResult); a.requests.verify(request) != nil {
			results[i].Code = 1
			continue
		}
		a.state.apply(request)
	}
	return &abci.ResponseFinalizeBlock{TxResults: results}, nil
}
