package management

import (
	"errors"
	"iter"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
)

// longestBody is how much of a body an event shows.
const longestBody = 1000

func describeEvents(events iter.Seq[engine.Event]) []fields {
	list := []fields{}
	for ev := range events {
		f := fields{
			"at": ev.At.String(), "at_ms": ev.At.Milliseconds(), "kind": ev.Kind.Name(),
			"vhost": ev.Place.VHost, "queue": ev.Place.Name, "lost": ev.Lost, "text": explain.Event(&ev),
		}
		if m := ev.Msg; m != nil {
			f["message"], f["message_id"], f["exchange"], f["routing_key"] = m.Number, m.ID(), m.Exchange, m.Key
			f["body"] = string(m.Body[:min(len(m.Body), longestBody)])
		}
		list = append(list, f)
	}
	return list
}

func listEvents(r *request) (any, error) {
	return fields{"events": describeEvents(r.e.Events()), "dropped": r.e.DroppedEvents()}, nil
}

func listLosses(r *request) (any, error) {
	first, total := r.e.Losses()
	return fields{"events": describeEvents(slices.Values(first)), "total": total}, nil
}

func listStories(r *request) (any, error) {
	if !r.query.Has("message") {
		return nil, errors.New("name a message by its id or its whole body, as in /sim/stories?message=order-1")
	}
	var list []fields
	for _, m := range ledger.Of(r.e.Events()).Named(r.query.Get("message")) {
		list = append(list, describeStory(m))
	}
	return list, nil
}

func describeStory(m *ledger.Message) fields {
	var events []engine.Event
	for _, step := range m.Steps {
		events = append(events, step.Event)
	}
	var lines []fields
	for _, line := range explain.Tell(m).Lines() {
		at := events[line.Event].At
		lines = append(lines, fields{"at": at.String(), "at_ms": at.Milliseconds(), "text": line.Text, "times": line.Times})
	}
	var original uint64
	if m.CopyOf != nil {
		original = m.CopyOf.Msg.Number
	}
	return fields{"events": describeEvents(slices.Values(events)), "lines": lines, "message": m.Msg.Number, "copy_of": original, "partial": m.Partial}
}
