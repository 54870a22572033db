package model

import (
	"cmp"
	"slices"
	"time"
)

const defaultConsumerTimeout = 30 * time.Minute

// Channel is a client's channel, in confirm mode. An error closes it.
type Channel struct {
	// Prefetch is the limit for each consumer started from now on.
	Prefetch int

	broker    *Broker
	lastTag   int
	unacked   []*unacked // oldest first
	consumers []*consumer
	inbox     []Delivery
}

type consumer struct {
	channel  *Channel
	queue    *queue
	tag      string // empty for a get
	autoAck  bool
	priority int64
	prefetch int
	born     int64 // counts the broker's consumers from 1; 0 for a get
	args     Table
	timeout  time.Duration // under 4.3
	told     bool          // the client has heard that it timed out
	batch    []*entry      // checked out by a quorum queue's current command, not yet sent
}

type unacked struct {
	tag   int
	by    *consumer
	entry *entry // nil on a stream
	since time.Duration
	late  bool // it has timed out under 4.3
}

// Settlement is a client's answer to a delivery.
type Settlement int

// The answers to a delivery.
const (
	Ack Settlement = iota
	Requeue
	Reject
)

// Channel opens a channel.
func (b *Broker) Channel() *Channel {
	ch := &Channel{broker: b}
	b.channels = append(b.channels, ch)
	return ch
}

// Closed reports whether the client or the broker has closed the channel.
func (ch *Channel) Closed() bool { return !slices.Contains(ch.broker.channels, ch) }

// Consumers returns the tags of the channel's consumers.
func (ch *Channel) Consumers() (tags []string) {
	for _, c := range ch.consumers {
		if !c.told {
			tags = append(tags, c.tag)
		}
	}
	return tags
}

// Received returns what has been delivered since the last call.
func (ch *Channel) Received() []Delivery {
	inbox := ch.inbox
	ch.inbox = nil
	return inbox
}

// Publish reports whether the message reached a queue, and whether all took it.
func (ch *Channel) Publish(m Message) (routed, acked bool) {
	m.properties = propertySize(m)
	queues := ch.broker.route(m)
	refusals := 0
	for _, q := range queues {
		if !q.enqueue(m, ch) {
			refusals++
		}
	}
	if len(queues) == 0 {
		ch.broker.saw("publish unroutable")
	}
	if 0 < refusals && refusals < len(queues) {
		ch.broker.saw("nacked but queued elsewhere")
	}
	ch.broker.finish()
	return len(queues) > 0, refusals == 0
}

// Get fetches a message, if there is one, for Received to return.
func (ch *Channel) Get(name string, autoAck bool) (code int) {
	code = 404
	if q := ch.broker.queue(name); q != nil {
		code = q.get(ch, autoAck)
	}
	return ch.result(code)
}

// Consume starts a consumer.
func (ch *Channel) Consume(name, tag string, autoAck bool, args Table) (code int) {
	q := ch.broker.queue(name)
	switch {
	case q == nil:
		return ch.result(404)
	case q.kind == "stream" && ch.Prefetch == 0:
		return ch.result(406)
	case q.kind == "stream" && autoAck:
		return ch.result(540)
	}
	ch.broker.started++
	c := &consumer{channel: ch, queue: q, born: ch.broker.started, tag: tag, autoAck: autoAck, prefetch: ch.Prefetch, args: args}
	c.timeout = q.consumerTimeout
	c.priority, _ = args["x-priority"].(int64)
	ch.consumers = append(ch.consumers, c)
	q.consume(c)
	return ch.result(0)
}

// Cancel stops a consumer. Its deliveries stay unacked.
func (ch *Channel) Cancel(tag string) {
	for _, c := range ch.consumers {
		if c.tag == tag {
			ch.consumers = without(ch.consumers, c)
			c.queue.cancel(c)
		}
	}
	ch.broker.finish()
}

// Settle answers one unacked delivery, or with multiple all up to it. A refusal
// of one is a basic.reject, and of several a basic.nack.
func (ch *Channel) Settle(tag int, multiple bool, how Settlement) {
	ch.settle(filter(ch.unacked, func(u *unacked) bool { return u.tag == tag || multiple && u.tag < tag }), how, ch.broker.Is43 && !multiple && how != Ack)
}

// Recover requeues every unacked delivery.
func (ch *Channel) Recover() { ch.settle(slices.Clone(ch.unacked), Requeue, false) }

func (ch *Channel) settle(rest []*unacked, how Settlement, failed bool) {
	slices.SortStableFunc(rest, func(a, b *unacked) int {
		return cmp.Or(cmp.Compare(a.by.queue.name, b.by.queue.name), cmp.Compare(a.by.tag, b.by.tag))
	})
	for len(rest) > 0 {
		by := rest[0].by
		group := filter(rest, func(u *unacked) bool { return u.by == by })
		rest = filter(rest, func(u *unacked) bool { return u.by != by })
		if !ch.broker.exists(by.queue) {
			ch.forget(group...)
			continue
		}
		if live := filter(group, func(u *unacked) bool { return !u.late }); len(live) > 0 {
			by.queue.settle(live, how, failed)
		}
		if late := filter(group, func(u *unacked) bool { return u.late }); len(late) > 0 {
			ch.forget(late...)
			by.queue.behaviour.(*quorum).revive(by)
		}
	}
	ch.broker.finish()
}

// Close closes the channel, which returns its unacked deliveries.
func (ch *Channel) Close() {
	ch.close()
	ch.broker.finish()
}

func (ch *Channel) close() {
	b := ch.broker
	b.channels = without(b.channels, ch)
	for _, q := range slices.Clone(b.queues) {
		q.release(ch)
	}
	ch.unacked, ch.consumers = nil, nil
}

func (ch *Channel) result(code int) int {
	if code != 0 {
		ch.close()
	}
	ch.broker.finish()
	return code
}

// timeout watches only the oldest unacked delivery, as RabbitMQ does.
func (ch *Channel) timeout() timer {
	if len(ch.unacked) == 0 || ch.broker.Is43 {
		return timer{at: Never}
	}
	oldest, limit := ch.unacked[0], defaultConsumerTimeout
	// RabbitMQ finds the queue by name, and so would take the timeout of a
	// successor declared since. The simulator does not, and this follows it.
	if q := oldest.by.queue; ch.broker.exists(q) {
		limit = q.consumerTimeout
	}
	return timer{oldest.since + limit, rankConsumerTimeout, func() {
		ch.broker.saw("consumer timeout")
		ch.close()
	}}
}

func (ch *Channel) holding(q *queue) []*unacked {
	return filter(ch.unacked, func(u *unacked) bool { return u.by.queue == q && !u.late })
}

func (ch *Channel) forget(settled ...*unacked) {
	ch.unacked = filter(ch.unacked, func(u *unacked) bool { return !slices.Contains(settled, u) })
}

func (c *consumer) holding() []*unacked {
	return filter(c.channel.unacked, func(u *unacked) bool { return u.by == c && !u.late })
}

func (c *consumer) hasCredit() bool {
	return c.prefetch == 0 || len(c.holding())+len(c.batch) < c.prefetch
}

func (c *consumer) deliver(d Delivery, e *entry) {
	ch := c.channel
	ch.lastTag++
	d.Consumer, d.Tag = c.tag, ch.lastTag
	ch.inbox = append(ch.inbox, d)
	if !c.autoAck {
		ch.unacked = append(ch.unacked, &unacked{d.Tag, c, e, ch.broker.now, false})
	}
}

// joinLine puts a consumer behind all others of its priority or higher.
func joinLine(line []*consumer, c *consumer) []*consumer {
	line = append(without(line, c), c)
	slices.SortStableFunc(line, func(a, b *consumer) int { return cmp.Compare(b.priority, a.priority) })
	return line
}
