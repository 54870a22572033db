package camera

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

const (
	mostAlike  = 5  // events of one sort in a frame; of more, the first is shown and the rest counted
	mostEvents = 30 // of each tone in a frame
)

// A digest gathers the events of one frame, and condenses runs of like ones.
type digest struct {
	events []scene.Event
	sorts  map[sort]*alike
	tones  map[scene.Tone]int
	total  int
	// others counts the events that there was no room for, of which lost lost a copy.
	others, lost int
	lastOther    engine.Time
	fanouts      fanouts
}

// Events of one sort differ only in their message and their time.
type sort struct {
	kind  engine.EventKind
	fate  engine.Fate
	tone  scene.Tone
	why   engine.Why
	place *engine.Place
	cause *queue.Setting
	text  string
}

type alike struct {
	count int
	shown []int // indexes in events
	last  engine.Event
}

// add counts an event. If it is to be shown, it returns the place to describe it in.
func (d *digest) add(ev *engine.Event) *scene.Event {
	shown := d.place(ev)
	if ev.Kind == engine.Enqueued {
		d.fanouts.add(ev, shown != nil, len(d.events)-1)
	}
	return shown
}

func (d *digest) place(ev *engine.Event) *scene.Event {
	if d.total++; d.sorts == nil {
		d.sorts, d.tones = map[sort]*alike{}, map[scene.Tone]int{}
	}
	key := sort{ev.Kind, ev.Fate, toneOf(ev), ev.Why, ev.Place, ev.Cause, ev.Consumer}
	if ev.Msg == nil {
		key.text = explain.Event(ev)
	} else if ev.Fate == engine.Invalid {
		key.text = ev.Detail.Err.Error()
	} else if ev.Detail != nil && ev.Detail.Via != nil {
		key.text = ev.Detail.Via.Name
	} else if ev.Kind == engine.Enqueued {
		key.why = 0
	}
	like := d.sorts[key]
	switch {
	case like != nil && (len(like.shown) == mostAlike || d.tones[key.tone] == mostEvents):
		like.count++
		like.last = *ev
		return nil
	case d.tones[key.tone] == mostEvents:
		if key.tone != scene.Routine {
			d.others, d.lastOther = d.others+1, ev.At
		}
		if ev.Lost {
			d.lost++
		}
		return nil
	case like == nil:
		like = &alike{}
		d.sorts[key] = like
	}
	d.tones[key.tone]++
	like.count, like.shown = like.count+1, append(like.shown, len(d.events))
	d.events = append(d.events, scene.Event{})
	return &d.events[len(d.events)-1]
}

// take returns the events, and starts afresh.
func (d *digest) take(since func(engine.Time) int64, label func(*message.Message) string) []scene.Event {
	events := d.events
	for _, like := range d.sorts {
		if like.count == len(like.shown) {
			continue
		}
		for _, i := range like.shown[1:] {
			events[i] = scene.Event{}
		}
		e := &events[like.shown[0]]
		e.More = fmt.Sprintf("… and %s more like it", scene.Count(like.count-1))
		if like.last.Msg != nil {
			e.More += `, up to "` + label(like.last.Msg) + `"`
		}
		if at := since(like.last.At); at != e.Time {
			e.More += " at " + scene.Duration(at)
		}
	}
	d.fanouts.sumUp(events, label)
	events = slices.DeleteFunc(events, func(e scene.Event) bool { return e.Text == "" })
	if d.others > 0 {
		rest := scene.Event{Time: since(d.lastOther), Tone: scene.Notable, Text: fmt.Sprintf("… and %s other events", scene.Count(d.others))}
		if d.lost > 0 {
			rest.Tone, rest.Text = scene.Loss, fmt.Sprintf("%s, of which %s lost a message", rest.Text, scene.Count(d.lost))
		}
		events = append(events, rest)
	}
	clear(d.sorts)
	clear(d.tones)
	*d = digest{sorts: d.sorts, tones: d.tones}
	return events
}

func (c *Camera) sentence(ev *engine.Event) string {
	text := scene.Text(explain.Event(ev), scene.LongestText)
	if ev.Msg == nil {
		return text
	}
	return `"` + c.labels.of(ev.Msg) + `" ` + text
}

func toneOf(ev *engine.Event) scene.Tone {
	switch {
	case ev.Lost:
		return scene.Loss
	case ev.Fate > engine.Routed:
		return scene.Notable
	}
	switch ev.Kind {
	case engine.Died, engine.Retried, engine.CycleDropped, engine.Trimmed, engine.PolicyRefused, engine.Overdue:
		return scene.Notable
	case engine.Requeued, engine.Due, engine.Fault, engine.Postponed, engine.Released:
		return scene.Plain
	case engine.Enqueued:
		if ev.Deadline != clock.Never {
			return scene.Plain
		}
	case engine.QueueDeleted, engine.ExchangeDeleted, engine.Discarded, engine.Acked:
		if ev.Why != 0 { // nobody asked for it
			return scene.Notable
		}
	case engine.ChannelClosed, engine.ConsumerCancelled:
		if ev.Cause != nil || ev.Detail != nil && ev.Detail.Note != nil {
			return scene.Notable
		}
	}
	return scene.Routine
}
