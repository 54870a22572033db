package simtest

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/sim"
)

// stopIfLate ends the test if a consumer has acted after the clock moved on without it, since all that follows would mislead.
func (b *Broker) stopIfLate() {
	b.t.Helper()
	b.host.Lock()
	late, found := b.host.Late(b.t.Name())
	b.host.Unlock()
	if found && !b.hasFaults() {
		b.t.Fatalf("simtest: %s: %s. Fix: %s.", late.Code, late.Cause, late.Fix)
	}
}

// awaitLate gives a slow consumer the time to show itself before the test ends.
func (b *Broker) awaitLate() {
	b.t.Helper()
	if b.host.Real() || b.hasFaults() {
		return
	}
	if queue := b.host.AwaitLate(b.t.Name(), b.t.Failed()); queue != "" && b.t.Failed() {
		b.t.Logf("rabbitsim: the clock moved on after a consumer of queue %q had been silent for the settle time. "+
			"If its handler was still at work, that may be why the test failed: allow it longer with simtest.WithServer(server.WithSettleTime(d)).", queue)
	}
}

// failsOn reports whether a warning fails the test.
func (b *Broker) failsOn(w sim.Warning) bool {
	if w.Code == explain.CodeLate {
		return !b.hasFaults()
	}
	return b.config.failOnWarnings && w.Code != explain.CodeGaveUp && !slices.Contains(b.config.allowed, w.Code)
}
