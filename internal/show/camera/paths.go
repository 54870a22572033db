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
	f.past.remember(ev, len(c.run.Frames))
	switch ev.Kind {
	case engine.Published:
		return c.published(ev)
	case engine.Postponed, engine.Released:
		return c.followDelay(ev)
	}
	q := c.queue(ev.Place.Name)
	switch ev.Kind {
	case engine.Enqueued:
		return c.arrival(ev, q)
	case engine.Refused, engine.CycleDropped:
		return append(c.arrival(ev, q), c.end(q, ev, scene.Refused, "refused"))
	case engine.Delivered:
		d := ev.Delivery()
		tray := c.put(c.consumerTray(q, d.Consumer), d)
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
		return slices.Concat(c.film.sent, c.deadEnd(ev), []*node{c.end(publisher, ev, scene.Refused, "returned")})
	}
	return slices.Concat(c.film.sent, c.deadEnd(ev), []*node{c.end(publisher, ev, scene.Refused, "nacked")})
}

// end puts a message that goes no further in a tray: that for lost ones, or else the one named.
func (c *Camera) end(owner *node, ev *engine.Event, kind scene.Kind, name string) *node {
	if ev.Lost {
		kind, name = scene.Lost, "lost"
	}
	return c.put(c.tray(owner, kind, name), bare(ev.Msg))
}

// arrival continues the path of the message being routed as far as a queue.
func (c *Camera) arrival(ev *engine.Event, q *node) []*node {
	sent := c.film.sent
	if len(sent) == 0 {
		return []*node{q}
	}
	last := sent[len(sent)-1]
	if last.kind == scene.Exchange && last.name == "" {
		c.use(last, q)
	}
	return slices.Concat(sent, c.onward(c.film.routes[ev.Msg].ToQueue(q.name)), []*node{q})
}

// onward returns the exchanges of a way but the first, where the message already is.
func (c *Camera) onward(way []string) (nodes []*node) {
	for _, name := range way[min(1, len(way)):] {
		nodes = append(nodes, c.exchange(name))
	}
	return nodes
}

// toExchange continues the path of the message being routed as far as an exchange.
func (c *Camera) toExchange(ev *engine.Event, name string) []*node {
	return c.onward(append(c.film.routes[ev.Msg].ToExchange(name), name))
}

// deadEnd continues the path of a message that reached no queue to where its routing ended.
func (c *Camera) deadEnd(ev *engine.Event) []*node {
	if ev.Detail == nil || !ev.Detail.DeadEnd.Onward || ev.Fate == engine.Faulted {
		return nil
	}
	return c.toExchange(ev, ev.Detail.DeadEnd.Exchange)
}
