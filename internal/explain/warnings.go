package explain

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A Warning is something legal that is probably a mistake.
type Warning struct {
	Code         string
	VHost, Queue string
	Cause, Fix   string
	// Object is what it concerns, if that is one thing. Raise takes it from Queue if it is not set.
	Object Object
}

// About returns the warning with that object.
func (w Warning) About(kind, name string) Warning {
	w.Object = Object{Kind: kind, Name: name}
	return w
}

// An Object is a queue, an exchange, a binding, a policy or another entry of a definitions file.
type Object struct {
	Kind, Name string
	// Key tells apart the bindings between the same two ends.
	Key string
}

// BindingObject names a binding by its ends.
func BindingObject(source, destination, key string) Object {
	return Object{"binding", source + "->" + destination, key}
}

// PolicyObject names a policy or an operator policy.
func PolicyObject(name string, operator bool) Object {
	if operator {
		return Object{Kind: "operator-policy", Name: name}
	}
	return Object{Kind: "policy", Name: name}
}

// MaxWarnings bounds the warnings that are kept as they are raised.
const MaxWarnings = 100_000

// Warnings keeps the first of each code for each place and subject. The zero value is empty.
type Warnings struct {
	list []Warning
	seen map[warningKey]bool
	// symptoms are worded when they are asked for, as their counts go on.
	symptoms []engine.Event
	// misses counts the messages whose nearest miss has been looked for.
	misses int
	gaps   map[string]gaps // by vhost
	// alarmed says that the memory alarm has been warned of.
	alarmed bool
}

type warningKey struct {
	code    string
	place   engine.Place
	subject string
}

func (w *Warnings) wants(code string, place engine.Place, subject string) bool {
	return !w.seen[warningKey{code, place, subject}] && len(w.list) < MaxWarnings
}

func (w *Warnings) add(code string, place engine.Place, subject, cause, fix string) {
	w.addFor(Object{}, code, place, subject, cause, fix)
}

// addFor is add for an object other than the place's queue.
func (w *Warnings) addFor(o Object, code string, place engine.Place, subject, cause, fix string) {
	if o == (Object{}) && place.Name != "" {
		o = Object{Kind: "queue", Name: place.Name}
	}
	if !w.wants(code, place, subject) {
		return
	}
	if w.seen == nil {
		w.seen = map[warningKey]bool{}
	}
	w.seen[warningKey{code, place, subject}] = true
	w.list = append(w.list, Warning{code, place.VHost, place.Name, field.Printable(cause), field.Printable(fix), o})
}

// Raise adds a warning that no event shows. One with the same cause is kept once.
func (w *Warnings) Raise(warning Warning) {
	w.addFor(warning.Object, warning.Code, engine.Place{VHost: warning.VHost, Name: warning.Queue}, warning.Cause, warning.Cause, warning.Fix)
}

// All returns those that have been raised, and then those of the topology as it stands.
func (w *Warnings) All(e *engine.Engine) []Warning {
	standing := Warnings{gaps: w.gaps}
	for i := range w.symptoms {
		ev := &w.symptoms[i]
		if ev.Detail.Tally.Symptom != engine.RequeueUnlimited || !w.seen[warningKey{CodeRequeueLoop, *ev.Place, ""}] {
			standing.addSymptom(ev)
		}
	}
	symptoms := len(standing.list)
	for _, v := range e.VHosts() {
		lint(&standing, v, e.Profile())
	}
	unsure := func(s Warning) bool { return w.gaps[s.VHost].queue(s.Queue) }
	topology := slices.DeleteFunc(standing.list[symptoms:], func(s Warning) bool {
		return unsure(s) || w.seen[warningKey{s.Code, engine.Place{VHost: s.VHost, Name: s.Queue}, ""}] // traffic has shown it already
	})
	raised := slices.DeleteFunc(slices.Clone(w.list), func(s Warning) bool { return s.Code == CodePolicyConflict && unsure(s) })
	return slices.Concat(raised, standing.list[:symptoms], topology)
}

// Check raises the warnings that the events of an engine's report call for.
func (w *Warnings) Check(e *engine.Engine) {
	events := e.Report().Events
	for i := range events {
		switch ev := &events[i]; {
		case ev.Kind == engine.Configured:
			w.checkArguments(ev.Detail.Queue, e.Types())
			w.checkSettings(ev.Detail.Queue)
		case ev.Kind == engine.Noticed:
			if len(w.symptoms) < MaxWarnings {
				w.symptoms = append(w.symptoms, *ev)
			}
		case ev.Why == engine.MemoryLimit:
			w.checkMemory(e, ev)
		case ev.Kind == engine.Denied:
			w.checkDenied(ev)
		case ev.Kind == engine.Slowed:
			w.add(CodeRequeueLoop, *ev.Place, "", fmt.Sprintf("at %v, a consumer of queue %q had given message %s back %d times with no pause, "+
				"which on RabbitMQ would keep a processor busy; from there on the simulator slows it down, so that time can pass",
				ev.At, ev.Place.Name, Label(ev.Msg), ev.Detail.Messages),
				"reject it without requeue into a queue with a TTL, or give up after some tries")
		case ev.Kind == engine.PluginMissed:
			w.pluginOff(ev)
		case ev.Kind == engine.Published && ev.Detail != nil && ev.Detail.Via != nil:
			w.checkPassage(ev)
		case ev.Kind == engine.Released && ev.Lost, ev.Fate == engine.Silent && wasDelayed(ev.Msg):
			w.delayedLost(ev)
		case ev.Why == engine.Behind:
			w.checkBehind(ev)
		case ev.Kind == engine.QueueDeleted && ev.Why == engine.Unused:
			w.checkExpired(ev)
		case ev.Msg != nil:
			w.checkEvent(ev)
		}
	}
}

// checkEvent raises the warning that an event calls for, if any.
func (w *Warnings) checkEvent(ev *engine.Event) {
	raise := func(code, fix string) {
		if w.wants(code, *ev.Place, "") {
			w.add(code, *ev.Place, "", fmt.Sprintf("at %v, message %s: %s", ev.At, Label(ev.Msg), explain(ev)), fix)
		}
	}
	switch {
	case ev.Kind == engine.Published && ev.Detail != nil && (ev.Fate == engine.Unroutable || ev.Fate == engine.Routed):
		w.checkMiss(ev)
	case ev.Kind == engine.CycleDropped:
		raise(CodeCycle, fixCycle)
	case ev.Fate == engine.Silent && ev.Msg.Dead():
		raise(CodeRefusedLetter, "raise the target's limit, or dead-letter from a quorum queue with x-dead-letter-strategy=at-least-once")
	case ev.Fate == engine.Silent:
		raise(CodeUnseenRefusal, "publish with confirms, outside a transaction, and handle each nack")
	case ev.Kind == engine.Died && ev.Fate == engine.MissingExchange:
		raise(CodeMissingDLX, fixMissingDLX)
	case ev.Kind == engine.Died && ev.Fate == engine.Unroutable:
		raise(CodeUnroutableLetter, fixUnroutableLetter)
	case ev.Fate == engine.Stopped:
		raise(CodeRunaway, "do not let dead-letter exchanges fan out into queues that dead-letter again")
	}
	if ev.Kind == engine.Died && ev.Why == engine.ReturnedTooOften && ev.Cause.Source == queue.FromDefault {
		raise(CodeDefaultLimit, "set x-delivery-limit on purpose (-1 is no limit), and give the queue a dead-letter exchange")
	}
}

const (
	fixCycle            = "have a consumer reject or republish the message on each lap, as expiry and overflow alone cannot loop"
	fixMissingDLX       = "declare the exchange, or correct x-dead-letter-exchange"
	fixUnroutableLetter = "bind a queue that the dead letter matches; it keeps its own key unless x-dead-letter-routing-key is set"
)

func (w *Warnings) checkBehind(ev *engine.Event) {
	if w.wants(CodeBlockedTTL, *ev.Place, "") {
		w.add(CodeBlockedTTL, *ev.Place, "",
			fmt.Sprintf("a message in %q waits behind one that lives longer, and cannot expire until it reaches the head", ev.Place.Name),
			"use one queue for each delay, with x-message-ttl")
	}
}

func (w *Warnings) checkExpired(ev *engine.Event) {
	if n := ev.Detail.Messages; n > 0 {
		w.add(CodeExpiredWithContent, *ev.Place, "",
			fmt.Sprintf("queue %q expired (%s) with %s in it: nothing is dead-lettered then, and publishing does not count as use",
				ev.Place.Name, ev.Cause, count(n, "message")),
			"make x-expires longer than any message stays, or keep a consumer on the queue")
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
