package explain

import (
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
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
	// misses counts the messages whose nearest miss has been looked for.
	misses int
	gaps   map[string]gaps // by vhost
	// alarmed says that the memory alarm has been warned of.
	alarmed bool
	// limits are for TakeLimits.
	limits []Warning

	tallies tallies
	// The rest is what the rules remember of the traffic. Each is described in its own file.
	priorities map[*engine.Place]priorityRun
	requeues   map[*engine.Place]map[uint64]int
	prefetches map[*engine.Channel]*unusedPrefetch
	// overtaker is the latest message that ranks above the one before it, and has found its queue empty.
	overtaker *message.Message
	handovers map[*engine.Queue]bool
	deletions map[queue.Resource]*deletion
	// lostBindings go by their exchange.
	lostBindings   map[queue.Resource][]lostBinding
	clients        clients
	retries        map[uint64]failure
	unackedAtClose map[string][]heldDelivery
}

type warningKey struct {
	code    string
	place   engine.Place
	subject string
}

func (w *Warnings) isNew(code string, place engine.Place, subject string) bool {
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
	if !w.isNew(code, place, subject) {
		return
	}
	put(&w.seen, warningKey{code, place, subject}, true)
	w.list = append(w.list, Warning{code, place.VHost, place.Name, field.Prose(cause), field.Prose(fix), o})
}

// Raise adds a warning that no event shows. One with the same cause is kept once.
func (w *Warnings) Raise(warning Warning) {
	w.addFor(warning.Object, warning.Code, engine.Place{VHost: warning.VHost, Name: warning.Queue}, warning.Cause, warning.Cause, warning.Fix)
}

// All returns those that have been raised, and then those of the topology as it stands.
func (w *Warnings) All(e *engine.Engine) []Warning {
	current := Warnings{gaps: w.gaps}
	for _, t := range w.tallies.list {
		looped := t.code == CodeRequeueUnlimited && w.seen[warningKey{CodeRequeueLoop, *t.queue.Place, ""}]
		if t.count == 0 || looped {
			continue
		}
		if cause, fix := t.words(t.count); cause != "" {
			current.add(t.code, *t.queue.Place, "", cause, fix)
		}
	}
	tallied := len(current.list)
	for _, v := range e.VHosts() {
		lint(&current, v, e.Profile())
	}
	unsure := func(s Warning) bool { return w.gaps[s.VHost].queue(s.Queue) }
	topology := slices.DeleteFunc(current.list[tallied:], func(s Warning) bool {
		return unsure(s) || w.seen[warningKey{s.Code, engine.Place{VHost: s.VHost, Name: s.Queue}, ""}] // traffic has shown it already
	})
	raised := slices.DeleteFunc(slices.Clone(w.list), func(s Warning) bool {
		return s.Code == CodePolicyConflict && unsure(s) || s.Code == CodeValueRefused && w.gaps[s.VHost][s.Object] // a file's refusal says as much
	})
	return slices.Concat(raised, current.list[:tallied], topology)
}

// Forget drops the warnings that have been raised in a virtual host, so that they can be raised again.
func (w *Warnings) Forget(vhost string) {
	w.list = slices.DeleteFunc(w.list, func(warning Warning) bool { return warning.VHost == vhost })
	w.tallies.forget(vhost)
	w.misses, w.alarmed = 0, false
	delete(w.gaps, vhost)
	maps.DeleteFunc(w.seen, func(key warningKey, _ bool) bool { return key.place.VHost == vhost })
}

// put makes the map at its first entry, as most stay empty.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
