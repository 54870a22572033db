package sim

import (
	"fmt"
	"strings"
)

// A Story is what happened to one published message: where it was routed, each
// queue that it entered, each delivery, and how each copy ended.
type Story struct {
	// Events are oldest first, and never none.
	Events []Event
	// Partial says that the trace has dropped the beginning.
	Partial bool
}

// String returns a heading, and then an event a line.
func (s Story) String() string {
	var out strings.Builder
	for i, e := range s.Events {
		if i == 0 {
			fmt.Fprintf(&out, "message %s(publish %d):\n", e.label, e.Message)
			if s.Partial {
				out.WriteString("  (earlier events dropped)\n")
			}
		}
		fmt.Fprintf(&out, "  %v  %s\n", e.At, e.Text)
	}
	return out.String()
}

// Stories returns the story of each message whose message id or whole body is
// the given text. A copy that a consumer published again has a story of its own.
// They reach back as far as the trace does.
func (b *Broker) Stories(idOrBody string) []Story {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	var stories []Story
	index, bodies := map[uint64]int{}, bodies{}
	for from := range e.Events() {
		m := from.Msg
		if m == nil || string(m.Body) != idOrBody && (m.ID() != idOrBody || idOrBody == "") {
			continue
		}
		event := bodies.event(from)
		i, begun := index[m.Number]
		if !begun {
			i, index[m.Number] = len(stories), len(stories)
			stories = append(stories, Story{Partial: event.Kind != EventPublished})
		}
		stories[i].Events = append(stories[i].Events, event)
	}
	return stories
}

// Losses returns the first hundred events that lost a copy of a message (see
// [Event].Lost), and how many there have been in all. It does not depend on how
// much of the trace is kept.
func (b *Broker) Losses() (first []Event, total int) {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	losses, total := e.Losses()
	bodies := bodies{}
	for _, event := range losses {
		first = append(first, bodies.event(event))
	}
	return first, total
}
