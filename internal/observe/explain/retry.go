package explain

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
)

// This file finds a retry that also reaches queues in which the message had not failed.

// A failure is a queue in which a message was not handled, and the address by which it had come there.
type failure struct {
	queue         *engine.Queue
	exchange, key string
}

// A client is what is remembered of a connection.
type client struct {
	// holder is the channel that last began to hold deliveries.
	holder *engine.Channel
	// lastOwn is the number of the last publish that was no copy of a delivery.
	lastOwn uint64
}

// clients keeps the latest at hand, which spares most events the map.
type clients struct {
	all      map[*engine.Conn]*client
	lastConn *engine.Conn
	last     *client
}

func (cs *clients) of(conn *engine.Conn) *client {
	if conn != cs.lastConn {
		cs.lookUp(conn)
	}
	return cs.last
}

func (cs *clients) lookUp(conn *engine.Conn) {
	cs.lastConn, cs.last = conn, cs.all[conn]
	if cs.last == nil {
		cs.last = new(client)
		put(&cs.all, conn, cs.last)
	}
}

func (cs *clients) forget(conn *engine.Conn) {
	delete(cs.all, conn)
	cs.lastConn, cs.last = nil, nil
}

// followLetter looks at a dead letter that has gone to several queues.
func (w *Warnings) followLetter(ev *engine.Event, q *engine.Queue, targets []*engine.Queue) {
	letter := ev.Msg
	if len(targets) < 2 || w.followReturn(q, letter, targets) {
		return
	}
	if !letter.Path.Failed || ev.Why != engine.Expired && !slices.Contains(targets, q) {
		return
	}
	deaths, _ := dlx.Deaths(letter.Path.Deaths.Headers()) // the broker wrote them
	var failures []failure
	for _, d := range deaths {
		failed := q.Host().Queue(d.Queue)
		if (d.Reason == dlx.Rejected || d.Reason == dlx.DeliveryLimit) && len(d.RoutingKeys) > 0 && slices.Contains(targets, failed) {
			failures = append(failures, failure{failed, d.Exchange, d.RoutingKeys[0]})
		}
	}
	if failures != nil {
		w.countSpread(q, letter, targets, failures...)
	}
}

// followPublish looks for a retry that a consumer makes by publishing a copy.
func (w *Warnings) followPublish(ev *engine.Event, ch *engine.Channel, targets []*engine.Queue) {
	if ch.Conn() == nil {
		return
	}
	c, m := w.clients.of(ch.Conn()), ev.Msg
	holder := c.holder
	if ch.UnackedCount() > 0 {
		holder = ch
	}
	if holder != nil && holder.UnackedCount() > 0 {
		waits := ev.Detail != nil && ev.Detail.Held || len(targets) == 1 && delays(targets[0], m)
		if (waits || len(targets) > 1) && w.followCopy(c, holder, m, targets, waits) {
			return
		}
	}
	c.lastOwn = m.Number
}

// followCopy reports whether a publish is a copy of a delivery that the holder has in hand.
func (w *Warnings) followCopy(c *client, holder *engine.Channel, m *message.Message, targets []*engine.Queue, waits bool) bool {
	const watched = 10_000 // nothing says when a copy is gone, so the map needs a bound
	original, found := originalOf(holder, m)
	if !found {
		return false
	}
	f := failure{original.Queue, original.Msg.Exchange, original.Msg.Key}
	switch {
	case waits && !slices.Contains(targets, f.queue):
		if len(w.retries) >= watched {
			clear(w.retries)
		}
		put(&w.retries, m.Number, f)
	case original.Msg.Number <= c.lastOwn && !hasSignOfCopy(m, original.Msg):
		return false // it may have published both, and only be sending the same again
	case f.retriedBy(m, targets):
		w.countSpread(f.queue, m, targets, f)
	}
	return true
}

// delays reports whether the queue would pass the message on after a time.
func delays(q *engine.Queue, m *message.Message) bool {
	return q.Config.Get(queue.DeadLetterExchange) != nil && (m.Flags&message.HasExpiration != 0 || q.Config.Get(queue.MessageTTL) != nil)
}

// originalOf returns an unsettled delivery with the message's id and body.
// It tries only the oldest, which are those in hand, so that a publish stays cheap.
func originalOf(ch *engine.Channel, m *message.Message) (original engine.Unsettled, found bool) {
	const inHand = 8
	if len(m.Body) == 0 && m.ID() == "" {
		return original, false
	}
	tried := 0
	for d := range ch.Unsettled() {
		if ledger.Same(d.Msg, m) && d.Msg.Number != m.Number {
			return d, true
		}
		tried++
		if tried == inHand {
			break
		}
	}
	return original, false
}

// hasSignOfCopy reports whether more than an equal body shows m to be a copy: an id, the very same bytes,
// as a scenario's republish sends, or a header added, such as a count of tries.
func hasSignOfCopy(m, original *message.Message) bool {
	return m.ID() != "" || &m.Body[0] == &original.Body[0] || m.Rest != nil && len(m.Rest.Headers) > 0 && (original.Rest == nil || len(m.Rest.Headers) > len(original.Rest.Headers))
}

// retriedBy reports whether a copy has come back as the same event. With another key it is forwarded as a new one.
func (f failure) retriedBy(m *message.Message, targets []*engine.Queue) bool {
	x := f.queue.Host().Exchange(m.Exchange)
	return slices.Contains(targets, f.queue) && (m.Key == f.key || x != nil && (x.RoutesAs() == exchange.Fanout || x.RoutesAs() == exchange.Headers))
}

// followReturn reports whether m is a consumer's copy that has come back, from a queue or, if that is nil, from a delayed exchange.
func (w *Warnings) followReturn(from *engine.Queue, m *message.Message, targets []*engine.Queue) bool {
	f, known := w.retries[m.Number]
	if !known || !f.retriedBy(m, targets) {
		return false
	}
	delete(w.retries, m.Number)
	if from == nil {
		from = f.queue
	}
	w.countSpread(from, m, targets, f)
	return true
}

// countSpread counts a retry whose targets include queues that its first routing reached, and in which it had not failed.
func (w *Warnings) countSpread(from *engine.Queue, m *message.Message, targets []*engine.Queue, failures ...failure) {
	first, again := failures[0], map[*engine.Queue]bool{}
	x := from.Host().Exchange(first.exchange)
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
	for _, reached := range x.Reaches(&message.Message{Exchange: x.Name, Key: first.key, Rest: m.Rest}) {
		if again[reached] {
			others = append(others, reached.Name)
		}
	}
	if others == nil {
		return
	}
	t := w.tallies.of(CodeRetrySpread, from)
	if t.count == 0 {
		t.words = func(n int) (cause, fix string) { return spreadWords(from.Name, first.queue.Name, others, m, n) }
	}
	t.count++
}

func spreadWords(from, failed string, others []string, m *message.Message, n int) (cause, fix string) {
	too := fmt.Sprintf("%q", others[0])
	if len(others) > 1 {
		too += " and " + count(len(others)-1, "other")
	}
	how := fmt.Sprintf("queue %q dead-letters to", from)
	fix = fmt.Sprintf(`send it straight back: give %q x-dead-letter-exchange="" and x-dead-letter-routing-key=%s, and share it with no other queue`, from, queue.Show(failed))
	if !m.Dead() {
		how = fmt.Sprintf("a consumer of queue %q publishes its delivery again to", from)
		fix = fmt.Sprintf("publish the copy to that queue alone: to the default exchange with the key %q, or to a delay that leads only there", from)
	} else if from == failed {
		fix = "dead-letter it to a retry queue of its own, which expires into it through the default exchange"
	}
	return fmt.Sprintf("%s %s, which feeds %s too: %s that had failed only in %q went there again, first %s",
		how, exchangeLabel(m.Exchange), too, count(n, "message"), failed, Label(m)), fix
}
