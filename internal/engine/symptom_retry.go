package engine

import (
	"bytes"
	"slices"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// A failure is a queue in which a message was not handled, and the address by which it had come there.
type failure struct {
	queue         *Queue
	exchange, key string
}

// watchRetry looks at a dead letter that has gone to several queues. It routes, so targets is of no use after it.
func (q *Queue) watchRetry(d *death, letter *message.Message, targets []*Queue) {
	if len(targets) < 2 || q.v.e.watchCopy(q, letter, targets) {
		return
	}
	if waited := d.why == Expired && d.entry.Msg.Dead(); !letter.Path.Failed || !waited && !slices.Contains(targets, q) {
		return
	}
	deaths, _ := dlx.Deaths(letter.Path.Deaths.Headers()) // the broker wrote them
	var failures []failure
	for _, d := range deaths {
		if (d.Reason == dlx.Rejected || d.Reason == dlx.DeliveryLimit) && len(d.RoutingKeys) > 0 && slices.Contains(targets, q.v.queues[d.Queue]) {
			failures = append(failures, failure{q.v.queues[d.Queue], d.Exchange, d.RoutingKeys[0]})
		}
	}
	if failures != nil {
		q.watchSpread(letter, targets, failures...)
	}
}

// watchSpread counts a retry whose targets include queues that its first routing reached, and in which it had not failed.
func (q *Queue) watchSpread(m *message.Message, targets []*Queue, failures ...failure) {
	f, again := failures[0], map[*Queue]bool{}
	x := q.v.exchanges[f.exchange]
	if x == nil {
		return
	}
	for _, target := range targets {
		again[target] = true
	}
	for _, f := range failures {
		delete(again, f.queue)
	}
	var others []string
	for _, first := range x.Reaches(&message.Message{Exchange: x.Name, Key: f.key, Rest: m.Rest}) {
		if again[first] {
			others = append(others, first.Name)
		}
	}
	if others != nil {
		q.notice(Tally{Symptom: RetrySpread, Msg: m, Failed: f.queue.Name, Others: others}).Count++
	}
}

// watchPublish looks for a retry that a consumer makes by publishing a copy. It routes, so p.queues is of no use after it.
func (ch *Channel) watchPublish(p *publish) {
	if c := ch.conn; c != nil && c.holder == nil {
		c.lastOwn = p.msg.Number
	} else if c != nil {
		ch.watchConsumersPublish(p)
	}
}

func (ch *Channel) watchConsumersPublish(p *publish) {
	const watched = 10_000 // nothing says when a copy is gone, so the map needs a bound
	c, m := ch.conn, p.msg
	holder, waits := c.holder, false
	if ch.unacked.len > 0 {
		holder = ch
	}
	var original *pending
	if holder.unacked.len > 0 {
		if waits = len(p.holds) > 0 || len(p.queues) == 1 && p.queues[0].delays(m); waits || len(p.queues) > 1 {
			original = holder.originalOf(m)
		}
	}
	if original == nil {
		c.lastOwn = m.Number
		return
	}
	f := failure{original.queue, original.Msg.Exchange, original.Msg.Key}
	switch {
	case waits && !slices.Contains(p.queues, f.queue):
		if len(ch.e.copies) >= watched {
			clear(ch.e.copies)
		}
		put(&ch.e.copies, m.Number, f)
	case original.Msg.Number <= c.lastOwn && !marked(m, original.Msg):
		c.lastOwn = m.Number // it may have published both, and only be sending the same again
	case f.retriedBy(m, p.queues):
		f.queue.watchSpread(m, p.queues, f)
	}
}

// delays reports whether the queue would pass the message on after a time.
func (q *Queue) delays(m *message.Message) bool {
	return q.Config.Get(queue.DeadLetterExchange) != nil && (m.Flags&message.HasExpiration != 0 || q.Config.Get(queue.MessageTTL) != nil)
}

// originalOf returns an unsettled delivery with the message's id and body, or nil.
// It tries only the oldest, which are those in hand, so that a publish stays cheap.
func (ch *Channel) originalOf(m *message.Message) *pending {
	const inHand = 8
	if len(m.Body) == 0 && m.ID() == "" {
		return nil
	}
	for i := range min(ch.unacked.items.Len(), inHand) {
		if p := ch.unacked.items.At(i); p.queue != nil && bytes.Equal(p.Msg.Body, m.Body) && p.Msg.ID() == m.ID() && p.Msg.Number != m.Number {
			return p
		}
	}
	return nil
}

// marked reports whether more than an equal body shows m to be a copy: an id, the very same bytes,
// as a scenario's republish sends, or a header added, such as a count of tries.
func marked(m, original *message.Message) bool {
	return m.ID() != "" || &m.Body[0] == &original.Body[0] || m.Rest != nil && len(m.Rest.Headers) > 0 && (original.Rest == nil || len(m.Rest.Headers) > len(original.Rest.Headers))
}

// retriedBy reports whether a copy has come back as the same event. With another key it is forwarded as a new one.
func (f failure) retriedBy(m *message.Message, targets []*Queue) bool {
	x := f.queue.v.exchanges[m.Exchange]
	return slices.Contains(targets, f.queue) && (m.Key == f.key || x != nil && (x.RoutesAs() == exchange.Fanout || x.RoutesAs() == exchange.Headers))
}

// watchCopy reports whether m is a consumer's copy that has come back, from a queue or, if that is nil, from a delayed exchange.
func (e *Engine) watchCopy(from *Queue, m *message.Message, targets []*Queue) bool {
	f, known := e.copies[m.Number]
	if !known || !f.retriedBy(m, targets) {
		return false
	}
	delete(e.copies, m.Number)
	if from == nil {
		from = f.queue
	}
	from.watchSpread(m, targets, f)
	return true
}
