package chaintest

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

// A Cluster is a cluster file with all its validators' secret keys.
type Cluster struct {
	// File has validators node0, node1, … of org0, org1, …. Its agents are admin,
	// submitter, worker and reader of org0, and neighbour, an admin of org1.
	File *chain.Cluster
	Set  *qc.Set
	Keys []qc.Signer
}

// Model returns a cluster of n validators with modelled signatures. Its file lacks their keys.
func Model(n int) *Cluster { return newCluster(qctest.Model(n)) }

// Real returns a cluster of n validators with real keys and a valid file.
func Real(n int) *Cluster { return newCluster(qctest.Real(n)) }

func newCluster(verifier qc.Verifier, keys []qc.Signer) *Cluster {
	file := &chain.Cluster{
		Version: chain.Version, ID: sha256.Sum256([]byte("test cluster")), Epoch: 1,
		Machine: "test/1", Limits: chain.DefaultLimits(),
		Agents: []chain.Agent{
			agent("admin", "org0", chain.Admin), agent("submitter", "org0", chain.Submitter),
			agent("worker", "org0", chain.Worker), agent("reader", "org0", chain.Reader),
			agent("neighbour", "org1", chain.Admin),
		},
	}
	for i, key := range keys {
		v := chain.Validator{
			Name: fmt.Sprint("node", i), Org: fmt.Sprint("org", i),
			PeerAddress: fmt.Sprint("127.0.0.1:", 7000+2*i), ClientAddress: fmt.Sprint("127.0.0.1:", 7001+2*i),
		}
		if secret, ok := key.(*qc.SecretKey); ok {
			public := secret.Public()
			v.Key, v.BLSKey, v.Possession = chain.Hex(public.Identity), public.BLS, public.Possession
		}
		file.Validators = append(file.Validators, v)
	}
	return &Cluster{file, file.SetOver(verifier), keys}
}

func agent(name, org string, role chain.Role) chain.Agent {
	return chain.Agent{Name: name, Org: org, Role: role, Key: chain.Hex(AgentKey(name).Public().(ed25519.PublicKey))}
}

// AgentKey returns the key of the agent with this name, who need not be registered.
func AgentKey(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte("test agent " + name))
	return ed25519.NewKeyFromSeed(seed[:])
}
