package fault

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// How much a report shows.
const (
	shownPoints  = 12
	shownStories = 4
	shownEvents  = 12 // of each story
)

// Report says what the faults of a recorded run did, what the clients did after
// them, and what became of the messages concerned. It does not wait for clients.
func (in *Injector) Report(faults []*Armed) string {
	var out strings.Builder
	in.host.Frozen(func(e *engine.Engine) {
		var struck []*Armed
		for _, a := range faults {
			if a.What == "" {
				fmt.Fprintf(&out, "The fault %s never struck, so the test is not repeatable.\n", a.Name())
			} else {
				struck = append(struck, a)
				fmt.Fprintf(&out, "At %v, %s.\n", a.Point.At.Truncate(time.Microsecond), a.What)
			}
		}
		if len(struck) > 0 {
			out.WriteString(aftermath(in.points[struck[0].Index:]) + stories(e, struck))
		}
	})
	return out.String()
}

// reported reports whether a report shows the frame.
func reported(frame string) bool {
	return carriesMessages(frame) && frame != confirm || frame == consume || frame == "connection.open-ok"
}

func aftermath(points []*Point) string {
	var lines []string
	for _, p := range points {
		what := p.String()
		switch {
		case p.Frame == "connection.open-ok":
			what = "connected"
		case p.Frame == refusedDial:
			what = "dialled, and was refused"
		case p.Frame == consume:
			what = "consumed from " + strings.TrimPrefix(p.Target, "of ")
		case !reported(p.Frame):
			continue
		}
		lines = append(lines, fmt.Sprintf("  %v  %s\n", p.At.Truncate(time.Microsecond), what))
	}
	if len(lines) > shownPoints {
		lines = append(lines[:shownPoints], "  and so on\n")
	}
	if len(lines) == 0 {
		return "After that, no client connected, consumed, published or settled anything.\n"
	}
	return "After that:\n" + strings.Join(lines, "")
}

// stories tells of the messages that were struck, with their copies, and then of
// those that were lost or went back to their queues.
func stories(e *engine.Engine, struck []*Armed) string {
	var hit, others []uint64
	all := map[uint64][]engine.Event{}
	for ev := range e.Events() {
		m := ev.Msg
		if m == nil {
			continue
		}
		all[m.Number] = append(all[m.Number], ev)
		if slices.ContainsFunc(struck, func(a *Armed) bool { return alike(a.Point.Msg, m) }) {
			hit = append(hit, m.Number)
		} else if ev.At >= struck[0].Point.At && (ev.Lost || ev.Kind == engine.Requeued) {
			others = append(others, m.Number)
		}
	}
	var out strings.Builder
	told := 0
	for _, n := range append(hit, others...) {
		events := all[n]
		if delete(all, n); events == nil || told == shownStories {
			continue
		}
		told++
		fmt.Fprintf(&out, "\nmessage %s (publish %d):\n", label(events[0].Msg), n)
		for i, ev := range events {
			if hidden := len(events) - shownEvents; i == shownEvents/2 && hidden > 0 {
				fmt.Fprintf(&out, "  (%d more)\n", hidden)
			}
			if i < shownEvents/2 || i >= len(events)-shownEvents/2 {
				fmt.Fprintf(&out, "  %v  %s\n", ev.At.Truncate(time.Microsecond), explain.Event(&ev))
			}
		}
	}
	return out.String()
}

// alike reports whether m is the message that was struck, which may be nil, or a copy of it.
func alike(struck, m *message.Message) bool {
	return struck != nil && (struck.ID() != "" && struck.ID() == m.ID() || bytes.Equal(struck.Body, m.Body))
}
