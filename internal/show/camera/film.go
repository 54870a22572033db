package camera

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explain"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

const longestStory = 100

// A film is what a camera keeps for a page, beyond what a glance needs.
type film struct {
	overrun       func(error)
	events, bytes int

	// unscripted says that the camera makes up script, a line for each operation.
	unscripted bool
	script     []scene.Line
	// marks are those that are yet to be made.
	marks []func() string
	// sparse says that only the queues and exchanges that events name are drawn.
	sparse bool
	// rewired says that the exchanges must be inspected again.
	rewired bool

	// sent is how far the message being routed has come.
	sent   []*node
	routes map[*message.Message]engine.Route
	// prior has the queues and exchanges that were there at the start.
	prior   map[nodeKey]bool
	holders map[copyKey]*node
	stories map[uint64]*story
}

// A story has a message's first events and its latest one.
type story struct {
	events  []engine.Event
	frames  []int
	skipped int
}

func newFilm(overrun func(error), unscripted bool) *film {
	return &film{
		rewired: true, overrun: overrun, unscripted: unscripted, script: []scene.Line{},
		holders: map[copyKey]*node{}, stories: map[uint64]*story{}, routes: map[*message.Message]engine.Route{}, prior: map[nodeKey]bool{},
	}
}

func (f *film) notePrior(v *engine.VHost) {
	for _, x := range v.Exchanges() {
		f.prior[nodeKey{kind: scene.Exchange, name: x.Name}] = true
	}
	for _, q := range v.Queues() {
		f.prior[nodeKey{kind: scene.Queue, name: q.Name}] = true
	}
}

// admit counts an operation as at least one event, since it may be a deadline
// that changes nothing. It stops the camera if that passes a limit.
func (c *Camera) admit(events int) bool {
	f := c.film
	if f.events += max(events, 1); f.events > MaxEvents {
		c.giveUp(scene.Count(MaxEvents) + " events")
	} else if len(f.script) >= MaxSteps && events > 0 {
		c.giveUp(scene.Count(MaxSteps) + " steps")
	}
	return !c.stopped
}

// spend counts something that goes into the page.
func (c *Camera) spend(part any) {
	text, _ := json.Marshal(part) // the types of package scene always marshal
	if c.film.bytes += len(text); c.film.bytes > MaxBytes {
		c.giveUp(fmt.Sprintf("%d MiB of frames", MaxBytes>>20))
	} else if len(c.run.Nodes) > MaxNodes {
		c.giveUp(scene.Count(MaxNodes) + " queues, exchanges and consumers")
	}
}

// TooMuch is the error for a run that does not fit in a page; limit has a number and its unit.
func TooMuch(limit string) error { return fmt.Errorf("a page holds at most %s", limit) }

func (c *Camera) giveUp(limit string) {
	if c.stopped {
		return
	}
	c.stopped = true
	c.run.Notice = fmt.Sprintf("This page ends early, at %s: %v.", scene.Duration(c.since(c.engine.Now())), TooMuch(limit))
	c.film.overrun(TooMuch(limit))
}

// Mark has a camera from [Follow] add a step of its own once what returns a
// text. It is called under the broker's lock, before each operation is shown.
func (c *Camera) Mark(what func() string) {
	c.host.Lock()
	defer c.host.Unlock()
	c.film.marks = append(c.film.marks, what)
}

func (c *Camera) makeMarks() {
	f := c.film
	f.marks = slices.DeleteFunc(f.marks, func(what func() string) bool {
		text := scene.Text(what(), scene.LongestText)
		if text != "" {
			c.line = len(f.script)
			f.script = append(f.script, scene.Line{Number: c.line + 1, Text: "the fault strikes"})
			c.run.Remarks = append(c.run.Remarks, scene.Remark{Line: c.line, Kind: scene.Fault, Text: text})
			c.shoot()
		}
		return text != ""
	})
}

// Show ends a recording from [Follow], and returns it.
func (c *Camera) Show(title string) scene.Show {
	script := c.Stop()
	return scene.Show{Title: scene.Text(title, scene.LongestText), Script: script, Runs: []scene.Run{c.run}}
}

// improvise makes a step of the operation that has just ended, named by its first event.
func (c *Camera) improvise() {
	f := c.film
	c.line = len(f.script)
	f.script = append(f.script, scene.Line{Number: c.line + 1, Text: c.pending.events[0].Text})
	c.shoot()
}

func (f *film) remember(ev *engine.Event, frame int) {
	s := f.stories[ev.Msg.Number]
	if s == nil {
		s = &story{}
		f.stories[ev.Msg.Number] = s
	}
	if len(s.events) == longestStory {
		s.events, s.frames = s.events[:longestStory-1], s.frames[:longestStory-1]
		s.skipped++
	}
	s.events, s.frames = append(s.events, *ev), append(s.frames, frame)
}

// tellStories writes the story of each message that a frame shows.
func (c *Camera) tellStories() {
	c.run.Stories = map[uint64][]scene.Chapter{}
	for _, m := range c.run.Messages {
		s := c.film.stories[m.Number]
		if s == nil || c.run.Stories[m.Number] != nil {
			continue
		}
		var chapters []scene.Chapter
		for i := range s.events {
			ev := &s.events[i]
			chapter := scene.Chapter{Frame: s.frames[i], Time: c.since(ev.At), Text: scene.Text(explain.Event(ev), scene.LongestText), Tone: toneOf(ev)}
			if chapter.Message = c.delivery(deliveryOf(ev)); ev.Kind == engine.Acked && i > 0 && s.events[i-1].Msg == ev.Msg {
				chapter.Message = chapters[i-1].Message // as it was delivered
			}
			if s.skipped > 0 && i == longestStory-1 {
				chapter.Text = fmt.Sprintf("… %s events later: %s", scene.Count(s.skipped), chapter.Text)
			}
			chapters = append(chapters, chapter)
		}
		c.run.Stories[m.Number] = chapters
	}
	c.film.stories = nil
}
