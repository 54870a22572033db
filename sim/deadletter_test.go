package sim_test

import (
	"fmt"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/testlimit"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/quorum"
	"github.com/rabbitsim/rabbitsim/sim"
)

func TestRepeatedDeathKeepsItsFirstExchangeKeysAndTime(t *testing.T) {
	b := newRig(t)
	b.declare("work", to("wait", sim.Table{}))
	b.declare("wait", to("work", sim.Table{"x-message-ttl": 5000}))
	require.NoError(t, b.Bind("work", "amq.direct", "new", nil))
	start := b.Now()
	b.advance(1700 * ms)
	_, err := b.Publish("amq.direct", "new", sim.Message{})
	require.NoError(t, err)

	ch := b.channel()
	require.NoError(t, ch.Nack(b.get(ch, "work").Tag))
	b.advance(time.Minute)
	require.NoError(t, ch.Nack(b.get(ch, "work").Tag))

	headers := b.peek("wait")[0].Headers
	deaths, err := dlx.Deaths(headers)
	require.NoError(t, err)
	require.Equal(t, []dlx.Death{
		{Queue: "work", Reason: dlx.Rejected, Count: 2, Exchange: "amq.direct", RoutingKeys: []string{"new"}, Time: start.Add(time.Second)},
		{Queue: "wait", Reason: dlx.Expired, Count: 1, RoutingKeys: []string{"wait"}, Time: start.Add(6 * time.Second)},
	}, deaths)
	require.Equal(t, "amq.direct", headers["x-first-death-exchange"])
	require.Equal(t, "", headers["x-last-death-exchange"])
}

func TestLongChainDoesNotGrowTheStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	const n = 10_000
	b := newRig(t)
	for i := range n {
		b.declare(fmt.Sprint(i), to(fmt.Sprint(i+1), sim.Table{"x-max-length": 0}))
	}
	b.declare(fmt.Sprint(n), nil)
	b.publish("0", "a")
	require.Len(t, b.peek(fmt.Sprint(n))[0].Headers["x-death"], n)
}

func TestRunawayFanOutIsRefused(t *testing.T) {
	b := newRig(t)
	for i := range 30 {
		b.declare(fmt.Sprint(i), sim.Table{"x-message-ttl": 1, "x-dead-letter-exchange": "amq.fanout"})
		require.NoError(t, b.Bind(fmt.Sprint(i), "amq.fanout", "", nil))
	}
	b.declare("first", to("second", sim.Table{"x-message-ttl": 500}))
	b.declare("second", sim.Table{"x-message-ttl": 1, "x-dead-letter-exchange": "amq.topic"})
	for _, name := range []string{"left", "right"} {
		b.declare(name, nil)
		require.NoError(t, b.Bind(name, "amq.topic", "#", nil))
	}
	b.publish("first", "bystander")
	b.publish("0", "a")
	require.ErrorContains(t, b.Advance(time.Second), "dead letters multiplied in a loop of queues, into more than 200000 copies")
	b.holds("left", "bystander")
	b.holds("right", "bystander")

	b.declare("calm", nil)
	b.publish("calm", "b")
	b.advance(time.Second)
	b.holds("calm", "b")
}

func TestAFiniteFanOutOfDeadLettersFinishes(t *testing.T) {
	for name, closesACycle := range map[string]bool{"plain": false, "with a copy that is dropped as a cycle": true} {
		b := newRig(t, sim.WithTraceLimit(0))
		b.declare("first", to("second", sim.Table{"x-message-ttl": 1000}))
		b.declare("second", sim.Table{"x-message-ttl": 1000, "x-dead-letter-exchange": "amq.fanout"})
		if closesACycle {
			require.NoError(t, b.Bind("second", "amq.fanout", "", nil))
		}
		for i := range 100 {
			b.declare(fmt.Sprint(i), nil)
			require.NoError(t, b.Bind(fmt.Sprint(i), "amq.fanout", "", nil))
		}
		b.publish("first", make([]string, 2500)...)
		b.advance(time.Minute)
		for i := range 100 {
			require.Equal(t, 2500, b.info(fmt.Sprint(i)).Ready, name)
		}
	}
}

func TestTheMemoryLimitBoundsDeadLettersThatDoubleWithNoLoop(t *testing.T) {
	testlimit.Set(t, &engine.LeastCeiling, 4<<20)
	for layers, stopped := range map[int]bool{10: false, 14: true} {
		b := newRig(t, sim.WithTraceLimit(0), sim.WithMemoryLimit(10_000))
		for layer := range layers + 1 {
			for _, side := range []string{"left", "right"} {
				name, args := fmt.Sprint(side, layer), sim.Table{"x-message-ttl": 1, "x-dead-letter-exchange": "amq.direct", "x-dead-letter-routing-key": fmt.Sprint(layer + 1)}
				if layer == layers {
					args = nil
				}
				b.declare(name, args)
				require.NoError(t, b.Bind(name, "amq.direct", fmt.Sprint(layer), nil))
			}
		}
		b.send("left0", sim.Message{Body: make([]byte, 900)})
		err := b.Advance(time.Second)
		copies := 2 * b.info(fmt.Sprint("left", layers)).Ready
		if stopped {
			require.ErrorContains(t, err, "dead letters multiplied past the memory limit")
			require.Less(t, copies*1300, 5<<20)
		} else {
			require.NoError(t, err)
			require.Equal(t, 1<<layers, copies, "the alarm alone drops nothing")
		}
	}
}

func atLeastOnce() sim.Table {
	return to("dead", quorum.Args{}.Overflow(quorum.RejectPublish).DeadLetterStrategy(quorum.AtLeastOnce).MessageTTL(time.Second).Table())
}

func TestAtLeastOnceRetriesEveryThreeMinutes(t *testing.T) {
	for _, idle := range []time.Duration{0, 200 * 365 * 24 * time.Hour} {
		b := newRig(t)
		b.declare("orders", atLeastOnce())
		b.publish("orders", "a")
		b.advance(time.Second + idle + time.Minute)
		require.Equal(t, 1, b.info("orders").Held)

		b.declare("dead", nil)
		b.advance(2*time.Minute - ms)
		b.holds("dead")
		b.advance(ms)
		b.holds("dead", "a")
		require.Zero(t, b.info("orders").Held)
		_, lost := b.Losses()
		require.Zero(t, lost)
	}
}

func TestAtLeastOnceHasThirtyTwoInFlight(t *testing.T) {
	for stuck, overtakes := range map[int]bool{31: true, 32: false} {
		b := newRig(t)
		b.declare("orders", atLeastOnce())
		b.publish("orders", make([]string, stuck)...)
		b.advance(time.Second)
		b.declare("dead", nil)
		b.publish("orders", "late")
		b.advance(time.Second)
		require.Equal(t, overtakes, len(b.peek("dead")) == 1)

		b.advance(3 * time.Minute)
		require.Len(t, b.peek("dead"), stuck+1)
	}
}

func TestAtLeastOnceRetriesOnlyTheTargetThatRefused(t *testing.T) {
	b := newRig(t)
	args := atLeastOnce()
	args["x-dead-letter-exchange"] = "amq.fanout"
	b.declare("orders", args)
	b.declare("roomy", nil)
	b.declare("full", sim.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
	require.NoError(t, b.Bind("roomy", "amq.fanout", "", nil))
	require.NoError(t, b.Bind("full", "amq.fanout", "", nil))
	b.publish("full", "old")
	b.publish("orders", "a")
	b.advance(time.Hour)
	_, err := b.Purge("full")
	require.NoError(t, err)
	b.advance(time.Hour)
	b.holds("full", "a")
	b.holds("roomy", "a")
}

func TestHeldDeadLettersGoWithTheStrategyOrTheQueue(t *testing.T) {
	for name, end := range map[string]func(rig){
		"policy": func(b rig) { b.policy("orders", sim.Table{"overflow": "drop-head"}) },
		"delete": func(b rig) { _, _ = b.DeleteQueue("orders") },
	} {
		b := newRig(t)
		b.declare("orders", atLeastOnce())
		b.publish("orders", make([]string, 40)...)
		b.advance(time.Hour)
		end(b)
		b.declare("dead", nil)
		b.advance(time.Hour)
		b.holds("dead")
		_, lost := b.Losses()
		require.Equal(t, 40, lost, name)
	}
}

func TestRunawayIsRefusedUnderAtLeastOnceToo(t *testing.T) {
	testlimit.Set(t, &engine.LoopCopies, 1000)
	b := newRig(t, sim.WithTraceLimit(0))
	for i := range 30 {
		args := atLeastOnce()
		args["x-dead-letter-exchange"] = "amq.fanout"
		b.declare(fmt.Sprint(i), args)
		require.NoError(t, b.Bind(fmt.Sprint(i), "amq.fanout", "", nil))
	}
	b.publish("0", "a")
	require.ErrorContains(t, b.Advance(time.Minute), "dead letters multiplied")
}

func TestRetryFollowsAnExpiryAtTheSameInstant(t *testing.T) {
	b := newRig(t)
	b.declare("orders", atLeastOnce())
	b.declare("dead", sim.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
	b.send("dead", sim.Message{Expiration: "3601000"})
	b.publish("orders", "a")
	b.advance(time.Hour + time.Second)
	b.holds("dead", "a")
}

func TestRetriesCountACycleOnce(t *testing.T) {
	b := newRig(t)
	args := atLeastOnce()
	args["x-dead-letter-exchange"] = "amq.fanout"
	b.declare("orders", args)
	b.declare("full", sim.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	require.NoError(t, b.Bind("orders", "amq.fanout", "", nil))
	require.NoError(t, b.Bind("full", "amq.fanout", "", nil))
	b.publish("orders", "a")
	b.advance(time.Hour)
	_, lost := b.Losses()
	require.Equal(t, 1, lost)
}

func TestAClosingChannelIsNotSentItsOwnDeadLetters(t *testing.T) {
	b := newRig(t)
	b.declare("work", to("dead", sim.Table{"x-message-ttl": 1000}))
	b.declare("temp", nil, sim.AutoDelete)
	b.declare("dead", nil)
	ch := b.channel()
	for _, queue := range []string{"work", "temp", "dead"} {
		_, err := ch.Consume(queue, "", nil)
		require.NoError(t, err)
	}
	b.publish("work", "a")
	b.advance(time.Hour) // the consumer timeout closes the channel alone
	b.holds("dead", "a")
	require.Zero(t, b.info("dead").Unacked)
}
