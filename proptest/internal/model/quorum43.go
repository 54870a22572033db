package model

import (
	"cmp"
	"slices"
	"time"
)

// This file has what RabbitMQ 4.3 adds: levels, delayed retry, and timeouts that cancel.

// propertySize is that of a message with a delivery mode, as all drawn ones have.
func propertySize(m Message) int {
	size := 2 + 1
	if m.Priority > 0 {
		size++
	}
	if m.Expiration != Never {
		size += 2
		for ms := m.Expiration.Milliseconds(); ms >= 10; ms /= 10 {
			size++
		}
	}
	if len(m.Headers) > 0 {
		size += 4
	}
	for name, value := range m.Headers {
		size += 1 + len(name) + 1
		switch value := value.(type) {
		case string:
			size += 4 + len(value)
		case int64:
			size += 8
		case bool:
			size++
		}
	}
	return size
}

func (*queue) fail(e *entry, failed bool) {
	if failed {
		e.failures++
	}
}

func level(e *entry) int { return min(cmp.Or(e.Priority, 4), 31) }

// heads returns the first of the returned messages, and of each level from the highest.
func (q *quorum) heads() []*entry {
	firsts := slices.CompactFunc(slices.Clone(q.strict), func(a, b *entry) bool { return level(a) == level(b) })
	return slices.Concat(q.returned[:min(1, len(q.returned))], firsts)
}

// sweep expires from each head. Deadlines of this very instant come in order of arrival.
func (q *quorum) sweep() {
	for now := q.broker.now; ; {
		due := filter(q.heads(), func(e *entry) bool { return e.deadline < now })
		if len(due) == 0 {
			due = filter(q.heads(), func(e *entry) bool { return e.deadline == now })
			slices.SortFunc(due, func(a, b *entry) int { return a.arrival - b.arrival })
		}
		if len(due) == 0 {
			return
		}
		if due[0] != q.head() {
			q.broker.saw("quorum level expired")
		}
		q.returned, q.strict = without(q.returned, due[0]), without(q.strict, due[0])
		q.die(due[0], "expired")
	}
}

// A waiting is a message under delayed retry.
type waiting struct {
	*entry
	due     time.Duration
	command int
}

func (q *quorum) giveBack43(e *entry, failed bool) {
	e.returns++
	kind := map[bool]string{true: "failed", false: "returned"}[failed]
	switch {
	case int64(e.failures) > q.deliveryLimit:
		q.die(e, "delivery_limit")
	case q.retryMin > 0 && (q.retryType == "all" || q.retryType == kind):
		q.broker.saw("quorum delay of " + kind)
		w := waiting{e, q.broker.now + min(q.retryMin*time.Duration(max(1, e.failures)), q.retryMax), q.commands}
		// One that is due before all the others leads, and the rest of its command go by arrival.
		if q.delayed = append(q.delayed, w); w.due < q.delayed[0].due {
			slices.Reverse(q.delayed)
		}
		slices.SortFunc(q.delayed[1:], func(a, b waiting) int {
			return cmp.Or(cmp.Compare(a.due, b.due), a.command-b.command, a.arrival-b.arrival)
		})
	default:
		q.returned = append(q.returned, e)
	}
}

func (q *quorum) timers43() []timer {
	wake, timeout := Never, Never
	for _, e := range q.heads() {
		wake = min(wake, e.deadline)
	}
	for _, w := range q.delayed {
		wake = min(wake, w.due)
	}
	for _, ch := range q.broker.channels {
		for _, u := range ch.holding(q.queue) {
			timeout = min(timeout, u.since+u.by.timeout)
		}
	}
	return []timer{{timeout, rankConsumerTimeout, q.timeOut}, {wake, rankMessages, func() {
		for ; len(q.delayed) > 0 && q.delayed[0].due <= q.broker.now; q.delayed = q.delayed[1:] {
			q.returned = append(q.returned, q.delayed[0].entry)
		}
		q.sweep()
		q.checkout()
	}}}
}

func (c *consumer) suspended() bool {
	return slices.ContainsFunc(c.channel.unacked, func(u *unacked) bool { return u.by == c && u.late })
}

// parked reports whether a single active consumer has timed out, and so is no longer counted.
func (q *quorum) parked(c *consumer) bool {
	return q.singleActive() && c.suspended() && len(c.holding()) == 0
}

func (q *quorum) timeOut() {
	q.startBurst()
	var overdue []*unacked
	for _, ch := range q.broker.channels {
		overdue = append(overdue, filter(ch.holding(q.queue), func(u *unacked) bool { return u.since+u.by.timeout <= q.broker.now })...)
	}
	sorted := slices.Clone(overdue)
	sortByConsumer(sorted)
	for _, u := range sorted {
		u.late, q.line, q.lastUsed = true, without(q.line, u.by), q.broker.now
		if q.single == u.by {
			q.single = nil
		}
		q.giveBack(u.entry, false)
	}
	q.checkout()
	for _, u := range overdue {
		if ch := u.by.channel; slices.Contains(ch.consumers, u.by) {
			q.broker.saw("timeout cancels")
			u.by.told = true
		} else if !ch.Closed() {
			q.broker.saw("timeout closes")
			ch.close()
		}
	}
}

func (q *quorum) revive(c *consumer) {
	if !c.suspended() {
		q.broker.saw("consumer revived")
		q.offer(c)
		q.checkout()
	}
}
