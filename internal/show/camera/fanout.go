package camera

import (
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

const mostNamed = 20 // queues of one fanout

// A fanout is the queues that one routing of a message reached.
type fanout struct {
	msg    *message.Message
	count  int
	queues []string
	shown  []int // indexes in the digest's events
}

// fanouts are those of one frame. All but the last have an event that is shown.
type fanouts []fanout

// add notes that a message has entered a queue, and the index of that event if it is shown.
func (all *fanouts) add(ev *engine.Event, shown bool, index int) {
	switch last := len(*all) - 1; {
	case last >= 0 && (*all)[last].msg == ev.Msg:
	case last >= 0 && (*all)[last].shown == nil:
		(*all)[last] = fanout{msg: ev.Msg, queues: (*all)[last].queues[:0]}
	default:
		*all = append(*all, fanout{msg: ev.Msg})
	}
	f := &(*all)[len(*all)-1]
	f.count++
	if f.count <= mostNamed {
		f.queues = append(f.queues, ev.Place.Name)
	}
	if shown {
		f.shown = append(f.shown, index)
	}
}

// sumUp gives each fanout one line, on the first of its events that still has a text.
func (all fanouts) sumUp(events []scene.Event, label func(*message.Message) string) {
	for _, f := range all {
		var first *scene.Event
		for _, i := range f.shown {
			e := &events[i]
			if f.count == 1 || e.Text == "" {
				continue
			}
			if first == nil {
				first = e
				e.Fanout = `"` + label(f.msg) + `" ` + f.String()
			}
			e.Summed = e.Tone == scene.Routine && e.More == first.More
		}
	}
}

func (f fanout) String() string {
	var names []string
	for _, name := range f.queues {
		names = append(names, scene.Prose(fmt.Sprintf("%q", name), scene.LongestText))
	}
	text := fmt.Sprintf("entered %s queues: %s", scene.Count(f.count), strings.Join(names, ", "))
	if more := f.count - len(names); more > 0 {
		text += " and " + scene.Count(more) + " more"
	}
	return text
}
