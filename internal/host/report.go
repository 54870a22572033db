package host

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// The methods in this file need the lock.

// An Observer is called, under the lock, with the report of each operation and
// each deadline. The report may be empty, and is valid during the call. An
// observer may inspect the engine, but not act on it.
type Observer func(*engine.Report)

// Observe adds an observer until stop is called, which needs the lock too.
func (h *Host) Observe(o Observer) (stop func()) {
	h.engine.SetVerbose(true)
	h.observers = append(h.observers, &o)
	return func() {
		h.observers = slices.DeleteFunc(h.observers, func(other *Observer) bool { return other == &o })
		h.engine.SetVerbose(len(h.observers) > 0)
	}
}

// Keep has a ledger take in the events and the points until stop is called, which needs the lock too.
func (h *Host) Keep(l *ledger.Ledger) (stop func()) {
	h.ledgers = append(h.ledgers, l)
	stopEvents := h.Observe(l.Observe)
	return func() {
		stopEvents()
		h.ledgers = slices.DeleteFunc(h.ledgers, func(other *ledger.Ledger) bool { return other == l })
	}
}

// Note is [ledger.Ledger.Note] for each ledger that is kept.
func (h *Host) Note(p *point.Point, action point.Action) {
	for _, l := range h.ledgers {
		l.Note(p, action, h.engine.Now())
	}
}

// OnLimit has f called, under the lock, when the broker reaches its memory limit
// or stops a dead-letter runaway, until stop is called, which needs the lock too.
func (h *Host) OnLimit(f func(explain.Warning)) (stop func()) {
	h.onLimit = append(h.onLimit, &f)
	return func() {
		h.onLimit = slices.DeleteFunc(h.onLimit, func(other *func(explain.Warning)) bool { return other == &f })
	}
}

// Do is [engine.Channel.Do], and passes on the report.
func (h *Host) Do(ch *engine.Channel, o op.Op) (r engine.Result, err error) {
	if h.tracking && ch.Framed {
		r, err = h.handlers.Do(ch, o)
	} else {
		r, err = ch.Do(o)
	}
	h.dispatch()
	return r, err
}

// Publish is [engine.Channel.Publish], and passes on the report.
func (h *Host) Publish(ch *engine.Channel, o *op.Publish) (outcome engine.Outcome, err error) {
	if h.tracking && ch.Framed {
		outcome, err = h.handlers.Publish(ch, o)
	} else {
		outcome, err = ch.Publish(o)
	}
	h.dispatch()
	return outcome, err
}

// Run is Do for an operation whose result is not wanted, and so need not be copied.
func (h *Host) Run(ch *engine.Channel, o op.Op) error {
	_, err := ch.Do(o)
	h.dispatch()
	return err
}

// Admin is [engine.Engine.Do], and passes on the report.
func (h *Host) Admin(v *engine.VHost, o op.Op) (engine.Result, error) {
	r, err := h.engine.Do(v, o)
	if h.dispatch(); o == (op.Reset{}) {
		h.warnings = explain.Warnings{}
		h.trackAfresh()
		if h.resets.Add(1); h.follower != nil {
			h.catchUp() // or what is declared under this lock would date from time 0
		}
	}
	return r, err
}

// Dispatch passes on the report, if there is anything in it. Unlock does that too.
func (h *Host) Dispatch() {
	if r := h.engine.Report(); len(r.Events)+len(r.Requests) > 0 || h.warnings.HasLimits() {
		h.dispatch()
	}
}

func (h *Host) dispatch() {
	if len(h.observers) > 0 {
		for _, o := range h.observers {
			(*o)(h.engine.Report())
		}
		h.engine.ClearReport()
	}
	if h.warnings.HasLimits() {
		for _, w := range h.warnings.TakeLimits() {
			for _, f := range h.onLimit {
				(*f)(w)
			}
		}
	}
}

// Now returns the engine's time.
func (h *Host) Now() engine.Time { return h.engine.Now() }

// Warn raises a warning that no event shows.
func (h *Host) Warn(w explain.Warning) { h.warnings.Raise(w) }

// LeftOut is [explain.Warnings.LeftOut].
func (h *Host) LeftOut(vhost string, o explain.Object) { h.warnings.LeftOut(vhost, o) }

// ForgetWarnings drops those that have been raised in a virtual host.
func (h *Host) ForgetWarnings(vhost string) { h.warnings.Forget(vhost) }

// Warnings returns those that have been raised, and then those of the topology as it stands.
func (h *Host) Warnings() []explain.Warning { return h.warnings.All(h.engine) }
