package replica_test

import (
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/internal/message"
)

func TestLargeClusterSendsFewerStatusesButAsksForReceiptsAtOnce(t *testing.T) {
	status := match(is[*message.Status]).and(to(1))
	for n, period := range map[int]time.Duration{16: 500 * time.Millisecond, 100: 3 * time.Second} {
		c, v := newSolo(t, n)
		c.run(time.Millisecond)
		c.log = nil
		c.run(10 * period)
		c.want("statuses in ten periods", len(c.sent(status)), 10)

		c.log = nil
		v.WantReceipt(v.now(), 0)
		v.flush()
		c.want("asks for receipts", c.wantSent("a status", status).(*message.Status).Receipts, true)
	}
}
