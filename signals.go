package hotgraph

import "sync"

// watched is a value whose changes can be waited for.
type watched[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{} // nil while nobody waits
}

// get returns the value, and a channel that is closed when it is next set.
func (w *watched[T]) get() (T, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	return w.value, w.changed
}

func (w *watched[T]) set(value T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changed != nil {
		close(w.changed)
	}
	w.value, w.changed = value, nil
}

// A mailbox is a queue that never blocks its sender, for what is bounded elsewhere.
type mailbox[T any] struct {
	mu    sync.Mutex
	items []T
	ready chan struct{} // of capacity 1
}

func (m *mailbox[T]) put(item T) {
	m.mu.Lock()
	m.items = append(m.items, item)
	m.mu.Unlock()
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

func (m *mailbox[T]) take() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := m.items
	m.items = nil
	return items
}

// put sends on a channel, and reports false if the node stops first.
func put[T any](n *Node, queue chan<- T, item T) bool {
	select {
	case queue <- item:
		return true
	case <-n.life.Done():
		return false
	}
}
