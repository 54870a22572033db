package camera

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// The limits of a still.
const (
	stillQueues  = 200
	stillLosses  = 20
	stillStories = 20
)

// Still returns one frame of a virtual host as it stands, with its latest losses
// as the events, and the stories of the first messages that are wanted. It reads
// the past from the trace and keeps nothing. The caller holds the broker's lock.
func Still(e *engine.Engine, v *engine.VHost, wanted func(*message.Message) bool) *scene.Run {
	c := &Camera{
		vhost: v.Name, engine: e, line: -1, film: newFilm(func(error) {}, false),
		stopped: true, // no limit of a film applies
		nodes:   map[nodeKey]*node{}, messages: map[version]int{},
	}
	publisher, queues := c.node(nodeKey{kind: scene.Publisher, name: "publisher"}), v.Queues()
	if len(queues) > stillQueues {
		c.run.Notice = fmt.Sprintf("The first %d of %s queues are drawn. ", stillQueues, scene.Count(len(queues)))
	}
	for _, q := range queues[:min(len(queues), stillQueues)] {
		c.queue(q.Name)
	}
	events, whole := v.Events()
	if !whole {
		c.run.Notice += "The trace has let older events go, so their losses and stories are not here."
	}
	var losses []engine.Event
	for ev := range events {
		if ev.Msg == nil {
			continue
		}
		if stories := c.film.stories; stories[ev.Msg.Number] != nil || len(stories) < stillStories && wanted(ev.Msg) {
			c.film.remember(&ev, 0)
			c.message(ev.Msg)
		}
		if !ev.Lost {
			continue
		}
		losses = append(losses[max(len(losses)-stillLosses+1, 0):], ev)
		if ev.Place.Name == "" {
			c.end(publisher, &ev, scene.Lost, "")
		} else if q := c.nodes[nodeKey{kind: scene.Queue, name: ev.Place.Name}]; q != nil {
			c.end(q, &ev, scene.Lost, "")
		}
	}
	c.shoot()
	for _, ev := range losses {
		loss := scene.Event{Time: c.since(ev.At), Text: sentence(&ev), Tone: scene.Loss, Message: c.message(ev.Msg)}
		c.run.Frames[0].Events = append(c.run.Frames[0].Events, loss)
	}
	c.tellStories()
	return &c.run
}
