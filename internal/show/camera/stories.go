package camera

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// longestStory is in lines, once repeats are folded.
const longestStory = 100

// A past is the events of all messages, in order.
type past struct {
	events []engine.Event
	frames []int            // of each event
	of     map[uint64][]int // indexes, by message number
}

func (p *past) remember(ev *engine.Event, frame int) {
	p.of[ev.Msg.Number] = append(p.of[ev.Msg.Number], len(p.events))
	p.events, p.frames = append(p.events, *ev), append(p.frames, frame)
}

// originals maps the number of each message that seems to be a consumer's copy to that of its original.
func (p *past) originals() map[uint64]uint64 {
	originals := map[uint64]uint64{}
	for _, m := range ledger.Of(slices.Values(p.events)).Messages() {
		if m.CopyOf != nil {
			originals[m.Msg.Number] = m.CopyOf.Msg.Number
		}
	}
	return originals
}

// tellAll ends a film with the story of each message that is drawn, and then
// with the other messages and their stories, as far as there is room.
func (c *Camera) tellAll() {
	f := c.film
	numbers := slices.Sorted(maps.Keys(f.past.of))
	originals := f.past.originals()
	for _, number := range numbers {
		if f.drawn[number] {
			c.tell(number, originals[number])
		}
	}
	f.extraBytes = 0 // the lists have had their share
	for _, number := range numbers {
		if !f.drawn[number] && !c.extra(func() { c.tell(number, originals[number]); c.spend(c.run.Stories[number]) }) {
			c.run.Untold++
		}
	}
	f.past = past{}
}

// tell adds a message's story to the run, if it has events.
func (c *Camera) tell(number, copyOf uint64) {
	p := &c.film.past
	own := p.of[number]
	if own == nil {
		return
	}
	texts, versions := make([]string, len(own)), make([]*engine.Delivery, len(own))
	delivered := map[*engine.Place]*engine.Delivery{}
	for i, index := range own {
		ev := &p.events[index]
		texts[i], versions[i] = explain.Event(ev), ev.Delivery()
		switch ev.Kind {
		case engine.Delivered:
			delivered[ev.Place] = versions[i]
		case engine.Acked:
			versions[i] = cmp.Or(delivered[ev.Place], versions[i])
		}
	}
	lines := explain.Fold(texts, func(i int) time.Duration {
		return (p.events[own[i]].At - c.start).Truncate(time.Millisecond)
	})
	if len(lines) > longestStory {
		last := len(own) - 1
		text := fmt.Sprintf("… %s events later: %s", scene.Count(last-lines[longestStory-2].Event), texts[last])
		lines = append(lines[:longestStory-1], explain.Line{Event: last, Text: text})
	}
	story := &scene.Story{CopyOf: copyOf, Partial: p.events[own[0]].Kind != engine.Published}
	for _, line := range lines {
		index := own[line.Event]
		chapter := scene.Chapter{
			Frame: p.frames[index], Time: c.since(p.events[index].At), Text: scene.Text(line.Text, scene.LongestText),
			Tone: toneOf(&p.events[index]), Message: c.delivery(versions[line.Event]),
		}
		if line.Times > 0 {
			chapter.Tone = scene.Notable
		}
		story.Chapters = append(story.Chapters, chapter)
	}
	c.run.Stories[number] = story
}
