package model

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

type quorum struct {
	*queue
	backlog
	arrivals int
	delayed  []waiting // the next one first
	commands int

	consumers []*consumer // oldest first, without the cancelled
	line      []*consumer // those with credit, in order of service
	single    *consumer   // the single active consumer
	yielding  bool        // it gets no more, and steps down once it holds nothing

	publishers, blocked []publisher
	low                 bool       // the last command left the queue at 80% of its limits or less
	forwarder           *forwarder // nil unless dead-lettering at least once
	lastUsed            time.Duration
}

// backlog holds the ready messages.
type backlog struct {
	returned, high, normal []*entry
	strict                 []*entry // under 4.3, in place of high and normal
	turn                   int      // dequeues from the two levels so far
}

// pop returns the next message, or nil. On a copy it leaves the original alone.
func (l *backlog) pop() *entry {
	from := &l.returned
	if len(l.returned) == 0 && len(l.strict) > 0 {
		from = &l.strict
	} else if len(l.returned) == 0 {
		normalsTurn := l.turn%3 == 2 && len(l.normal) > 0 && len(l.high) > 0 && l.normal[0].arrival < l.high[0].arrival
		switch {
		case len(l.high) > 0 && !normalsTurn:
			from = &l.high
		case len(l.normal) > 0:
			from = &l.normal
		default:
			return nil
		}
		l.turn++
	}
	e := (*from)[0]
	*from = (*from)[1:]
	return e
}

func (l backlog) head() *entry { return l.pop() }

func (q *quorum) configure(s settings) {
	if q.settings = s; !q.broker.Is43 || q.commands == 0 {
		q.lastUsed = q.broker.now
	}
	switch {
	case !s.atLeastOnce:
		q.forwarder = nil
	case q.forwarder == nil:
		q.forwarder = &forwarder{source: q, retryAt: Never}
	default:
		q.broker.deadLetters = append(q.broker.deadLetters, q.forwarder.retry)
	}
	q.checkout()
}

func (q *quorum) redeclared() {}

// load returns what counts towards the limits.
func (q *quorum) load() (length, bytes int64) {
	all := slices.Concat(q.returned, q.high, q.normal, q.strict)
	for _, w := range q.delayed {
		all = append(all, w.entry)
	}
	if q.forwarder != nil {
		for _, h := range q.forwarder.held {
			all = append(all, &entry{Message: h.Message})
		}
	}
	for _, e := range all {
		if q.broker.Is43 {
			bytes += int64(e.properties)
		}
	}
	return int64(len(all)), bytes + totalBytes(all)
}

func (q *quorum) overLimit() bool {
	length, bytes := q.load()
	return length > q.maxLength || bytes > q.maxBytes
}

func (q *quorum) enqueue(m Message, from publisher) bool {
	if from != nil && !slices.Contains(q.publishers, from) {
		q.publishers = append(q.publishers, from)
		if q.overflow == "reject-publish" && q.overLimit() {
			q.blocked = append(q.blocked, from)
		}
	}
	within := &burst{}
	if f, ok := from.(*forwarder); ok && f.sending != nil {
		within = f.sending
	}
	if slices.Contains(q.blocked, from) && !slices.Contains(within.admitted, q) {
		q.broker.saw("quorum reject-publish")
		if !q.overLimit() {
			q.broker.saw("quorum refusal within the limit")
		}
		return false
	}
	within.admitted = append(within.admitted, q)
	q.arrivals++
	lifetime := max(min(q.ttl, m.Expiration), time.Millisecond)
	e := &entry{Message: m, arrival: q.arrivals, deadline: after(q.broker.now, lifetime)}
	switch {
	case q.broker.Is43:
		q.strict = append(q.strict, e)
		slices.SortStableFunc(q.strict, func(a, b *entry) int { return cmp.Compare(level(b), level(a)) })
	case m.Priority > 4:
		q.high = append(q.high, e)
	default:
		q.normal = append(q.normal, e)
	}
	q.checkout()
	return true
}

// checkout ends nearly every command: expire and deliver, then meet the limits.
func (q *quorum) checkout() {
	q.commands++
	q.electSingle()
	for {
		if e := q.head(); q.broker.Is43 && e != nil && e.deadline <= q.broker.now {
			q.sweep()
		}
		for e := q.head(); e != nil && e.deadline <= q.broker.now; e = q.head() {
			q.die(q.pop(), "expired")
		}
		if q.head() == nil || len(q.line) == 0 {
			break
		}
		c := q.line[0]
		c.batch, q.line = append(c.batch, q.pop()), q.line[1:]
		q.offer(c)
	}
	for _, c := range q.consumers {
		for _, e := range c.batch {
			c.deliver(q.view(e), e)
		}
		c.batch = nil
	}
	q.enforceLimits()
}

func (q *quorum) enforceLimits() {
	low := func(n, limit int64) bool { return limit == unlimited || n <= limit*8/10 }
	length, bytes := q.load()
	wasLow := q.low
	q.low = low(length, q.maxLength) && low(bytes, q.maxBytes)
	if q.maxLength == unlimited && q.maxBytes == unlimited {
		q.blocked = nil
	}
	if q.overflow == "drop-head" { // it releases nobody
		for q.overLimit() && q.head() != nil {
			length, _ := q.load()
			q.broker.saw("quorum drop-head" + byLimit(length > q.maxLength))
			q.die(q.pop(), "maxlen")
		}
		return
	}
	switch {
	case q.overLimit():
		q.blocked = slices.Clone(q.publishers)
	case len(q.blocked) > 0 && q.low && !wasLow:
		q.broker.saw("quorum publishers released")
		q.blocked = nil
	}
}

func (q *quorum) startBurst() {
	if q.forwarder != nil {
		q.forwarder.filling = &burst{}
	}
}

func (q *quorum) die(e *entry, reason string) {
	if q.forwarder != nil {
		q.forwarder.hold(e.Message, reason)
	} else {
		q.bury(e.Message, reason)
	}
}

func (q *quorum) view(e *entry) Delivery {
	count := cmp.Or(e.returns, e.failures)
	if q.broker.Is43 {
		return Delivery{Message: e.Message, Redelivered: count > 0, Count: e.failures, Acquired: count, Offset: -1}
	}
	return Delivery{Message: e.Message, Redelivered: count > 0, Count: count, Offset: -1}
}

func (q *quorum) singleActive() bool { return q.args["x-single-active-consumer"] == true }

// offer puts a consumer in line if it may have a message and is not there yet.
func (q *quorum) offer(c *consumer) {
	serving := slices.Contains(q.consumers, c) && (!q.singleActive() || c == q.single && !q.yielding)
	if serving && !c.suspended() && c.hasCredit() && !slices.Contains(q.line, c) {
		q.line = joinLine(q.line, c)
	}
}

// electSingle picks by priority, then by prefetch, then by age.
func (q *quorum) electSingle() {
	if !q.singleActive() {
		return
	}
	candidates := filter(q.consumers, func(c *consumer) bool { return !c.suspended() })
	if q.single != nil {
		outranked := slices.ContainsFunc(candidates, func(c *consumer) bool { return c.priority > q.single.priority })
		if q.yielding = q.yielding || outranked; !q.yielding {
			return
		}
		q.line = nil
		if len(q.single.holding()) > 0 {
			return
		}
	}
	q.single, q.yielding = nil, false
	if len(candidates) > 0 {
		q.single = slices.MinFunc(candidates, func(a, b *consumer) int {
			return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(b.prefetch, a.prefetch))
		})
		q.offer(q.single)
	}
}

func (q *quorum) get(ch *Channel, autoAck bool) int {
	if q.singleActive() {
		return 405
	}
	q.lastUsed = q.broker.now
	e := q.pop()
	if e == nil {
		return 0
	}
	c := &consumer{channel: ch, queue: q.queue, autoAck: autoAck, timeout: q.consumerTimeout}
	c.deliver(q.view(e), e)
	if autoAck {
		q.checkout()
	} else {
		q.enforceLimits()
	}
	return 0
}

func (q *quorum) consume(c *consumer) {
	c.prefetch = cmp.Or(c.prefetch, 2000)
	q.consumers = append(q.consumers, c)
	q.offer(c)
	q.checkout()
}

func (q *quorum) dismiss(c *consumer) {
	q.consumers, q.line = without(q.consumers, c), without(q.line, c)
	if q.single == c {
		q.single = nil
	}
	if !q.parked(c) {
		q.lastUsed = q.broker.now
	}
}

func (q *quorum) cancel(c *consumer) {
	q.dismiss(c)
	q.checkout()
}

func (q *quorum) giveBack(e *entry, failed bool) {
	if q.fail(e, failed); q.broker.Is43 {
		q.giveBack43(e, failed)
	} else if e.returns++; int64(e.returns) > q.deliveryLimit {
		q.die(e, "delivery_limit")
	} else {
		q.returned = append(q.returned, e)
	}
}

func (q *quorum) settle(group []*unacked, how Settlement, failed bool) {
	q.startBurst()
	toTail := how == Requeue && q.deliveryLimit == unlimited && !q.broker.Is43
	c := group[0].by
	for _, u := range group {
		c.channel.forget(u)
		q.offer(c)
		switch {
		case how == Reject:
			q.fail(u.entry, failed || !q.broker.Is43)
			q.die(u.entry, "rejected")
		case toTail:
			// Each is enqueued anew, by a command of its own, and loses its priority.
			q.broker.saw("quorum requeue to the tail")
			q.arrivals++
			u.entry.arrival = q.arrivals
			u.entry.returns++
			q.normal = append(q.normal, u.entry)
			q.checkout()
		case how == Requeue:
			q.giveBack(u.entry, failed)
		}
	}
	if !slices.Contains(q.consumers, c) || q.parked(c) {
		q.lastUsed = q.broker.now
	}
	if !toTail {
		q.checkout()
	}
}

func (q *quorum) release(ch *Channel) {
	q.startBurst()
	held := ch.holding(q.queue)
	sortByConsumer(held)
	for _, u := range held {
		q.giveBack(u.entry, true)
		q.lastUsed = q.broker.now
	}
	for _, c := range q.consumers {
		if c.channel == ch {
			q.dismiss(c)
		}
	}
	q.checkout()
}

func (q *quorum) purge() {
	q.backlog, q.delayed = backlog{}, nil
	if q.broker.Is43 && q.forwarder != nil {
		q.forwarder = &forwarder{source: q, retryAt: Never}
	}
	q.enforceLimits()
}

func (q *quorum) ready() (all []Delivery) {
	rest := q.backlog
	for e := rest.pop(); e != nil; e = rest.pop() {
		all = append(all, q.view(e))
	}
	return all
}

func (q *quorum) timers() (timers []timer) {
	if q.broker.Is43 {
		timers = q.timers43()
	} else if e := q.head(); e != nil {
		timers = append(timers, timer{e.deadline, rankMessages, q.checkout})
	}
	if q.forwarder != nil {
		timers = append(timers, q.forwarder.timer())
	}
	if len(filter(q.consumers, q.parked)) == len(q.consumers) && q.broker.Unacked(q.name) == 0 {
		timers = append(timers, q.expiryTimer(after(q.lastUsed, q.expires)))
	}
	return timers
}

// sortByConsumer sorts as RabbitMQ does: consumers by age, and gets after them,
// by their delivery tags read as text.
func sortByConsumer(held []*unacked) {
	slices.SortStableFunc(held, func(a, b *unacked) int {
		if a.by.tag == "" && b.by.tag == "" {
			return cmp.Compare(strconv.Itoa(a.tag), strconv.Itoa(b.tag))
		}
		return cmp.Compare(cmp.Or(a.by.born, unlimited), cmp.Or(b.by.born, unlimited))
	})
}
