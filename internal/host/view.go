package host

import (
	"iter"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
)

// A View is a host as one sim.Broker sees it.
type View struct {
	Host  *Host
	VHost string
	// Alone limits its faults, its trace and its warnings to its virtual host.
	Alone bool
	// Ledger is nil unless a test keeps one.
	Ledger *ledger.Ledger
}

// A Handle is what a sim.Broker embeds, so that this module's packages can reach its view and its users cannot.
type Handle struct{ v View }

// HandleOf returns the handle of a view.
func HandleOf(v View) Handle { return Handle{v} }

func (h *Handle) view() *View { return &h.v }

// A Broker is a *sim.Broker, which this package cannot import.
type Broker interface{ view() *View }

// ViewOf returns a broker's view. It may be changed only before the broker is used.
func ViewOf(b Broker) *View { return b.view() }

// Of returns a broker's host, and the name of the vhost that the broker acts on.
func Of(b Broker) (h *Host, vhost string) { return b.view().Host, b.view().VHost }

// Own returns the virtual host that the view is limited to, or nil. Like all that follows, it needs the lock.
func (v *View) Own() *engine.VHost {
	if !v.Alone {
		return nil
	}
	return v.Host.engine.VHost(v.VHost)
}

// Events returns those of the trace that the view shows, and how many the trace has dropped if they may be among them.
func (v *View) Events() (events iter.Seq[engine.Event], dropped int) {
	events, whole := v.Host.engine.Events(), false
	if own := v.Own(); own != nil {
		events, whole = own.Events()
	}
	if whole {
		return events, 0
	}
	return events, v.Host.engine.DroppedEvents()
}

// Stories returns the ledger to tell stories from: the test's while that has them all, or else one of the trace.
func (v *View) Stories() *ledger.Ledger {
	v.Host.Dispatch()
	if l := v.Ledger; l != nil && l.Whole() && (l.VHost == "" || l.VHost == v.VHost) {
		return v.Ledger
	}
	events, _ := v.Events()
	return ledger.Of(events)
}
