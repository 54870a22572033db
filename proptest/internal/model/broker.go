package model

import (
	"slices"
	"time"
)

// Broker is the model of one virtual host. The zero value is ready to use.
// Methods that can fail return an AMQP reply code, or 0.
type Broker struct {
	// Seen counts the notable things that have happened, by name, so that a
	// test can tell which rules its cases have reached.
	Seen map[string]int
	// Is43 makes it RabbitMQ 4.3 and not 4.2. Set it before anything else.
	Is43 bool

	now         time.Duration
	started     int64    // consumers so far
	queues      []*queue // in declaration order
	exchanges   []exchange
	bindings    []Binding
	policies    []Policy
	channels    []*Channel // the open ones
	deadLetters []func()
}

func (b *Broker) saw(what string) {
	if b.Seen == nil {
		b.Seen = map[string]int{}
	}
	b.Seen[what]++
}

// queue is what the three types have in common.
type queue struct {
	behaviour
	settings
	broker                 *Broker
	name, kind             string
	args                   Table
	policy, operatorPolicy Policy
}

// behaviour is where the three types differ.
type behaviour interface {
	configure(settings)
	redeclared()
	// enqueue takes a message from a publisher, which is nil for a dead letter
	// that nobody confirms.
	enqueue(m Message, from publisher) (accepted bool)
	get(ch *Channel, autoAck bool) (code int)
	consume(*consumer)
	cancel(*consumer)
	// settle takes deliveries to one consumer, or one get, oldest first.
	// failed says that the answer was a basic.reject under 4.3.
	settle(group []*unacked, how Settlement, failed bool)
	release(*Channel)
	purge()
	ready() []Delivery
	timers() []timer
}

// A publisher is a *Channel, or the *forwarder of a quorum queue.
type publisher any

func (b *Broker) queue(name string) *queue {
	for _, q := range b.queues {
		if q.name == name {
			return q
		}
	}
	return nil
}

// DeclareQueue creates a durable queue, or redeclares it with the same arguments.
func (b *Broker) DeclareQueue(name string, args Table) {
	if q := b.queue(name); q != nil {
		q.redeclared()
		return
	}
	q := &queue{broker: b, name: name, kind: "classic", args: args}
	if kind, ok := args["x-queue-type"].(string); ok {
		q.kind = kind
	}
	q.policy, q.operatorPolicy = b.choosePolicy(q, false), b.choosePolicy(q, true)
	q.settings = q.resolve()
	switch q.kind {
	case "classic":
		q.behaviour = &classic{queue: q, sweepAt: Never}
	case "quorum":
		q.behaviour = &quorum{queue: q}
	case "stream":
		q.behaviour = &stream{queue: q, segmentLimit: q.segmentSize, segments: []*segment{{}}}
	}
	b.queues = append(b.queues, q)
	q.configure(q.settings)
}

// DeleteQueue removes a queue if it exists, and cancels its consumers.
func (b *Broker) DeleteQueue(name string) {
	if q := b.queue(name); q != nil {
		b.remove(q)
		b.finish()
	}
}

func (b *Broker) remove(q *queue) {
	b.queues = without(b.queues, q)
	b.bindings = filter(b.bindings, func(bd Binding) bool { return bd.ToExchange || bd.Destination != q.name })
	for _, ch := range b.channels {
		ch.consumers = filter(ch.consumers, func(c *consumer) bool { return c.queue != q })
	}
}

// Purge empties a classic or quorum queue and returns how many messages it held.
func (b *Broker) Purge(name string) (n, code int) {
	q := b.queue(name)
	switch {
	case q == nil:
		return 0, 404
	case q.kind == "stream":
		return 0, 540
	}
	n = len(q.ready())
	if qq, ok := q.behaviour.(*quorum); ok && b.Is43 {
		length, _ := qq.load()
		n = int(length)
	}
	q.purge()
	b.finish()
	return n, 0
}

// Queues returns the names of the queues in declaration order.
func (b *Broker) Queues() (names []string) {
	for _, q := range b.queues {
		names = append(names, q.name)
	}
	return names
}

// Ready returns a queue's ready messages in delivery order.
func (b *Broker) Ready(name string) []Delivery { return b.queue(name).ready() }

// Unacked counts a queue's unsettled deliveries.
func (b *Broker) Unacked(name string) (n int) {
	for _, ch := range b.channels {
		n += len(ch.holding(b.queue(name)))
	}
	return n
}

// A timer is something due at a time. Timers of one instant fire by rank.
type timer struct {
	at   time.Duration
	rank int
	fire func()
}

const (
	rankMessages = iota
	rankRetry
	rankConsumerTimeout
	rankExpires
)

func (q *queue) expiryTimer(at time.Duration) timer {
	return timer{at, rankExpires, func() {
		q.broker.saw(q.kind + " queue expired")
		q.broker.remove(q)
	}}
}

func (b *Broker) nextTimer() timer {
	var all []timer
	for _, q := range b.queues {
		all = append(all, q.timers()...)
	}
	for _, ch := range b.channels {
		all = append(all, ch.timeout())
	}
	next := timer{at: Never}
	for _, t := range all {
		if t.at < next.at || t.at == next.at && t.rank < next.rank {
			next = t
		}
	}
	return next
}

// UntilNextDeadline returns how long the broker will stay as it is, or Never.
func (b *Broker) UntilNextDeadline() time.Duration {
	if at := b.nextTimer().at; at != Never {
		return at - b.now
	}
	return Never
}

// Advance moves the clock, stopping at each deadline on the way.
func (b *Broker) Advance(d time.Duration) {
	end := b.now + d
	for {
		b.forwardDeadLetters()
		t := b.nextTimer()
		if t.at > end {
			break
		}
		b.now = max(b.now, t.at) // a new head can be overdue already
		t.fire()
	}
	b.now = end
}

// finish does what an operation has left due at once.
func (b *Broker) finish() { b.Advance(0) }

func (b *Broker) exists(q *queue) bool { return slices.Contains(b.queues, q) }
