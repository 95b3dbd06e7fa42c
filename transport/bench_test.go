package transport

import (
	"bytes"
	"fmt"
	"testing"
)

// BenchmarkRoundTrip sends a vote-sized frame there and back.
func BenchmarkRoundTrip(b *testing.B) {
	c := newCluster(b, 2)
	var echo *node
	echo = c.prepare(1, func(cfg *Config) {
		cfg.Receive = func(from int, f Frame) error {
			echo.Send(from, Control, Frame{f.Kind, bytes.Clone(f.Body)})
			return nil
		}
	})
	echo.Start()
	n := c.start(0)
	await(b, n.connected)
	await(b, echo.connected)
	vote := Frame{Body: make([]byte, 128)}
	for b.Loop() {
		n.Send(1, Control, vote)
		<-n.got
	}
}

// BenchmarkStream keeps one lane busy. Both ends run in this process.
func BenchmarkStream(b *testing.B) {
	for _, size := range []int{128, 16 << 10, testMaxBulk} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			c := newCluster(b, 2)
			window := make(chan struct{}, min(3*testMaxBulk/size, maxQueuedFrames/2))
			c.start(1, func(cfg *Config) {
				cfg.Receive = func(int, Frame) error {
					<-window
					return nil
				}
			})
			n := c.start(0)
			await(b, n.connected)
			b.SetBytes(int64(size))
			f := Frame{Body: make([]byte, size)}
			for b.Loop() {
				window <- struct{}{}
				if !n.Send(1, Bulk, f) {
					b.Fatal("dropped a frame")
				}
			}
		})
	}
}
