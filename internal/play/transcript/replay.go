package transcript

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/play/local"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// A scenario cannot say all that a client can do: one connection may have several
// channels, say, or stop reading. So a transcript is checked by playing it.

// A fact is something that happened, or is so at the end, in words that a replay repeats.
type fact struct {
	text string
	// msg is compared too, and may be nil.
	msg *message.Message
}

func appendFact(facts []fact, ev *engine.Event, start engine.Time) []fact {
	switch ev.Kind {
	case engine.ChannelClosed, engine.ConnectionClosed, engine.PolicyRefused:
		return facts // what they lead to is compared
	case engine.QueueDeclared:
		return append(facts, fact{text: fmt.Sprintf("at %v, %s queue %q declared", ev.At-start, ev.Detail.Type.Name, ev.Place.Name)})
	}
	if ev.Fate == engine.Invalid {
		return facts
	}
	told := *ev // a scenario's publisher always confirms
	if told.Lost = false; ev.Fate == engine.Silent {
		told.Fate = engine.Nacked
	}
	if told.At -= start; ev.Deadline != clock.Never {
		told.Deadline -= start
	}
	text := explain.Event(&told)
	if ev.Msg != nil {
		text = explain.Label(ev.Msg) + " " + text
	}
	return append(facts, fact{fmt.Sprintf("at %v, %s", told.At, text), ev.Msg})
}

// state lists what a virtual host has that a new one has not.
func state(e *engine.Engine, vhost string) (facts []fact) {
	v := e.VHost(vhost)
	if v == nil {
		return nil
	}
	add := func(format string, args ...any) {
		facts = append(facts, fact{text: generatedNames.Replace(fmt.Sprintf(format, args...))})
	}
	for _, q := range v.Queues() {
		add("queue %q ends with ready=%d unacked=%d consumers=%d", q.Name, q.Stats().Ready, q.UnackedCount(), q.ConsumerCount())
	}
	for _, x := range v.Exchanges() {
		if x.Bound() || x.Name != "" && !strings.HasPrefix(x.Name, "amq.") {
			add("exchange %q ends with %d bindings", x.Name, len(x.Bindings()))
		}
	}
	for _, p := range append(v.Policies(false), v.Policies(true)...) {
		add("%s is there at the end", p)
	}
	slices.SortFunc(facts, func(a, b fact) int { return strings.Compare(a.text, b.text) })
	return facts
}

func (f fact) same(other fact) bool {
	if generatedNames.Replace(f.text) != generatedNames.Replace(other.text) || (f.msg == nil) != (other.msg == nil) {
		return false
	}
	return f.msg == nil || bytes.Equal(f.msg.Body, other.msg.Body) && reflect.DeepEqual(given(f.msg), given(other.msg))
}

// given returns the properties without the dates of deaths, which depend on the clock's start.
func given(m *message.Message) message.Properties {
	alive := *m
	alive.Path = nil
	p := alive.Properties()
	if p.ReplyTo = generatedNames.Replace(p.ReplyTo); len(p.Headers) == 0 {
		p.Headers, p.Flags = nil, p.Flags&^message.HasHeaders
	}
	return p
}

// checkReplay plays a scenario on a new broker, and returns the first way in which it differs from want, or "".
func checkReplay(text string, p profile.Profile, want []fact) string {
	p.Rules.QuorumOvershoot = 0 // a scenario cannot ask for it, nor for a seed
	h := host.New(engine.Options{Profile: p}, nil)
	var got []fact
	e := h.Lock()
	h.Observe(func(r *engine.Report) {
		for i := range r.Events {
			if ev := &r.Events[i]; ev.Kind != engine.Fault {
				got = appendFact(got, ev, 0)
			}
		}
	})
	h.Unlock()
	lines, err := script.Parse([]byte(text))
	if err == nil {
		_, err = player.Record(context.Background(), local.New(h, "/"), lines)
	}
	if err != nil {
		return "it stops at " + err.Error()
	}
	got = append(got, state(e, "/")...)
	nothing := fact{text: "nothing more"}
	for i := range max(len(want), len(got)) {
		want, got = append(want, nothing), append(got, nothing)
		switch a, b := want[i], got[i]; {
		case a.same(b):
		case a.text == b.text:
			return a.text + ", has other properties or another body in it"
		default:
			return fmt.Sprintf("the broker had (%s), where a replay has (%s)", a.text, b.text)
		}
	}
	return ""
}
