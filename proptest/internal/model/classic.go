package model

import (
	"cmp"
	"slices"
	"time"
)

type classic struct {
	*queue
	entries  []*entry // ready, the head first
	arrivals int

	line    []*consumer // in order of service
	blocked []*consumer // found without credit when their turn came
	single  *consumer   // the single active consumer
	served  []*Channel  // channels that a consumer delivery has gone to

	// sweepAt is the queue's one TTL timer. It can outlive the message that set
	// it, and a message that overtakes by priority does not bring it forward.
	sweepAt  time.Duration
	lastUsed time.Duration
}

func (q *classic) configure(s settings) {
	q.lastUsed, q.sweepAt = q.broker.now, Never
	// Each limit is enforced as it is set, under the overflow mode of before.
	q.expires, q.deadLetter, q.ttl, q.maxLength = s.expires, s.deadLetter, s.ttl, s.maxLength
	q.trim()
	q.maxBytes = s.maxBytes
	q.trim()
	q.settings = s
	q.trim()
	q.sweep()
}

func (q *classic) redeclared() { q.lastUsed = q.broker.now }

func (q *classic) level(e *entry) int64 {
	top, ok := q.args["x-max-priority"].(int64)
	if !ok {
		return 0
	}
	return min(int64(e.Priority), max(top, 1))
}

func (q *classic) insert(e *entry) {
	q.entries = append(q.entries, e)
	slices.SortFunc(q.entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(q.level(b), q.level(a)), cmp.Compare(a.arrival, b.arrival))
	})
}

func (q *classic) pop() *entry {
	e := q.entries[0]
	q.entries = q.entries[1:]
	return e
}

func (q *classic) enqueue(m Message, _ publisher) bool {
	full := int64(len(q.entries)) >= q.maxLength
	if q.overflow != "drop-head" && (full || totalBytes(q.entries)+int64(len(m.Body)) > q.maxBytes) {
		q.broker.saw("classic " + q.overflow + byLimit(full))
		if q.overflow == "reject-publish-dlx" {
			q.bury(m, "maxlen")
		}
		return false
	}
	q.arrivals++
	e := &entry{Message: m, arrival: q.arrivals, deadline: after(q.broker.now, min(q.ttl, m.Expiration))}
	if c := q.nextConsumer(); c != nil {
		q.deliver(c, e)
		c.channel.inbox[len(c.channel.inbox)-1].Redelivered = false // it was never stored
		return true
	}
	if q.ttl == 0 && !q.deadLetter.hasExchange {
		q.bury(m, "expired")
		return true
	}
	q.insert(e)
	if len(q.entries) > 1 && q.entries[0] == e {
		q.broker.saw("classic overtaking")
	}
	dropped, alone := q.trim(), len(q.entries) == 1
	if (dropped || alone) && (!dropped || !alone || e.deadline != Never) {
		q.sweep()
	}
	return true
}

func byLimit(length bool) string {
	if length {
		return " by length"
	}
	return " by bytes"
}

func (q *classic) trim() (dropped bool) {
	for q.overflow == "drop-head" && (int64(len(q.entries)) > q.maxLength || totalBytes(q.entries) > q.maxBytes) {
		q.broker.saw("classic drop-head" + byLimit(int64(len(q.entries)) > q.maxLength))
		q.bury(q.pop().Message, "maxlen")
		dropped = true
	}
	return dropped
}

func (q *classic) sweep() {
	for len(q.entries) > 0 && q.entries[0].deadline <= q.broker.now {
		if q.entries[0].deadline < q.broker.now {
			q.broker.saw("classic late expiry")
		}
		q.bury(q.pop().Message, "expired")
	}
	if len(q.entries) > 0 {
		q.sweepAt = min(q.sweepAt, q.entries[0].deadline)
	}
}

func (q *classic) fetch(c *consumer) {
	e := q.pop()
	if e.deadline <= q.broker.now {
		q.broker.saw("classic overdue delivery")
	}
	q.deliver(c, e)
	q.sweep()
}

func (q *classic) view(e *entry) Delivery {
	return Delivery{Message: e.Message, Redelivered: e.returns > 0 || q.broker.Is43 && e.failures > 0, Offset: -1}
}

func (q *classic) deliver(c *consumer, e *entry) {
	if c.tag != "" && !slices.Contains(q.served, c.channel) {
		q.served = append(q.served, c.channel)
	}
	c.deliver(q.view(e), e)
}

// nextConsumer takes the turn of the next consumer that has credit.
func (q *classic) nextConsumer() *consumer {
	if q.args["x-single-active-consumer"] == true {
		if q.single != nil && q.single.hasCredit() {
			return q.single
		}
		return nil
	}
	for len(q.line) > 0 {
		c := q.line[0]
		if c.hasCredit() {
			q.line = joinLine(q.line, c)
			return c
		}
		q.broker.saw("classic prefetch reached")
		q.line, q.blocked = q.line[1:], append(q.blocked, c)
	}
	return nil
}

func (q *classic) dispatch() {
	for len(q.entries) > 0 {
		c := q.nextConsumer()
		if c == nil {
			return
		}
		q.fetch(c)
	}
}

func (q *classic) get(ch *Channel, autoAck bool) int {
	q.lastUsed = q.broker.now
	if len(q.entries) > 0 {
		q.fetch(&consumer{channel: ch, queue: q.queue, autoAck: autoAck})
	}
	return 0
}

func (q *classic) consume(c *consumer) {
	q.line = joinLine(q.line, c)
	if q.single == nil {
		q.single = c
	}
	q.dispatch()
}

func (q *classic) dismiss(leaving func(*consumer) bool) {
	q.line, q.blocked = slices.DeleteFunc(q.line, leaving), slices.DeleteFunc(q.blocked, leaving)
	if q.single != nil && leaving(q.single) {
		q.single = nil
		if len(q.line) > 0 {
			q.single = q.line[0]
		}
	}
	q.lastUsed = q.broker.now
}

func (q *classic) cancel(c *consumer) {
	q.dismiss(func(o *consumer) bool { return o == c })
	q.requeue(nil)
}

func (q *classic) release(ch *Channel) {
	held := ch.holding(q.queue)
	consuming := slices.ContainsFunc(ch.consumers, func(c *consumer) bool { return c.queue == q.queue })
	if len(held) == 0 && !consuming && !slices.Contains(q.served, ch) {
		return
	}
	q.dismiss(func(c *consumer) bool { return c.channel == ch })
	for _, u := range held {
		q.fail(u.entry, q.broker.Is43)
	}
	q.requeue(held)
}

func (q *classic) requeue(held []*unacked) {
	for _, u := range held {
		u.entry.returns++
		q.insert(u.entry)
	}
	if q.trim() {
		q.broker.saw("classic requeue into a full queue")
	}
	q.sweep()
	q.dispatch()
}

func (q *classic) settle(group []*unacked, how Settlement, failed bool) {
	for _, u := range group {
		q.fail(u.entry, failed)
	}
	c := group[0].by
	c.channel.forget(group...)
	if slices.Contains(q.blocked, c) {
		q.blocked, q.line = without(q.blocked, c), joinLine(q.line, c)
	}
	switch how {
	case Requeue:
		q.requeue(group)
	case Reject:
		slices.SortStableFunc(group, func(a, b *unacked) int { return cmp.Compare(q.level(b.entry), q.level(a.entry)) })
		for _, u := range group {
			q.bury(u.entry.Message, "rejected")
		}
	}
	q.dispatch()
}

func (q *classic) purge() { q.entries = nil }

func (q *classic) ready() (all []Delivery) {
	for _, e := range q.entries {
		all = append(all, q.view(e))
	}
	return all
}

func (q *classic) timers() []timer {
	timers := []timer{{q.sweepAt, rankMessages, func() {
		q.sweepAt = Never
		q.sweep()
	}}}
	if len(q.line)+len(q.blocked) == 0 {
		timers = append(timers, q.expiryTimer(after(q.lastUsed, q.expires)))
	}
	return timers
}
