package management

import (
	"errors"
	"iter"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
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
	originals := explain.Republished(r.e.Events(), r.query.Get("message"))
	for _, story := range explain.Stories(r.e.Events(), r.query.Get("message")) {
		number := story[0].Msg.Number
		list = append(list, fields{
			"events": describeEvents(slices.Values(story)), "lines": describeLines(story),
			"message": number, "copy_of": originals[number], "partial": story[0].Kind != engine.Published,
		})
	}
	return list, nil
}

// describeLines tells a story with its repeats folded.
func describeLines(story []engine.Event) (list []fields) {
	texts := make([]string, len(story))
	for i := range story {
		texts[i] = explain.Event(&story[i])
	}
	for _, line := range explain.Fold(texts, func(i int) engine.Time { return story[i].At }) {
		at := story[line.Event].At
		list = append(list, fields{"at": at.String(), "at_ms": at.Milliseconds(), "text": line.Text, "times": line.Times})
	}
	return list
}
