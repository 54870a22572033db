// Package xdeath writes the history of a dead-lettered message, and finds cycles in it. Package dlx reads it.
package xdeath

import (
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// A History is the broker's record of a message's deaths. It is immutable, and
// the zero value has none.
type History struct {
	latest *link
	first  *dlx.Death
	// lastExchange is kept apart because a repeated entry keeps its first exchange.
	lastExchange string
	// A death is added without a search for an earlier one like it. fresh counts such
	// links, which are merged once they outnumber the merged ones behind them.
	fresh, merged int32
	// resumed says that the first death came before this record began.
	resumed bool
}

// Resume returns the history that goes on from the entries of an x-death header, as RabbitMQ 3.13
// does when a message is published with one. It leaves out entries that are not whole.
// Its Headers never have x-first-death-*, which such a message brings along itself.
func Resume(entries []any) History {
	var deaths []dlx.Death
	for _, entry := range entries {
		t, _ := field.AsTable(entry)
		read, err := dlx.Deaths(field.Table{"x-death": []any{entry}})
		if err == nil && t["exchange"] != nil && t["routing-keys"] != nil && t["time"] != nil {
			deaths = append(deaths, read...)
		}
	}
	h := History{resumed: true}
	h.restart(deaths)
	if len(deaths) > 0 {
		h.lastExchange = deaths[0].Exchange
	}
	return h
}

// A link shares the older entries with the histories that it grew from.
type link struct {
	dlx.Death
	older *link
	// key is room for the usual single routing key, which saves an allocation.
	key [1]string
}

// Add returns the history with one more death; d.Count is not read. If the
// message has died in that queue for that reason before, the old entry moves to
// the front and only its count changes.
func (h History) Add(d dlx.Death) History {
	head := &link{older: h.latest, Death: dlx.Death{
		Queue: d.Queue, Reason: d.Reason, Count: 1, Exchange: d.Exchange,
		Time: time.Unix(d.Time.Unix(), 0).UTC(), OriginalExpiration: d.OriginalExpiration,
	}}
	head.RoutingKeys = append(head.key[:0], d.RoutingKeys...)
	if h.first == nil && !h.resumed {
		h.first = &head.Death
	}
	h.latest, h.lastExchange = head, d.Exchange
	h.fresh++
	if h.fresh > h.merged+8 {
		h.restart(h.deaths())
	}
	return h
}

// restart has the history go on from those entries.
func (h *History) restart(deaths []dlx.Death) {
	links := make([]link, len(deaths))
	h.latest, h.fresh, h.merged = nil, 0, int32(len(deaths))
	for i := range slices.Backward(links) {
		links[i] = link{Death: deaths[i], older: h.latest}
		links[i].RoutingKeys = append(links[i].key[:0], deaths[i].RoutingKeys...) // or they would keep the old links alive
		h.latest = &links[i]
	}
}

// deaths returns the entries of x-death, the latest first.
func (h History) deaths() []dlx.Death {
	type kind struct {
		queue  string
		reason dlx.Reason
	}
	deaths, places := make([]dlx.Death, 0, h.fresh+h.merged), map[kind]int{}
	for l, n := h.latest, int32(0); l != nil; l, n = l.older, n+1 {
		k := kind{l.Queue, l.Reason}
		i, repeated := places[k]
		if repeated {
			count := deaths[i].Count + l.Count
			deaths[i], deaths[i].Count = l.Death, count
		} else {
			i, deaths = len(deaths), append(deaths, l.Death)
		}
		if n < h.fresh {
			places[k] = i
		} else if repeated { // a publisher may have claimed it twice
			delete(places, k)
		}
	}
	return deaths
}

// Cycles reports whether entering the queue would close a loop in which no
// consumer rejected the message. RabbitMQ drops such a copy.
func (h History) Cycles(queue string) bool {
	for l := h.latest; l != nil && l.Reason != dlx.Rejected; l = l.older {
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
	for _, d := range h.deaths() {
		entries = append(entries, table(&d))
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

func table(d *dlx.Death) field.Table {
	keys := make([]any, len(d.RoutingKeys))
	for i, key := range d.RoutingKeys {
		keys[i] = key
	}
	t := field.Table{
		"queue": d.Queue, "reason": string(d.Reason), "count": d.Count,
		"exchange": d.Exchange, "routing-keys": keys, "time": d.Time,
	}
	if d.OriginalExpiration != "" {
		t["original-expiration"] = d.OriginalExpiration
	}
	return t
}
