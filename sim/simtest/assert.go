package simtest

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/sim"
)

// AssertBodies checks that the queue's ready messages have these bodies, in this
// order. With none, it checks that no message is ready.
//
// Like every assertion here, it inspects the broker as it is now and changes
// nothing. In a synctest bubble it first lets the application do all it can.
func (b *Broker) AssertBodies(queue string, bodies ...string) bool {
	b.t.Helper()
	return b.assert(hasBodies(queue, bodies))
}

// AssertBodiesInAnyOrder is [Broker.AssertBodies] for messages whose order is open.
func (b *Broker) AssertBodiesInAnyOrder(queue string, bodies ...string) bool {
	b.t.Helper()
	x := hasBodies(queue, slices.Sorted(slices.Values(bodies)))
	x.want, x.anyOrder = x.want+" in any order", true
	return b.assert(x)
}

// AssertBinding checks that the queue is bound to the exchange with that key.
func (b *Broker) AssertBinding(queue, exchange, key string) bool {
	b.t.Helper()
	b.outlast()
	b.quiesce()
	var others []string
	for _, binding := range b.Bindings() {
		switch {
		case binding.Destination != queue || binding.ToExchange:
		case binding.Source == exchange && binding.Key == key:
			return true
		default:
			others = append(others, binding.Source+" with key "+binding.Key)
		}
	}
	return assert.Fail(b.t, fmt.Sprintf("at %v, expected queue %q to be bound to %q with key %q, but it is bound to %s", b.elapsed(), queue, exchange, key, list(others)))
}

// AssertReady checks how many of the queue's messages wait to be delivered.
func (b *Broker) AssertReady(queue string, n int) bool {
	b.t.Helper()
	return b.assert(hasReady(queue, n))
}

// AssertUnacked checks how many of the queue's messages are delivered and not yet settled.
func (b *Broker) AssertUnacked(queue string, n int) bool {
	b.t.Helper()
	return b.assert(hasUnacked(queue, n))
}

// AssertNoQueue checks that there is no queue of that name.
func (b *Broker) AssertNoQueue(queue string) bool {
	b.t.Helper()
	return b.assert(expectation{queue: queue, want: "not to exist"})
}

// AssertNoLoss checks that no message has been lost: none has ended, since the broker
// began, without being consumed or purged and without its publisher being told. Nor has a
// fault lost one in flight that was not sent again. It stays right when the trace has dropped old events.
//
// Under [Explore] it leaves the losses in flight to the verdict, which waits until the application has caught up.
func (b *Broker) AssertNoLoss() bool {
	b.t.Helper()
	b.quiesce()
	b.outlast()
	failure := b.explainLosses()
	return failure == "" || assert.Fail(b.t, failure)
}

// AwaitConsumers waits until the queue exists and has n consumers.
//
// Like every Await method, it ends the test if the time runs out, and says what
// it saw instead. It does not move the broker's own clock, but in a synctest
// bubble time passes while it waits, as it does for any goroutine.
func (b *Broker) AwaitConsumers(queue string, n int) {
	b.t.Helper()
	b.await(hasCount(queue, n, "consumers", func(q sim.QueueInfo) int { return q.Consumers }))
}

// AwaitBodies waits until [Broker.AssertBodies] would pass.
func (b *Broker) AwaitBodies(queue string, bodies ...string) {
	b.t.Helper()
	b.await(hasBodies(queue, bodies))
}

// AwaitReady waits until [Broker.AssertReady] would pass.
func (b *Broker) AwaitReady(queue string, n int) {
	b.t.Helper()
	b.await(hasReady(queue, n))
}

// AwaitUnacked waits until [Broker.AssertUnacked] would pass.
func (b *Broker) AwaitUnacked(queue string, n int) {
	b.t.Helper()
	b.await(hasUnacked(queue, n))
}

// AwaitEmpty waits until the queue exists and has no message: ready, unacknowledged or held.
func (b *Broker) AwaitEmpty(queue string) {
	b.t.Helper()
	b.await(hasCount(queue, 0, "messages", func(q sim.QueueInfo) int { return q.Ready + q.Unacked + q.Held }))
}

// AwaitMessage waits until one of [sim.Broker.Messages] meets the condition, and
// returns the first that does. A nil condition takes any. This awaits an ack:
//
//	b.AwaitMessage(sim.EventAcked, "orders", func(d sim.Delivery) bool { return d.MessageID == "order-1" })
func (b *Broker) AwaitMessage(kind sim.EventKind, name string, meets func(sim.Delivery) bool) (found sim.Delivery) {
	b.t.Helper()
	b.awaitThat(func(last bool) (failure string, ok bool) {
		b.quiesce()
		all, err := b.Messages(kind, name)
		var bodies []string
		for _, d := range all {
			if meets == nil || meets(d) {
				found = d
				return "", true
			}
			bodies = append(bodies, string(d.Body))
		}
		failure = fmt.Sprintf("at %v, no message that was %s at %q meets the condition; they are %s", b.elapsed(), kind, name, list(bodies))
		if err != nil {
			failure += "; " + err.Error()
		}
		return failure, false
	})
	return found
}

// An expectation is something that should be true of one queue.
type expectation struct {
	queue string
	want  string
	// holds is nil if the queue should not exist.
	holds func(sim.QueueInfo) bool
	// bodies is nil unless it is about the ready messages' bodies.
	bodies   []string
	anyOrder bool
}

func hasCount(queue string, n int, of string, count func(sim.QueueInfo) int) expectation {
	return expectation{queue: queue, want: fmt.Sprintf("to have %s=%d", of, n), holds: func(q sim.QueueInfo) bool { return count(q) == n }}
}

func hasReady(queue string, n int) expectation {
	return hasCount(queue, n, "ready", func(q sim.QueueInfo) int { return q.Ready })
}

func hasUnacked(queue string, n int) expectation {
	return hasCount(queue, n, "unacked", func(q sim.QueueInfo) int { return q.Unacked })
}

func hasBodies(queue string, bodies []string) expectation {
	x := hasReady(queue, len(bodies))
	x.want, x.bodies = "to hold "+list(bodies), append([]string{}, bodies...)
	return x
}

// A queueState is a queue as a check found it.
type queueState struct {
	exists bool
	info   sim.QueueInfo
	bodies []string
}

// check reports whether x holds. It copies the bodies only if it must, or all is set.
func (b *Broker) check(x expectation, all bool) (seen queueState, ok bool) {
	b.quiesce()
	info, err := b.Queue(x.queue)
	seen = queueState{exists: err == nil, info: info}
	if !seen.exists {
		return seen, x.holds == nil
	}
	ok = x.holds != nil && x.holds(info)
	if ok && x.bodies != nil || !ok && all {
		ready, _ := b.Peek(x.queue) // a queue that has just gone holds nothing
		for _, d := range ready {
			seen.bodies = append(seen.bodies, string(d.Body))
		}
	}
	if x.anyOrder {
		slices.Sort(seen.bodies)
	}
	return seen, ok && slices.Equal(seen.bodies, x.bodies)
}

func (b *Broker) assert(x expectation) bool {
	b.t.Helper()
	b.quiesce()
	b.outlast()
	seen, ok := b.check(x, true)
	return ok || assert.Fail(b.t, b.explain(x, seen))
}

func (b *Broker) await(x expectation) {
	b.t.Helper()
	b.awaitThat(func(last bool) (failure string, ok bool) {
		seen, ok := b.check(x, last)
		if !ok && last {
			failure = b.explain(x, seen)
		}
		return failure, ok
	})
}

// awaitThat waits until check is ok. Only the last check needs to say what is wrong.
func (b *Broker) awaitThat(check func(last bool) (failure string, ok bool)) {
	b.t.Helper()
	w := b.watch()
	defer w.stop()
	for limit := time.Now().Add(b.config.awaitTimeout); ; w.pause(time.Until(limit)) {
		last := time.Until(limit) <= 0
		if failure, ok := check(last); ok {
			return
		} else if last && b.outlast() {
			limit = time.Now().Add(b.config.awaitTimeout)
		} else if last {
			b.t.Fatalf("after waiting %v, %s%s%s", b.config.awaitTimeout, failure, b.clockHint(), b.dialHint())
			return
		}
	}
}
