package engine

import (
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// Flags are the yes-or-no options of AMQP's methods.
type Flags uint16

// The flags.
const (
	Durable Flags = 1 << iota
	AutoDelete
	Exclusive
	Internal
	Passive
	NoWait
	IfUnused
	IfEmpty
	Mandatory
	AutoAck
	Multiple
	Requeue
	Global
)

// If returns f, or no flags if the condition is false.
func (f Flags) If(condition bool) Flags {
	if condition {
		return f
	}
	return 0
}

// Has reports whether any of the flags in other is set.
func (f Flags) Has(other Flags) bool { return f&other != 0 }

// A Request is an operation as it was asked for, before it is checked.
type Request struct {
	// Verb is the operation's name in a scenario.
	Verb string
	// Channel is nil for what is done to the broker or a vhost as a whole.
	Channel *Channel
	// Words are the operands, in a scenario's order. For a publish they are the key and the exchange.
	Words [3]string
	Args  field.Table
	Flags Flags
	// N is a delivery tag, a prefetch count or a number of publishes.
	N uint64
	// Properties and Body are those of a publish, valid during the call.
	Properties *message.Properties
	Body       []byte
	Policy     *policy.Spec
}

// hooks let this module's own tools follow the engine. They run under the lock,
// and may look but not act.
type hooks struct {
	journals []func(Request)
	watchers []func([]Event)
	events   []Event
}

// Journal calls f before each operation.
func (e *Engine) Journal(f func(Request)) { e.hooks.journals = append(e.hooks.journals, f) }

// Watch calls f after each operation and each deadline with its events, which
// may be none, and are valid during the call. The trace's limit does not apply.
func (e *Engine) Watch(f func([]Event)) { e.hooks.watchers = append(e.hooks.watchers, f) }

func (e *Engine) note(r Request) {
	for _, f := range e.hooks.journals {
		f(r)
	}
}

func (h *hooks) flush() {
	for _, f := range h.watchers {
		f(h.events)
	}
	h.events = reuse(h.events)
}

// reuse empties a scratch slice, and lets go of one that a burst has made large.
func reuse[T any](s []T) []T {
	if cap(s) > 4096 {
		return nil
	}
	clear(s)
	return s[:0]
}
