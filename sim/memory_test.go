package sim_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/testlimit"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/sim"
)

// untilBlocked returns how many publishes the broker takes.
func untilBlocked(r rig, exchange, key string, m sim.Message) (n int) {
	for ; n < 1e6; n++ {
		if _, err := r.Publish(exchange, key, m); err != nil {
			require.ErrorIs(r.t, err, sim.ErrBlocked)
			require.ErrorContains(r.t, err, "memory limit")
			break
		}
	}
	return n
}

func TestMemoryAlarmBlocksWarnsAndClears(t *testing.T) {
	b, m := newRig(t, sim.WithMemoryLimit(1_000_000)), sim.Message{Body: make([]byte, 9839)} // 10,000 bytes with its key and its place
	b.declare("q", nil)
	require.Equal(t, 100, untilBlocked(b, "", "q", m))
	warnings := b.Warnings()
	require.Len(t, warnings, 1)
	require.Equal(t, "memory-alarm", warnings[0].Code)
	require.Contains(t, warnings[0].Cause, `queue "q" had 100 messages and 0 consumers`)

	ch := b.channel()
	for range 11 {
		d := b.get(ch, "q")
		require.Zero(t, untilBlocked(b, "", "q", m), "an unsettled delivery counts, and it clears only below nine tenths")
		require.NoError(t, ch.Ack(d.Tag))
	}
	require.Equal(t, 11, untilBlocked(b, "", "q", m))

	b.UnblockPublishers()
	require.Zero(t, untilBlocked(b, "", "q", m), "that is for the fault alone")
	require.Len(t, b.Warnings(), 1)
}

func TestMemoryAlarmClearsAsMessagesExpire(t *testing.T) {
	b, m := newRig(t, sim.WithMemoryLimit(10_000)), sim.Message{Expiration: "1000"}
	b.declare("q", nil)
	taken := untilBlocked(b, "", "q", m)
	b.advance(time.Second - ms)
	require.Zero(t, untilBlocked(b, "", "q", m))
	b.advance(ms)
	require.Equal(t, taken, untilBlocked(b, "", "q", m))
}

func TestCopiesOfALargeMessageCountOnce(t *testing.T) {
	b := newRig(t, sim.WithMemoryLimit(10<<20))
	for i := range 50 {
		b.declare(fmt.Sprint(i), nil)
		require.NoError(t, b.Bind(fmt.Sprint(i), "amq.fanout", "", nil))
	}
	require.Equal(t, 10, untilBlocked(b, "amq.fanout", "", sim.Message{Body: make([]byte, 1<<20)}))
}

func manyHeaders(n int) sim.Table {
	headers := sim.Table{}
	for i := range n {
		headers[fmt.Sprint(i)] = sim.Table{"": true}
	}
	return headers
}

func TestMemoryLimitIsCloseToTheHeap(t *testing.T) {
	const limit = 16 << 20
	for name, m := range map[string]sim.Message{
		"empty":        {},
		"body":         {Body: make([]byte, 5000)},
		"one header":   {Headers: sim.Table{"a": 1}},
		"large header": {Headers: sim.Table{"a": make([]byte, 100_000)}},
		"many headers": {Headers: manyHeaders(5000)},
	} {
		before, b := liveBytes(), newRig(t, sim.WithMemoryLimit(limit), sim.WithTraceLimit(0))
		b.declare("q", nil)
		untilBlocked(b, "", "q", m)
		require.InEpsilon(t, limit, liveBytes()-before, 0.3, name)
		runtime.KeepAlive(b)
	}
}

func TestTraceCountsAllThatItKeeps(t *testing.T) {
	testlimit.Set(t, &engine.TraceBytes, 4<<20)
	large := func() sim.Table { return sim.Table{"a": strings.Repeat("x", 100_000)} }
	for name, work := range map[string]func(b rig){
		"headers": func(b rig) {
			b.declare("q", sim.Table{"x-max-length": 0})
			for range 600 {
				b.send("q", sim.Message{Headers: large()})
			}
		},
		"bodies that are lost": func(b rig) {
			for range 60 {
				b.send("nowhere", sim.Message{Body: make([]byte, 1<<20)})
			}
		},
		"bodies that were published long before": func(b rig) {
			b.declare("q", nil)
			for range 60 {
				b.send("q", sim.Message{Body: make([]byte, 1<<20)})
			}
			_, err := b.Purge("q")
			require.NoError(t, err)
		},
		"arguments": func(b rig) {
			b.declare("q", nil)
			for range 600 {
				args := large()
				require.NoError(t, b.DeclareExchange("x", "fanout", args))
				require.NoError(t, b.DeleteExchange("x"))
			}
		},
	} {
		before, b := liveBytes(), newRig(t)
		work(b)
		held := (liveBytes() - before) / (1 << 20)
		t.Logf("%s: %.0f MiB", name, held)
		require.Less(t, held, 40.0, name) // 4 MiB of trace, and 16 each of the first and the latest losses
		runtime.KeepAlive(b)
	}
}

func TestAPurgeTakesLittleMemoryOfItsOwn(t *testing.T) {
	const n = 100_000
	eachQueueType(t, func(t *testing.T, kind string) {
		b := newRig(t)
		b.declare("q", sim.Table{"x-queue-type": kind})
		fill(b, "q", n, nil)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		purged, err := b.Purge("q")
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		require.Equal(t, n, purged)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(50*n))
	})
}
