package sim_test

import (
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

func TestShorterTTLWins(t *testing.T) {
	eachQueueType(t, func(t *testing.T, kind string) {
		for expiration, lifetime := range map[string]time.Duration{"200": 200 * ms, "900": 500 * ms, "": 500 * ms} {
			b := newRig(t)
			b.declare("quotes", sim.Table{"x-queue-type": kind, "x-message-ttl": 500})
			b.send("quotes", sim.Message{Body: []byte("bid"), Expiration: expiration})
			b.advance(lifetime - time.Nanosecond)
			b.holds("quotes", "bid")
			b.advance(time.Nanosecond)
			b.holds("quotes")
		}
	})
}

func TestTTLOfZeroIsOneMillisecondOnlyOnAQuorumQueue(t *testing.T) {
	b := newRig(t)
	b.declare("classic", sim.Table{"x-message-ttl": 0})
	b.declare("quorum", sim.Table{"x-queue-type": "quorum", "x-message-ttl": 0})
	b.publish("classic", "a")
	b.publish("quorum", "a")
	b.holds("classic")
	b.advance(ms - time.Nanosecond)
	b.holds("quorum", "a")
	b.advance(time.Nanosecond)
	b.holds("quorum")
}

func TestAPublishSweepsOnlyIfItDropsOrIsAlone(t *testing.T) {
	overtaken := func(args sim.Table) rig {
		b := newRig(t)
		args["x-max-priority"] = 5
		b.declare("jobs", args)
		b.publish("jobs", "low")
		b.send("jobs", sim.Message{Body: []byte("first"), Priority: 5, Expiration: "10"})
		b.send("jobs", sim.Message{Body: []byte("second"), Priority: 5, Expiration: "10"})
		b.advance(time.Second)
		b.publish("jobs", "new")
		return b
	}
	overtaken(sim.Table{}).holds("jobs", "first", "second", "low", "new")
	overtaken(sim.Table{"x-max-length": 3}).holds("jobs", "low", "new")
}

func TestIdleQueueGoesAtItsDeadline(t *testing.T) {
	eachQueueType(t, func(t *testing.T, kind string) {
		b := newRig(t)
		b.declare("temp", sim.Table{"x-queue-type": kind, "x-expires": 1000})
		b.advance(999 * ms)
		_, _, err := b.Get("temp")
		require.NoError(t, err)

		b.advance(500 * ms)
		b.publish("temp", "a")
		b.holds("temp", "a") // neither publishing nor looking is use
		b.expiresIn("temp", 500*ms)
	})
}

func TestExpiresCountsFromTheLastConsumerLeaving(t *testing.T) {
	eachQueueType(t, func(t *testing.T, kind string) {
		b := newRig(t)
		b.declare("temp", sim.Table{"x-queue-type": kind, "x-expires": 1000})
		_, c := b.consume("temp", 0, nil)
		b.advance(time.Hour)
		require.NoError(t, c.Cancel())
		b.expiresIn("temp", time.Second)
	})
}

func TestDeadlinesAtOneInstant(t *testing.T) {
	b := newRig(t)
	b.declare("dead", nil)
	b.declare("older", to("dead", sim.Table{"x-message-ttl": 100, "x-expires": 100}))
	b.declare("newer", to("dead", sim.Table{"x-message-ttl": 100, "x-expires": 100}))
	b.publish("newer", "n")
	b.publish("older", "o")
	b.advance(100 * ms)
	b.holds("dead", "o", "n")
	require.Len(t, b.Queues(), 1)
}

func TestConsumerTimeout(t *testing.T) {
	for name, tc := range map[string]struct {
		args, policy sim.Table
		limit        time.Duration
	}{
		"default":      {limit: 30 * time.Minute},
		"argument":     {args: sim.Table{"x-queue-type": "quorum", "x-consumer-timeout": 5000}, limit: 5 * time.Second},
		"lower policy": {sim.Table{"x-consumer-timeout": 5000}, sim.Table{"consumer-timeout": 2000}, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			b := newRig(t)
			b.declare("jobs", tc.args)
			ch, c := b.consume("jobs", 0, nil)
			b.publish("jobs", "prompt")
			b.advance(time.Second)
			b.publish("jobs", "slow")
			require.NoError(t, ch.Ack(1))
			if tc.policy != nil {
				b.policy("jobs", tc.policy)
			}

			b.advance(tc.limit - ms)
			require.NoError(t, ch.Err())
			b.advance(ms)
			refused(t, ch.Err(), 406, "delivery acknowledgement on channel 1 timed out")
			require.True(t, c.Cancelled())
			b.holds("jobs", "slow")
		})
	}
}

func TestAdvanceRefusesWhatTheClockCannotDo(t *testing.T) {
	b := newRig(t)
	start := b.Now()
	require.ErrorContains(t, b.Advance(-1), "does not go back")
	require.ErrorContains(t, b.Advance(1<<63-1), "250 years")
	require.Equal(t, start, b.Now())

	b.policy("", sim.Table{"message-ttl": int64(1<<63 - 1), "expires": int64(1<<63 - 1)})
	b.declare("jobs", nil)
	b.advance(249 * 365 * 24 * time.Hour)
	b.publish("jobs", "a")
	b.advance(365 * 24 * time.Hour)
	b.holds("jobs", "a")
	require.ErrorContains(t, b.Advance(1), "250 years")

	require.ErrorContains(t, newRig(t, sim.WithClock(clock.New())).Advance(1), "real clock")
}

func TestOneMockDrivesTheApplicationAndTheBroker(t *testing.T) {
	for name, move := range map[string]func(rig, *clock.Mock, time.Duration){
		"by the mock":   func(_ rig, mock *clock.Mock, d time.Duration) { mock.Add(d) },
		"by the broker": func(b rig, _ *clock.Mock, d time.Duration) { b.advance(d) },
	} {
		t.Run(name, func(t *testing.T) {
			mock := clock.NewMock()
			b := newRig(t, sim.WithClock(mock))
			b.declare("quotes", sim.Table{"x-message-ttl": 60000})
			b.publish("quotes", "bid")
			giveUp := mock.Timer(time.Minute)

			move(b, mock, time.Minute-ms)
			require.Empty(t, giveUp.C)
			b.holds("quotes", "bid")

			move(b, mock, ms)
			require.Len(t, giveUp.C, 1)
			b.holds("quotes")
			require.True(t, mock.Now().Equal(b.Now()))
		})
	}
}

func TestAMockThatIsSetBackwardsIsNamed(t *testing.T) {
	mock := clock.NewMock()
	b := newRig(t, sim.WithClock(mock))
	mock.Add(time.Hour)
	b.advance(time.Minute)
	require.Empty(t, b.Warnings())

	reached := b.Now()
	for range 2 {
		mock.Set(mock.Now().Add(-ms))
		require.Equal(t, reached, b.Now())
	}
	require.Len(t, b.Warnings(), 1)
	require.Equal(t, "clock-set-back", b.Warnings()[0].Code)
}

// countingClock counts the broker's readings, to show that it woke by itself.
type countingClock struct {
	clock.Clock
	reads atomic.Int64
}

func (c *countingClock) Since(t time.Time) time.Duration {
	c.reads.Add(1)
	return c.Clock.Since(t)
}

func TestRealClockWakesTheBrokerUntilItIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &countingClock{Clock: clock.New()}
		b := newRig(t, sim.WithClock(c))
		wakesWithin := func(d time.Duration) bool {
			before := c.reads.Load()
			time.Sleep(d)
			synctest.Wait()
			return c.reads.Load() > before
		}
		b.declare("delay", sim.Table{"x-message-ttl": 1000})
		b.publish("delay", "a")
		require.False(t, wakesWithin(999*ms))
		require.True(t, wakesWithin(ms))

		b.publish("delay", "b")
		require.NoError(t, b.Close())
		require.False(t, wakesWithin(time.Hour))
		b.holds("delay")
	})
}

func TestThousandsExpireAtOneInstantInOrder(t *testing.T) {
	eachQueueType(t, func(t *testing.T, kind string) {
		b := newRig(t)
		b.declare("dead", nil)
		b.declare("delay", to("dead", sim.Table{"x-queue-type": kind, "x-message-ttl": 1000, "x-expires": 1000}))
		want := make([]string, 2500)
		for i := range want {
			want[i] = strconv.Itoa(i)
		}
		b.publish("delay", want...)
		b.advance(time.Second)
		b.holds("dead", want...)
	})
}
