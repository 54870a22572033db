package sim_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

// With more consumers than a shared prefetch has room for, only a few are woken at a time.
func TestManyConsumersTakeTurnsAtASharedPrefetch(t *testing.T) {
	const n = 100
	for _, queues := range []int{1, n} {
		b := newRig(t)
		ch := b.channel()
		require.NoError(t, ch.Prefetch(3, sim.Global))
		var consumers []*sim.Consumer
		for i := range n {
			name := fmt.Sprint(i % queues)
			b.declare(name, nil)
			c, err := ch.Consume(name, "", nil)
			require.NoError(t, err)
			consumers = append(consumers, c)
		}
		for i := range 3 * n {
			b.publish(fmt.Sprint(i%queues), "m")
		}
		for i := range 3 * n {
			d, ok := consumers[i%n].Next()
			require.True(t, ok, "delivery %d", i)
			require.EqualValues(t, i+1, d.Tag)
			require.NoError(t, ch.Ack(d.Tag))
		}
	}
}

func TestRollbackGivesBackEverySettlementInOrder(t *testing.T) {
	const n = 500
	for _, kept := range []int{2, 100, n + 1} { // few gaps, gaps that have been closed, and nothing left
		b := newRig(t, sim.WithTraceLimit(0))
		b.declare("q", nil)
		var want []string
		for i := range n {
			want = append(want, fmt.Sprint(i))
		}
		b.publish("q", want...)
		ch, _ := b.consume("q", 0, nil)
		require.NoError(t, ch.TxSelect())
		for i := range n {
			if tag := i*7%n + 1; tag%kept != 0 {
				require.NoError(t, ch.Ack(uint64(tag)))
			}
		}
		require.NoError(t, ch.TxRollback())
		require.NoError(t, ch.Ack(n/2, sim.Multiple))
		require.NoError(t, ch.Ack(n))
		require.NoError(t, ch.TxCommit())
		require.NoError(t, ch.Close())
		b.holds("q", slices.Clone(want[n/2:n-1])...)
	}
}
