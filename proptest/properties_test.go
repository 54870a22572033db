package proptest

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

// The properties in this file need no model: each states one rule outright.

func onEachType(t *testing.T, property func(t *rapid.T, kind string)) {
	t.Parallel()
	for _, kind := range []string{"classic", "quorum", "stream"} {
		t.Run(kind, rapid.MakeCheck(func(t *rapid.T) { property(t, kind) }))
	}
}

func readyBodies(t *rapid.T, b *sim.Broker, queue string) []string {
	ready, err := b.Peek(queue)
	require.NoError(t, err)
	bodies := []string{}
	for _, d := range ready {
		bodies = append(bodies, string(d.Body))
	}
	return bodies
}

func mustPublish(t *rapid.T, b *Broker, queue string, m sim.Message) sim.Outcome {
	outcome, err := b.Publish("", queue, m)
	require.NoError(t, err)
	return outcome
}

// withFaults draws operations with faults among them.
func withFaults(t *rapid.T, b *Broker) []Operation {
	ops := b.Operations().Draw(t, "operations")
	for _, fault := range Faults().Draw(t, "faults") {
		ops = slices.Insert(ops, rapid.IntRange(0, len(ops)).Draw(t, "when"), fault)
	}
	return ops
}

// The queues form a chain of dead-letter routes that ends in one without limits,
// so no message has a way out. The tally uses confirms, deliveries and looks at
// the queues, never the broker's trace.
func TestEveryAcceptedMessageIsAccountedForOnce(t *testing.T) {
	onEachType(t, func(t *rapid.T, kind string) {
		b := New(t)
		chain := queueNames[:rapid.IntRange(1, 3).Draw(t, "queues")]
		for i, name := range chain {
			args := sim.Table{"x-queue-type": kind}
			if kind != "stream" {
				args = QueueArgs(kind).Draw(t, "arguments")
				delete(args, "x-expires")
				args["x-dead-letter-exchange"], args["x-dead-letter-routing-key"] = "", slices.Concat(chain, []string{"end"})[i+1]
				// A refused dead letter is lost, and reject-publish-dlx keeps what it nacks.
				if i > 0 || args["x-overflow"] == "reject-publish-dlx" {
					delete(args, "x-overflow")
				}
			}
			require.NoError(t, b.DeclareQueue(name, args))
		}
		ops := withFaults(t, b)
		require.NoError(t, b.DeclareQueue("end", nil))

		accepted, found := []string{}, []string{}
		for _, op := range append(ops, Operation{verb: dropConnections}) {
			if op.verb == purge {
				found = append(found, readyBodies(t, b.Broker, op.name)...)
			}
			op.message.DeliveryMode = 2
			r := b.apply(op)
			require.NoError(t, r.err)
			if op.verb == publish && !r.outcome.Nacked {
				accepted = append(accepted, string(r.message.Body))
			}
			for _, got := range r.received {
				if got.autoAck {
					found = append(found, string(got.Body))
				}
			}
			for _, answered := range r.settled {
				if op.verb == ack && kind != "stream" {
					found = append(found, string(answered.Body))
				}
			}
		}
		for _, q := range b.Queues() {
			found = append(found, readyBodies(t, b.Broker, q.Name)...)
		}
		require.ElementsMatch(t, accepted, found)
	})
}

func TestInvariantsHoldUnderFaults(t *testing.T) {
	onEachType(t, func(t *rapid.T, kind string) {
		b := New(t)
		top := drawTopology(t, kind, kind, "classic")
		top.declare(t, b)
		if sometimes(t, "policy") {
			setPolicy(t, b, top.drawPolicy(t))
		}
		b.Do(withFaults(t, b)...)
	})
}

func TestOverflowKeepsTheNewestOrTheOldest(t *testing.T) {
	onEachType(t, func(t *rapid.T, kind string) {
		limit, count := rapid.IntRange(0, 6).Draw(t, "limit"), rapid.IntRange(0, 12).Draw(t, "messages")
		args := sim.Table{"x-queue-type": kind}
		const size = 4
		switch {
		case kind == "stream": // one message a segment, each costing 160 bytes more than its body
			args["x-stream-max-segment-size-bytes"], args["x-max-length-bytes"] = 1, limit*(size+160)
		case rapid.Bool().Draw(t, "by bytes"):
			args["x-max-length-bytes"] = limit*size + rapid.IntRange(0, size-1).Draw(t, "slack")
		default:
			args["x-max-length"] = limit
		}
		rejects := kind != "stream" && rapid.Bool().Draw(t, "rejects")
		if rejects {
			args["x-overflow"] = "reject-publish"
		}
		if kind == "quorum" && rejects {
			limit++ // it refuses only once it is over
		} else if kind == "stream" {
			limit = max(limit, 1) // the newest segment always stays
		}

		b := New(t)
		require.NoError(t, b.DeclareQueue("q", args))
		sent := []string{}
		for i := range count {
			sent = append(sent, fmt.Sprintf("%0*d", size, i))
			require.Equal(t, rejects && i >= limit, mustPublish(t, b, "q", sim.Message{Body: []byte(sent[i])}).Nacked)
		}
		want := sent[max(0, count-limit):]
		if rejects {
			want = sent[:min(count, limit)]
		}
		require.Equal(t, want, readyBodies(t, b.Broker, "q"))
	})
}

var milliseconds = rapid.Int64Range(1, (48 * time.Hour).Milliseconds())

func mustAdvance(t *rapid.T, b *Broker, ms int64) {
	b.Advance(time.Duration(ms) * time.Millisecond)
}

func TestLifetimeIsTheSmallerTTL(t *testing.T) {
	onEachType(t, func(t *rapid.T, kind string) {
		ofQueue, ofMessage := milliseconds.Draw(t, "queue TTL"), milliseconds.Draw(t, "message TTL")
		args, afterwards := sim.Table{"x-queue-type": kind, "x-message-ttl": ofQueue}, []string{}
		if kind == "stream" { // it has no TTL, and ignores a message's own
			args, afterwards = sim.Table{"x-queue-type": kind}, []string{"a"}
		}
		b := New(t)
		require.NoError(t, b.DeclareQueue("q", args))
		mustAdvance(t, b, milliseconds.Draw(t, "arrival"))
		mustPublish(t, b, "q", sim.Message{Body: []byte("a"), Expiration: strconv.FormatInt(ofMessage, 10)})

		mustAdvance(t, b, min(ofQueue, ofMessage)-1)
		require.Equal(t, []string{"a"}, readyBodies(t, b.Broker, "q"))
		mustAdvance(t, b, 1)
		require.Equal(t, afterwards, readyBodies(t, b.Broker, "q"))
	})
}

func TestIdleQueueGoesAtItsDeadline(t *testing.T) {
	onEachType(t, func(t *rapid.T, kind string) {
		b, lease := New(t), milliseconds.Draw(t, "expires")
		args := sim.Table{"x-queue-type": kind, "x-expires": lease}
		if kind == "stream" {
			require.Error(t, b.DeclareQueue("q", args), "a stream cannot expire")
			return
		}
		require.NoError(t, b.DeclareQueue("q", args))
		left := lease
		for _, use := range rapid.SliceOf(oneOf("get", "redeclare", "publish", "purge", "peek")).Draw(t, "uses") {
			wait := rapid.Int64Range(0, left-1).Draw(t, "wait")
			mustAdvance(t, b, wait)
			left -= wait
			switch use {
			case "redeclare":
				require.NoError(t, b.DeclareQueue("q", args))
			case "peek":
				readyBodies(t, b.Broker, "q")
			case "publish":
				mustPublish(t, b, "q", sim.Message{})
			default:
				require.NoError(t, b.apply(Operation{verb: verb(use), name: "q", autoAck: true}).err)
			}
			if use == "get" || use == "redeclare" && kind == "classic" {
				left = lease
			}
		}
		mustAdvance(t, b, left-1)
		require.Len(t, b.Queues(), 1)
		mustAdvance(t, b, 1)
		require.Empty(t, b.Queues())
	})
}

// twins returns two brokers that have been through the same drawn case.
func twins(t *rapid.T, kind string) (a, b *Broker) {
	a, b = New(t), New(t)
	top := drawTopology(t, kind, kind, "classic")
	top.declare(t, a)
	top.declare(t, b)
	for _, op := range withFaults(t, a) {
		a.apply(op)
		b.apply(op)
	}
	return a, b
}

func TestReplayGivesTheSameTrace(t *testing.T) {
	onEachType(t, func(t *rapid.T, kind string) {
		a, b := twins(t, kind)
		require.Equal(t, a.Trace(), b.Trace())
	})
}

func TestAdvanceInOneStepOrTwo(t *testing.T) {
	waits := rapid.OneOf(rapid.Int64Range(0, 2500), lifetimes, rapid.Int64Range(0, 2*time.Hour.Milliseconds()))
	onEachType(t, func(t *rapid.T, kind string) {
		a, b := twins(t, kind)
		first, second := waits.Draw(t, "first"), waits.Draw(t, "second")
		mustAdvance(t, a, first+second)
		mustAdvance(t, b, first)
		mustAdvance(t, b, second)
		require.Equal(t, a.Trace(), b.Trace())
		require.Equal(t, contents(t, a.Broker), contents(t, b.Broker))
	})
}

func contents(t require.TestingT, b *sim.Broker) map[string][]sim.Delivery {
	all := map[string][]sim.Delivery{}
	for _, q := range b.Queues() {
		ready, err := b.Peek(q.Name)
		require.NoError(t, err)
		all[q.Name] = ready
	}
	return all
}

func TestScenarioReproducesTheCase(t *testing.T) {
	ctx := t.Context()
	onEachType(t, func(t *rapid.T, kind string) {
		b := New(t)
		top := drawTopology(t, kind, kind, "classic")
		top.declare(t, b)
		if sometimes(t, "policy") {
			setPolicy(t, b, top.drawPolicy(t))
		}
		for _, op := range withFaults(t, b) {
			b.apply(op)
		}

		s, err := scenario.Parse("case", []byte(b.Scenario()))
		require.NoError(t, err)
		again := sim.New()
		player := scenario.NewPlayer(again)
		defer player.Close()
		for _, step := range s.Steps() {
			_, err := player.Play(ctx, step)
			require.NoError(t, err)
		}
		require.Equal(t, contents(t, b.Broker), contents(t, again))
	})
}
