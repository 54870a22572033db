package camera

import (
	"iter"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

const waitingPrefix = "delayed in "

// waitingTray has the messages that a delayed-message exchange holds. It is drawn
// with the publisher's trays, as they outlive the exchange.
func (c *Camera) waitingTray(exchange string) *node {
	return c.tray(c.all[0], scene.Held, waitingPrefix+exchange)
}

// waiting lists the first messages of a waiting tray, and says how many it has.
func (c *Camera) waiting(v *engine.VHost, n *node, most int) (first iter.Seq[scene.Chip], total int) {
	messages, total := v.Waiting(strings.TrimPrefix(n.name, waitingPrefix), most)
	return func(yield func(scene.Chip) bool) {
		for _, w := range messages {
			if !yield(scene.Chip{Message: c.message(w.Msg), Due: c.deadline(w.Due)}) {
				return
			}
		}
	}, total
}

// followDelay returns the way into or out of a delayed-message exchange's tray.
func (c *Camera) followDelay(ev *engine.Event) []*node {
	x, tray := c.exchange(ev.Detail.Via.Name), c.waitingTray(ev.Detail.Via.Name)
	switch {
	case ev.Kind == engine.Postponed:
		return slices.Compact(slices.Concat(c.film.sent, c.toExchange(ev, x.name), []*node{x, tray}))
	case ev.Lost:
		return []*node{tray, x, c.end(c.all[0], ev, scene.Lost, "")}
	}
	c.film.sent = []*node{tray, x}
	return nil
}
