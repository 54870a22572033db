package camera

import (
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

func (c *Camera) inspectWaiting(v *engine.VHost, n *node) scene.State {
	first, total := v.Waiting(strings.TrimPrefix(n.name, waitingPrefix))
	var chips []scene.Chip
	for _, w := range first {
		chips = append(chips, scene.Chip{Message: c.message(w.Msg), Due: c.deadline(w.Due)})
	}
	if c.film == nil { // the terminal draws it as a queue
		return scene.State{Count: total, Head: chips}
	}
	return scene.State{Count: total, Tail: chips}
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
