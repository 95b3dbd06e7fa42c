package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	// lookEvery is the least time between two questions to one member about one epoch's end.
	lookEvery = 500 * time.Millisecond
	// lookTimeout is how long a member has to send one page of handovers.
	lookTimeout = 30 * time.Second
)

var errLaterEpoch = errors.New("it answers from a later epoch, for which there is no handover yet")

// An epoch is the cluster as the client knows it. The client's only ever moves forward.
type epoch struct {
	*chain.Cluster
	lineage chain.Lineage
	set     *qc.Set
	// members starts with validators, who alone are sent requests. An embedded client has its own node for both.
	members, validators []*member
	// enough is how many of validators must include an honest one.
	enough int

	// life ends when the client is closed or has moved on, and the epoch's connections with it.
	life context.Context
	end  context.CancelFunc
}

type member struct {
	name, role string
	Backend

	mu      sync.Mutex
	looking chan struct{} // closed when the question that is out has been dealt with
	looked  time.Time
}

// Cluster returns the newest cluster file that the client knows. The caller must not change it.
// A remote client learns of a new epoch with its first call through the log after that has begun.
func (c *Client) Cluster() *chain.Cluster { return c.now().Cluster }

// Lineage returns the epochs that the client knows, from that of its cluster file on. The caller must not change them.
func (c *Client) Lineage() chain.Lineage { return c.now().lineage }

func (c *Client) now() *epoch {
	e := c.epoch.Load()
	if c.remote {
		return e
	}
	if lineage, set := c.current(); set != e.set {
		moved := *e
		moved.Cluster, moved.lineage, moved.set = lineage.Latest(), lineage, set
		c.epoch.Store(&moved)
		return &moved
	}
	return e
}

// enter makes the latest of a lineage the epoch of a remote client.
func (c *Client) enter(lineage chain.Lineage, set *qc.Set) error {
	set.Verifier = &rememberingVerifier{Verifier: set.Verifier}
	e := &epoch{Cluster: lineage.Latest(), lineage: lineage, set: set, enough: set.Faulty() + 1}
	answerBytes := 0 // a request that is carried over may have run under earlier limits
	for _, h := range lineage {
		answerBytes = max(answerBytes, h.Next.Limits.AnswerBytes)
	}
	e.life, e.end = context.WithCancel(c.life)
	for i, v := range e.Members() {
		backend, err := newRemote(e.life, v, c.key, answerBytes)
		if err != nil {
			e.end()
			return err
		}
		e.members = append(e.members, &member{name: v.Name, role: RoleOf(e.Cluster, i), Backend: backend})
	}
	e.validators = e.members[:len(e.Validators)]
	if old := c.epoch.Swap(e); old != nil {
		old.end()
	}
	return nil
}

// RoleOf returns the role of a cluster's member number i, or [RoleOutside] for -1.
func RoleOf(cluster *chain.Cluster, i int) string {
	switch n := len(cluster.Validators); {
	case i < 0:
		return RoleOutside
	case i < n:
		return RoleValidator
	case cluster.Followers[i-n].Joining:
		return RoleJoining
	}
	return RoleFollower
}

// look has every member of e asked whether e is over, and returns a channel for each that is
// closed once it has been. Each is asked on its own, so none can hold up what another tells.
func (c *Client) look(e *epoch) (asked []<-chan struct{}) {
	if !c.remote {
		return nil
	}
	for _, m := range e.members {
		m.mu.Lock()
		if m.looking == nil {
			m.looking = make(chan struct{})
			go c.learn(e, m, time.Until(m.looked.Add(lookEvery)))
		}
		asked = append(asked, m.looking)
		m.mu.Unlock()
	}
	return asked
}

// learn takes handovers from a member, after a pause, for as long as it has news.
func (c *Client) learn(e *epoch, m *member, pause time.Duration) {
	for more := sleep(e.life, pause); more; {
		after := c.now().Epoch
		ctx, cancel := context.WithTimeout(c.life, lookTimeout)
		handovers, err := m.Epochs(ctx, after)
		cancel()
		more = err == nil && len(handovers) > 0 && c.follow(handovers) == nil && c.now().Epoch > after
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.looking)
	m.looking, m.looked = nil, time.Now()
}

// follow moves on as far as handovers verify.
func (c *Client) follow(handovers []*chain.Handover) error {
	c.following.Lock()
	defer c.following.Unlock()
	e := c.now()
	lineage, set, err := e.lineage.Follow(e.set, handovers)
	if set != e.set {
		err = errors.Join(err, c.enter(lineage, set))
	}
	return err
}

// movesOn looks for an epoch after e, and reports whether the client has entered one.
// It waits only briefly for the last f members, who may never answer.
func (c *Client) movesOn(ctx context.Context, e *epoch) bool {
	ctx, cancel := within(ctx, e.life)
	defer cancel()
	asked := c.look(e)
	done := make(chan struct{}, len(asked))
	for _, one := range asked {
		go func() {
			select {
			case <-one:
			case <-ctx.Done():
			}
			done <- struct{}{}
		}()
	}
	for left := len(asked); left > 0; left-- {
		if left == e.set.Faulty()+e.set.Followers {
			defer time.AfterFunc(shortestHedge, cancel).Stop()
		}
		<-done
	}
	return c.left(e)
}

// left reports whether a remote client has moved on from e.
func (c *Client) left(e *epoch) bool { return c.remote && c.now() != e }
