package proptest

import (
	"cmp"
	"fmt"
	"slices"

	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// A Broker is a [simtest.Broker] for one case of a property. All that is done to it,
// by whatever code, goes into the scenario that a failure prints. Inside
// [rapid.SyncTest] it follows the bubble's clock, and its clients run in lock-step.
//
// Do, Operations, Advance and the assertions belong on the property's own goroutine.
type Broker struct {
	*tested

	t          *rapid.T
	transcript *scenario.Transcript
	clients    [clientCount]client
	published  int
	subscribed int
}

// New returns an empty broker, which is closed when the case ends. If the case
// fails, the shrunk case is logged as a scenario. Unless an option gives the
// profile, the environment variable RABBITSIM_PROFILE does.
func New(t *rapid.T, options ...sim.Option) *Broker {
	if host.InBubble() {
		options = append([]sim.Option{simtest.WithLockStep()}, options...)
	}
	b := &Broker{t: t}
	t.Cleanup(func() { // first, so that the scenario ends the log
		// rapid logs only its last run of a failing case, and only then is this formatted.
		if b.transcript != nil {
			t.Logf("%v", report{b})
		}
	})
	b.tested = simtest.New(t, options...)
	b.transcript = scenario.Transcribe(b.Broker)
	return b
}

// tested names the embedded field, so that b.Broker is the *sim.Broker, as it is in package simtest.
type tested = simtest.Broker

type report struct{ b *Broker }

func (r report) String() string {
	command := "rabbitsim run FILE"
	if profile := r.b.Profile(); profile != sim.RabbitMQ42 {
		command += " --profile " + profile.String()
	}
	return "the case as a scenario:\n# Save these lines as FILE, then: " + command + "\n" + r.b.Scenario()
}

// Scenario returns all that has been done to the broker so far, in the format
// that "rabbitsim run" plays.
func (b *Broker) Scenario() string { return b.transcript.String() }

// Do carries out operations in order, and fails the case if one of them breaks a
// built-in invariant:
//
//   - a queue's counts agree with its messages;
//   - a drop-head queue is within its limits, and a publish never takes a classic
//     queue that rejects publishes past them;
//   - a consumer holds no more than its prefetch;
//   - a message leaves a queue only for a cause that the queue's settings or the
//     operation allow, and enters one only by a publish or as a dead letter.
//
// While the code under test has a consumer or an unsettled delivery, only the
// drop-head limits and prefetch are checked. Other goroutines should not publish
// during Do except from such a consumer.
//
// It is no failure if the broker refuses an operation, as when a queue has
// expired; the client opens a new channel for its next one.
func (b *Broker) Do(operations ...Operation) {
	b.t.Helper()
	before := b.inspect()
	for _, op := range operations {
		done := b.apply(op)
		after := b.inspect()
		if err := b.checkInvariants(before, done, after); err != nil {
			b.t.Fatalf("invariant broken by %s: %v", op.verb, err)
		}
		before = after
	}
}

const clientCount = 3

// A client is a channel, and what has been seen on it.
type client struct {
	ch        *sim.Channel
	consumers []*consumer
	ended     []*consumer // one that has timed out is served again once it has settled
	unsettled []receipt   // ordered by tag
}

type consumer struct {
	*sim.Consumer
	tag, queue string
	prefetch   int
	autoAck    bool
}

// A receipt is a delivery and how it came.
type receipt struct {
	sim.Delivery
	client   int
	queue    string
	consumer string // empty for a get
	autoAck  bool
}

// A result is an operation as it was carried out, and what clients saw of it.
type result struct {
	Operation
	skipped  bool   // there was nothing to settle or cancel
	tag      uint64 // the delivery picked
	consumer string // the consumer started or picked
	outcome  sim.Outcome
	purged   int
	err      error
	received []receipt // by client, then by tag
	settled  []receipt // what the operation answered
	returned []receipt // what went back with a closed channel
}

func (b *Broker) apply(op Operation) result {
	r := result{Operation: op}
	switch op.verb {
	case "":
	case advance:
		b.Advance(op.duration)
	case purge:
		r.purged, r.err = b.Purge(op.name)
	case inject:
		b.Inject(*op.fault).Optional()
	case nackNext:
		b.NackNext(uint(op.n))
	case dropConnections:
		r.err = b.DropConnections()
	case restart:
		r.err = b.Restart()
	default:
		r.err = b.request(&b.clients[op.client], &r)
	}
	for i := range b.clients {
		b.clients[i].collect(i, &r)
	}
	return r
}

func (b *Broker) request(c *client, r *result) (err error) {
	if c.ch == nil || c.ch.Err() != nil {
		*c = client{}
		if c.ch, err = b.Channel(); err != nil {
			return err
		}
	}
	switch r.verb {
	case publish:
		b.published++
		r.message.Body = numbered(r.message.Body, b.published)
		r.outcome, err = c.ch.Publish(r.name, r.key, r.message)
		return err
	case get:
		d, ok, err := c.ch.Get(r.name, r.flags()...)
		if ok {
			c.receive(r, receipt{Delivery: d, client: r.client, queue: r.name, autoAck: r.autoAck})
		}
		return err
	case consume:
		b.subscribed++
		r.consumer = fmt.Sprint("s", b.subscribed)
		return c.consume(r)
	case cancel:
		r.skipped = len(c.consumers) == 0
		if r.skipped {
			return nil
		}
		picked := c.consumers[r.n%len(c.consumers)]
		r.consumer = picked.tag
		return picked.Cancel()
	case recoverAll:
		r.settled, c.unsettled = c.unsettled, nil
		return c.ch.Recover()
	case closeChannel:
		return c.ch.Close()
	}
	return c.settle(r)
}

func (c *client) consume(r *result) error {
	if err := c.ch.Prefetch(r.n); err != nil {
		return err
	}
	started, err := c.ch.Consume(r.name, r.consumer, r.args, r.flags()...)
	if err == nil {
		c.consumers = append(c.consumers, &consumer{started, r.consumer, r.name, r.n, r.autoAck})
	}
	return err
}

func (c *client) settle(r *result) error {
	r.skipped = len(c.unsettled) == 0
	if r.skipped {
		return nil
	}
	last := r.n % len(c.unsettled)
	first := last
	if r.multiple {
		first = 0
	}
	r.tag, r.settled = c.unsettled[last].Tag, slices.Clone(c.unsettled[first:last+1])
	c.unsettled = slices.Delete(c.unsettled, first, last+1)
	if r.verb == ack {
		return c.ch.Ack(r.tag, r.flags()...)
	}
	return c.ch.Nack(r.tag, r.flags()...)
}

func (c *client) receive(r *result, got receipt) {
	r.received = append(r.received, got)
	if !got.autoAck {
		c.unsettled = append(c.unsettled, got)
	}
}

// collect takes in the client's deliveries, and forgets what has ended.
func (c *client) collect(index int, r *result) {
	for _, from := range slices.Concat(c.consumers, c.ended) {
		for d, ok := from.Next(); ok; d, ok = from.Next() {
			c.receive(r, receipt{d, index, from.queue, from.tag, from.autoAck})
		}
	}
	slices.SortFunc(c.unsettled, byTag)
	slices.SortFunc(r.received, byTag)
	c.consumers = slices.DeleteFunc(c.consumers, func(from *consumer) bool {
		ended := from.Cancelled()
		if ended {
			c.ended = append(c.ended, from)
		}
		return ended
	})
	if c.ch != nil && c.ch.Err() != nil {
		r.returned = append(r.returned, c.unsettled...)
		*c = client{}
	}
}

func byTag(a, b receipt) int {
	return cmp.Or(cmp.Compare(a.client, b.client), cmp.Compare(a.Tag, b.Tag))
}
