package camera

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// The limits of a still.
const (
	stillQueues = 200
	stillListed = 2000
)

// A Focus is what a still is to have beyond its drawing. The zero value asks for nothing.
type Focus struct {
	// Message is the number of one whose story is wanted.
	Message uint64
	// Search is a part of the id or body of the messages to find, or of the name of the queues.
	Search string
	// Node and its Owner, as [scene.Node] names them, is to be drawn, and to list so many of the messages that are not.
	Node, Owner string
	Listed      int
}

// names reports whether the focus is on a queue, or on one of its trays.
func (f Focus) names(q *engine.Queue) bool {
	if f.Node == "" {
		return false
	}
	name := scene.Text(q.Name, scene.LongestText)
	return name == f.Node || name == f.Owner
}

// Still returns one frame of a virtual host as it stands, with its latest losses as the
// events. It reads the past from the trace and keeps nothing. The caller holds the broker's lock.
func Still(e *engine.Engine, v *engine.VHost, focus Focus) *scene.Run {
	c := &Camera{
		vhost: v.Name, engine: e, line: -1, film: newFilm(func(error) {}, false),
		stopped: true, // no limit of a film applies
		nodes:   map[nodeKey]*node{}, messages: map[version]int{}, run: newRun(""),
	}
	c.film.mostListed = 0
	c.node(nodeKey{kind: scene.Publisher, name: "publisher"})
	queues := v.Queues()
	if len(queues) > stillQueues {
		c.run.Notice = fmt.Sprintf("The first %d of %s queues are drawn. The search finds the others by name. ", stillQueues, scene.Count(len(queues)))
	}
	for i, q := range queues {
		if i < stillQueues || focus.names(q) {
			c.queue(q.Name)
		}
		if focus.Search != "" && len(c.run.FoundQueues) < mostFound && strings.Contains(q.Name, focus.Search) {
			c.run.FoundQueues = append(c.run.FoundQueues, scene.Text(q.Name, scene.LongestText))
		}
	}
	for _, x := range v.Exchanges() {
		if _, total := v.Waiting(x.Name, 0); total > 0 {
			c.waitingTray(x.Name)
		}
	}
	c.replay(v)
	c.shoot()
	frame := &c.run.Frames[0]
	for _, ev := range v.LatestLosses() {
		frame.Events = append(frame.Events, scene.Event{
			Time: c.since(ev.At), Text: c.sentence(&ev), Tone: scene.Loss, Message: c.message(ev.Msg), Queue: scene.Text(ev.Place.Name, scene.LongestText),
		})
	}
	for i, s := range frame.States {
		if n := c.run.Nodes[s.Node]; n.Name == focus.Node && c.run.Nodes[n.Owner].Name == focus.Owner {
			c.listMiddle(&frame.States[i], min(focus.Listed, stillListed))
		}
	}
	numbers := []uint64{focus.Message}
	for _, m := range c.film.past.search(v, focus.Search) {
		numbers, c.run.Found = append(numbers, m.Number), append(c.run.Found, c.message(m))
	}
	var originals map[uint64]uint64
	if focus.Message != 0 || len(numbers) > 1 {
		originals = c.film.past.originals()
	}
	for _, number := range append(numbers, originals[focus.Message]) {
		c.tell(number, originals[number])
	}
	c.tellCopies(c.film.past)
	c.relabel()
	return &c.run
}

// replay takes in the events of messages that the broker has kept.
func (c *Camera) replay(v *engine.VHost) {
	events, whole := v.Events()
	consumers := c.consumersByTag(v)
	if !whole {
		c.run.Notice += "The trace has let older events go, so the trays and the stories do not reach back to the start."
		for _, ev := range lossesBefore(events, v) {
			c.redraw(v, &ev, consumers)
		}
	}
	for ev := range events {
		if ev.Msg != nil {
			c.redraw(v, &ev, consumers)
		}
	}
}

// lossesBefore returns those of the first and the latest losses that the trace has let go.
func lossesBefore(traced iter.Seq[engine.Event], v *engine.VHost) []engine.Event {
	first, total := v.Losses()
	latest, dropped := v.LatestLosses(), total
	for ev := range traced {
		if ev.Lost {
			dropped--
		}
	}
	first = first[:max(min(dropped, len(first)), 0)]
	skipped := total - len(latest) // the number of the first of the latest
	if from := max(len(first), skipped); from < dropped {
		return slices.Concat(first, latest[from-skipped:dropped-skipped])
	}
	return first
}

type consumerName struct{ queue, tag string }

// consumersByTag has nil for a tag that several share, as the trace knows a consumer by nothing else.
func (c *Camera) consumersByTag(v *engine.VHost) map[consumerName]*queue.Consumer {
	consumers := map[consumerName]*queue.Consumer{}
	for _, n := range c.queues {
		for _, consumer := range v.Queue(n.name).Consumers() {
			name := consumerName{n.name, consumer.Tag}
			if _, shared := consumers[name]; shared {
				consumers[name] = nil
			} else {
				consumers[name] = &consumer.Consumer
			}
		}
	}
	return consumers
}

// redraw follows a past event if what it happened to is still there, and otherwise only remembers it.
func (c *Camera) redraw(v *engine.VHost, ev *engine.Event, consumers map[consumerName]*queue.Consumer) {
	there := c.nodes[nodeKey{kind: scene.Queue, name: ev.Place.Name}] != nil
	switch {
	case ev.Kind == engine.Postponed || ev.Kind == engine.Released:
		there = v.Exchange(ev.Detail.Via.Name) != nil
	case ev.Kind == engine.Published:
		there = v.Exchange(ev.Msg.Exchange) != nil
	case there && ev.Kind == engine.Delivered && ev.Consumer != "":
		d := *ev.Delivery()
		d.Consumer = consumers[consumerName{ev.Place.Name, ev.Consumer}]
		ev.Detail, there = &engine.Detail{Delivery: &d}, d.Consumer != nil
	}
	if there {
		c.follow(ev)
		return
	}
	c.film.past.remember(ev, 0)
	if c.film.sent = nil; ev.Lost && ev.Place.Name == "" {
		c.end(c.all[0], ev, scene.Lost, "")
	}
}
