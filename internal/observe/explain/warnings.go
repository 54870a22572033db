package explain

import (
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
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
	// limits are for TakeLimits.
	limits []Warning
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

// Forget drops the warnings that have been raised in a virtual host, so that they can be raised again.
func (w *Warnings) Forget(vhost string) {
	w.list = slices.DeleteFunc(w.list, func(warning Warning) bool { return warning.VHost == vhost })
	w.symptoms, w.misses = slices.DeleteFunc(w.symptoms, func(ev engine.Event) bool { return ev.Place.VHost == vhost }), 0
	w.alarmed = false
	delete(w.gaps, vhost)
	maps.DeleteFunc(w.seen, func(key warningKey, _ bool) bool { return key.place.VHost == vhost })
}
