package sim

import (
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// A Story is what happened to one published message: where it was routed, each
// queue that it entered, each delivery, and how each copy ended.
type Story struct {
	// Events are oldest first, and never none.
	Events []Event
	// Partial says that the trace has dropped the beginning.
	Partial bool
	// CopyOf is the [Event].Message of the delivery that this message seems to be a consumer's copy of, or 0:
	// one with the same id and body that was unsettled when this was published. Its story is among the earlier ones.
	CopyOf uint64
}

// String returns a heading, and then an event a line. What repeats itself is written once, with a count.
func (s Story) String() string {
	told := explain.Story{Partial: s.Partial}
	for i, e := range s.Events {
		if i == 0 {
			told.Label, told.Origin = strings.TrimSpace(e.label), explain.Publish(e.Message)
		}
		told.Texts, told.Times = append(told.Texts, e.Text), append(told.Times, e.At)
	}
	if s.CopyOf != 0 {
		told.CopyOf = explain.Publish(s.CopyOf)
	}
	return told.String()
}

// Stories returns the story of each message whose message id or whole body is
// the given text. A copy that a consumer published again has a story of its own; see [Story].CopyOf.
// They reach back as far as the trace does, and on a broker of package simtest to the test's start.
func (b *Broker) Stories(idOrBody string) (stories []Story) {
	b.host.LockDrained()
	defer b.host.Unlock()
	bodies := bodies{}
	for _, m := range host.ViewOf(b).Stories().Named(idOrBody) {
		s := Story{Partial: m.Partial}
		if m.CopyOf != nil {
			s.CopyOf = m.CopyOf.Msg.Number
		}
		for _, step := range m.Steps {
			if step.Dropped == nil {
				s.Events = append(s.Events, bodies.event(step.Event))
			}
		}
		stories = append(stories, s)
	}
	return stories
}
