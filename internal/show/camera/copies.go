package camera

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// A visit is the time that one copy of a message spends in one queue, or in a delayed-message exchange.
type visit struct {
	from *visit // nil for the publish
	// queue is "" in an exchange, and name is that of either.
	queue, name string
	msg         *message.Message
	// onward counts the visits that came from this one.
	onward int
	left   bool
	// deaths caches [deathsOutside] for msg.
	deaths *string
	// copy is its index in [scene.Story].Copies.
	copy int
}

// visits is the tree of one message's visits.
type visits struct {
	all []*visit // the publish is first, and each comes after the one that it is from
	// sender is the one that was last routed from. The arrivals of one routing come before the next.
	sender  *visit
	onward  map[visitAfter]*visit
	holding map[visitOf]*visit
	// in has each queue's visits, but for those that had left when another began.
	in map[string][]*visit
}

type visitAfter struct {
	from *visit
	name string
}

type visitOf struct {
	queue string
	msg   *message.Message
}

func newVisits() *visits {
	publish := &visit{}
	return &visits{
		all: []*visit{publish}, sender: publish,
		onward: map[visitAfter]*visit{}, holding: map[visitOf]*visit{}, in: map[string][]*visit{},
	}
}

// add returns the visit that the message's next event belongs to.
func (vs *visits) add(ev *engine.Event) *visit {
	switch ev.Kind {
	case engine.Published:
		return vs.all[0]
	case engine.Enqueued, engine.Refused, engine.CycleDropped, engine.Postponed:
		return vs.begin(vs.sender, ev)
	}
	v := vs.holding[visitOf{ev.Place.Name, ev.Msg}]
	if v == nil {
		v = vs.sourceOf(ev)
	}
	if ev.Fate == engine.Routed {
		vs.sender, v.left = v, true
	}
	return v
}

func (vs *visits) begin(from *visit, ev *engine.Event) *visit {
	queue, name := ev.Place.Name, ev.Place.Name
	if ev.Kind == engine.Postponed || ev.Kind == engine.Released {
		name = ev.Detail.Via.Name
	}
	v := vs.onward[visitAfter{from, name}] // a dead letter may be offered to one queue many times
	if v == nil {
		v = &visit{from: from, queue: queue, name: name}
		from.onward++
		vs.all, vs.onward[visitAfter{from, name}] = append(vs.all, v), v
		vs.in[queue] = append(slices.DeleteFunc(vs.in[queue], func(old *visit) bool { return old.left }), v)
	}
	v.msg, vs.holding[visitOf{queue, ev.Msg}] = ev.Msg, v
	return v
}

// sourceOf finds the visit that a dead letter was made from. Copies that meet in a queue have died in different ones on their way.
func (vs *visits) sourceOf(ev *engine.Event) *visit {
	here := vs.in[ev.Place.Name]
	if len(here) == 0 { // the trace has let its beginning go
		return vs.begin(vs.all[0], ev)
	}
	if len(here) > 1 {
		deaths := deathsOutside(ev.Place.Name, ev.Msg)
		for _, v := range here {
			if v.deaths == nil {
				own := deathsOutside(v.queue, v.msg)
				v.deaths = &own
			}
			if *v.deaths == deaths {
				return v
			}
		}
	}
	return here[0]
}

func deathsOutside(queue string, m *message.Message) string {
	if !m.Dead() {
		return ""
	}
	var text []byte
	deaths, _ := dlx.Deaths(m.Path.Deaths.Headers()) // the broker's own history is well-formed
	for _, d := range deaths {
		if d.Queue != queue {
			text = fmt.Appendf(text, "%q %s %d ", d.Queue, d.Reason, d.Count)
		}
	}
	return string(text)
}

// copies numbers the visits by their copy, and returns those. Where the publish
// is not known, neither is how many queues it reached, so each one seen has a copy.
func (vs *visits) copies(partial bool) []scene.Copy {
	copies := []scene.Copy{{}}
	for _, v := range vs.all[1:] {
		v.copy = v.from.copy
		if v.from.onward > 1 || partial && v.from.from == nil {
			v.copy, copies = len(copies), append(copies, scene.Copy{Queue: scene.Text(v.name, scene.LongestText), From: v.from.copy})
		}
	}
	return copies
}

// tellCopies tells again each story whose message reached several queues, with lines of its own for each copy.
// A story that there is no room for is left out, since a mixed one would show one copy with another's headers.
func (c *Camera) tellCopies(p past) {
	f := c.film
	numbers := slices.Sorted(maps.Keys(c.run.Stories))
	f.extraBytes = 0
	for _, drawn := range []bool{true, false} {
		for _, number := range numbers {
			if f.drawn[number] == drawn && !c.tellCopiesOf(number, p) {
				delete(c.run.Stories, number)
				c.run.Untold++
			}
		}
	}
	f.past = past{}
}

// tellCopiesOf reports whether there was room.
func (c *Camera) tellCopiesOf(number uint64, p past) bool {
	vs, own, mixed := newVisits(), p.of[number], c.run.Stories[number]
	visited := make([]*visit, len(own))
	for i, index := range own {
		visited[i] = vs.add(&p.events[index])
	}
	story := &scene.Story{Partial: mixed.Partial, CopyOf: mixed.CopyOf, Copies: vs.copies(mixed.Partial)}
	if len(story.Copies) == 1 {
		return true
	}
	events := make([][]int, len(story.Copies))
	for i, v := range visited {
		events[v.copy] = append(events[v.copy], own[i])
	}
	return c.extra(func() {
		for i := range story.Copies {
			if events[i] == nil {
				continue
			}
			c.film.past = past{events: p.events, frames: p.frames, of: map[uint64][]int{number: events[i]}}
			c.tell(number, 0)
			for _, chapter := range c.run.Stories[number].Chapters {
				chapter.Copy = i
				story.Chapters = append(story.Chapters, chapter)
			}
		}
		slices.SortStableFunc(story.Chapters, func(a, b scene.Chapter) int { return cmp.Or(a.Frame-b.Frame, cmp.Compare(a.Time, b.Time)) })
		c.addVersions(story.Copies, vs)
		c.run.Stories[number] = story
		c.spend(story)
	})
}

// addVersions gives each copy the version that it last entered each of its queues as.
func (c *Camera) addVersions(copies []scene.Copy, vs *visits) {
	type copyIn struct {
		copy  int
		queue string
	}
	added := map[copyIn]bool{}
	for _, v := range slices.Backward(vs.all[1:]) {
		if !added[copyIn{v.copy, v.queue}] {
			added[copyIn{v.copy, v.queue}] = true
			copies[v.copy].Visits = append(copies[v.copy].Visits, scene.Visit{Queue: scene.Text(v.queue, scene.LongestText), Message: c.message(v.msg)})
		}
	}
}
