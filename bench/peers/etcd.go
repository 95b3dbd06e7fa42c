package main

import (
	"context"
	"encoding/binary"
	"net/url"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/bench/internal/wan"
)

// etcd's log is synced before every answer, however seldom its key store is committed.
const (
	etcdUsualBatches = "default backend batches"
	etcdLargeBatches = "backend batches of 1s or 100,000 writes"
)

var etcdTunings = []string{etcdUsualBatches, etcdLargeBatches}

// etcd is a cluster of etcd members. Callers go straight to the leader's server,
// without gRPC. A command is a key, and a call with several is one transaction.
type etcd struct {
	nodes
	members []*embed.Etcd
}

func startEtcd(ctx context.Context, plan trial.Plan, links *wan.Network) (trial.System, error) {
	e := new(etcd)
	return started(e, e.start(ctx, plan, links))
}

func (e *etcd) start(ctx context.Context, plan trial.Plan, links *wan.Network) error {
	if err := e.reserve(ctx, plan); err != nil {
		return err
	}
	var advertised []url.URL
	var cluster []string
	for i := range e.Nodes {
		// A member has one address for all. Its messages go out as answers on the streams that others open to it, so its uplink is charged.
		route, err := links.Route(wan.Anyone, i, e.address(i))
		if err != nil {
			return err
		}
		advertised = append(advertised, url.URL{Scheme: "https", Host: route})
		cluster = append(cluster, e.name(i)+"="+advertised[i].String())
	}
	for i := range e.Nodes {
		c := embed.NewConfig()
		c.Name, c.Dir, c.InitialCluster = e.name(i), e.folder(i), strings.Join(cluster, ",")
		c.ListenPeerUrls, c.AdvertisePeerUrls = []url.URL{{Scheme: "https", Host: e.address(i)}}, advertised[i:i+1]
		c.ListenClientUrls, c.AdvertiseClientUrls = nil, nil
		c.PeerAutoTLS = true
		c.QuotaBackendBytes = 8 << 30
		c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
		if plan.Tuning == etcdLargeBatches {
			c.BackendBatchInterval, c.BackendBatchLimit = time.Second, 100_000
		}
		// A member asks the others about the cluster as it starts, and would wait for a port that is only held.
		e.release()
		member, err := embed.StartEtcd(c)
		if err != nil {
			return err
		}
		e.members = append(e.members, member)
	}
	for _, member := range e.members {
		select {
		case <-member.Server.ReadyNotify():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (e *etcd) leads(i int) bool {
	return e.members[i].Server.Leader() == e.members[i].Server.MemberID()
}

func (e *etcd) Call(ctx context.Context, caller, turn int) (int, error) {
	const keyBytes = numberBytes + 2
	request := e.request(caller, turn)
	keys, puts := make([]byte, 0, e.Commands*keyBytes), make([]*pb.RequestOp, e.Commands)
	for i := range puts {
		// Keys rise, which is what its B-trees like best.
		keys = binary.BigEndian.AppendUint16(append(keys, request[:numberBytes]...), uint16(i))
		put := &pb.PutRequest{Key: keys[i*keyBytes:], Value: request[numberBytes+i*trial.PayloadBytes:][:trial.PayloadBytes]}
		puts[i] = &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: put}}
	}
	return e.atLeader(ctx, request, e.leads, func(i int) (err error) {
		if len(puts) == 1 {
			_, err = e.members[i].Server.Put(ctx, puts[0].GetRequestPut())
		} else {
			_, err = e.members[i].Server.Txn(ctx, &pb.TxnRequest{Success: puts})
		}
		return err
	})
}

// Kill stops the leader hard. An orderly stop would hand over the lead first.
func (e *etcd) Kill() error {
	i, err := e.leader(e.leads)
	if err == nil {
		e.bury(i)
		e.members[i].Server.HardStop()
	}
	return err
}

func (e *etcd) Check(ctx context.Context, ops int64) (trial.Findings, error) {
	return agree(ctx, e.Nodes, int(e.dead.Load()), ops, func(i int) (standing, error) {
		all, err := e.members[i].Server.KV().Range(ctx, []byte{0}, []byte{0xff}, mvcc.RangeOptions{CountOnly: true})
		if err != nil {
			return standing{}, err
		}
		return standing{int64(all.Count), uint64(all.Rev)}, nil
	})
}

func (e *etcd) Close() error {
	e.release()
	for _, member := range e.members {
		member.Server.HardStop()
	}
	var closing sync.WaitGroup
	for _, member := range e.members {
		closing.Go(member.Close)
	}
	closing.Wait()
	return nil
}
