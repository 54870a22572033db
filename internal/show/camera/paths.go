package camera

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// A copyKey names one queue's copy of a message.
type copyKey struct {
	queue  *node
	number uint64
}

// follow keeps a film's trays and stories up with an event, and returns the
// nodes that its message moved through.
func (c *Camera) follow(ev *engine.Event) []*node {
	f := c.film
	if ev.Msg == nil {
		f.rewired = true
		return nil
	}
	f.remember(ev, len(c.run.Frames))
	switch ev.Kind {
	case engine.Published:
		return c.published(ev)
	case engine.Postponed, engine.Released:
		return c.followDelay(ev)
	}
	q := c.queue(ev.Place.Name)
	switch ev.Kind {
	case engine.Enqueued:
		return c.arrival(q)
	case engine.Refused, engine.CycleDropped:
		return append(c.arrival(q), c.end(q, ev, scene.Refused, "refused"))
	case engine.Delivered:
		tray := c.put(c.tray(q, scene.Consumer, ev.Consumer), ev.Msg)
		if !ev.AutoAck {
			f.holders[copyKey{q, ev.Msg.Number}] = tray
		}
		return []*node{q, tray}
	case engine.Acked:
		delete(f.holders, copyKey{q, ev.Msg.Number})
		return nil
	case engine.Due:
		return []*node{c.delayedTray(q), q}
	case engine.Purged:
		return []*node{q, c.end(q, ev, scene.Removed, "purged")}
	case engine.Trimmed:
		return []*node{q, c.end(q, ev, scene.Removed, "removed by retention")}
	}

	// The rest may concern a copy that a consumer has given back.
	path := []*node{q}
	if tray := f.holders[copyKey{q, ev.Msg.Number}]; tray != nil {
		delete(f.holders, copyKey{q, ev.Msg.Number})
		tray.takeBack(ev.Msg.Number)
		path = []*node{tray, q}
	}
	switch {
	case ev.Lost:
		return append(path, c.end(q, ev, scene.Lost, ""))
	case ev.Why == engine.Delayed:
		return append(path, c.delayedTray(q))
	case ev.Fate == engine.Held:
		return append(path, c.heldTray(q))
	case ev.Fate == engine.Routed:
		if f.sent = path; ev.Msg.Exchange != "" {
			f.sent = append(path, c.exchange(ev.Msg.Exchange))
		}
		return nil
	}
	return path
}

func (c *Camera) published(ev *engine.Event) []*node {
	publisher := c.all[0]
	switch ev.Fate { // these reached no exchange
	case engine.Invalid:
		return []*node{publisher, c.end(publisher, ev, scene.Refused, "refused")}
	case engine.Uncommitted:
		return []*node{publisher, c.end(publisher, ev, scene.Removed, "not committed")}
	}
	x := c.exchange(ev.Msg.Exchange)
	c.use(publisher, x)
	c.film.sent = []*node{publisher, x}
	switch ev.Fate {
	case engine.Routed:
		return nil
	case engine.Returned:
		return []*node{publisher, x, c.end(publisher, ev, scene.Refused, "returned")}
	}
	return []*node{publisher, x, c.end(publisher, ev, scene.Refused, "nacked")}
}

// end puts a message that goes no further in a tray: that for lost ones, or else the one named.
func (c *Camera) end(owner *node, ev *engine.Event, kind scene.Kind, name string) *node {
	if ev.Lost {
		kind, name = scene.Lost, "lost"
	}
	return c.put(c.tray(owner, kind, name), ev.Msg)
}

// arrival continues the path of the message being routed as far as a queue.
func (c *Camera) arrival(q *node) []*node {
	sent := c.film.sent
	if len(sent) == 0 {
		return []*node{q}
	}
	last := sent[len(sent)-1]
	if last.kind == scene.Exchange && last.name == "" {
		c.use(last, q)
	}
	return slices.Concat(sent, c.between(last, q), []*node{q})
}

// between returns the exchanges on the shortest drawn way from one to a queue.
// The engine does not say which way a message took, should there be several.
func (c *Camera) between(from, q *node) []*node {
	if from.kind != scene.Exchange || from.name == "" {
		return nil
	}
	ways, seen := [][]*node{{from}}, map[int]bool{from.id: true}
	for ; len(ways) > 0; ways = ways[1:] {
		way := ways[0]
		state := way[len(way)-1].state
		if state == nil {
			continue
		}
		for _, link := range state.Links {
			if link.To == q.id {
				return way[1:]
			}
			if next := c.all[link.To]; next.kind == scene.Exchange && !seen[link.To] {
				seen[link.To] = true
				ways = append(ways, append(slices.Clip(way), next))
			}
		}
	}
	return nil
}
