package dlx

import (
	"slices"
	"time"
)

// A History is the broker's record of a message's deaths. It is immutable, and
// the zero value has none. Use it to build the headers of a dead letter.
type History struct {
	latest *link
	first  *Death
	// lastExchange is kept apart because a repeated entry keeps its first exchange.
	lastExchange string
	// resumed says that the first death came before this record began.
	resumed bool
}

// Resume returns a history that goes on from earlier deaths, the latest first, as
// RabbitMQ 3.13 does with a publisher's x-death. Its headers never have
// x-first-death-*, which such a message brings along itself.
func Resume(deaths []Death) History {
	h := History{resumed: true}
	for _, d := range slices.Backward(deaths) {
		h.latest, h.lastExchange = &link{Death: d, older: h.latest}, d.Exchange
	}
	return h
}

// A link shares the older entries with the histories that it grew from.
type link struct {
	Death
	older *link
	// key is room for the usual single routing key, which saves an allocation.
	key [1]string
}

// Add returns the history with one more death; d.Count is not read. If the
// message has died in that queue for that reason before, the old entry moves to
// the front and only its count changes.
func (h History) Add(d Death) History {
	head := &link{older: h.latest, Death: Death{
		Queue: d.Queue, Reason: d.Reason, Count: 1, Exchange: d.Exchange,
		Time: time.Unix(d.Time.Unix(), 0).UTC(), OriginalExpiration: d.OriginalExpiration,
	}}
	head.RoutingKeys = append(head.key[:0], d.RoutingKeys...)

	same := h.latest
	for same != nil && (same.Queue != d.Queue || same.Reason != d.Reason) {
		same = same.older
	}
	if same != nil {
		head.Death = same.Death
		head.Count++
		tail := head
		for l := h.latest; l != same; l = l.older {
			tail.older = &link{Death: l.Death}
			tail = tail.older
		}
		tail.older = same.older
	}
	if h.first == nil && !h.resumed {
		h.first = &head.Death
	}
	return History{head, h.first, d.Exchange, h.resumed}
}

// Cycles reports whether entering the queue would close a loop in which no
// consumer rejected the message. RabbitMQ drops such a copy.
func (h History) Cycles(queue string) bool {
	for l := h.latest; l != nil && l.Reason != Rejected; l = l.older {
		if l.Queue == queue {
			return true
		}
	}
	return false
}

// Headers returns x-death, x-first-death-* and x-last-death-* in a new table,
// which is empty if there has been no death.
func (h History) Headers() map[string]any {
	if h.latest == nil {
		return map[string]any{}
	}
	var entries []any
	for l := h.latest; l != nil; l = l.older {
		entries = append(entries, l.table())
	}
	headers := map[string]any{
		"x-death":               entries,
		"x-last-death-queue":    h.latest.Queue,
		"x-last-death-reason":   string(h.latest.Reason),
		"x-last-death-exchange": h.lastExchange,
	}
	if h.first != nil {
		headers["x-first-death-queue"] = h.first.Queue
		headers["x-first-death-reason"] = string(h.first.Reason)
		headers["x-first-death-exchange"] = h.first.Exchange
	}
	return headers
}
