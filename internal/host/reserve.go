package host

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// Reserve gives a virtual host to the test with that name, until release is called.
// No other test may move the clock while anything in that host waits for the clock.
func (h *Host) Reserve(vhost, test string) (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.reserved == nil {
		h.reserved = map[string]string{}
	}
	h.reserved[vhost] = test
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.reserved, vhost)
		h.handlers.Forget(vhost)
	}
}

// owns reports whether the virtual host is not another test's. A caller with no name, such as the
// HTTP API, counts as the running test if there is only one. Like all that follows, it needs the lock.
func (w *waiter) owns(vhost string) bool {
	test, isReserved := w.host.reserved[vhost]
	if !isReserved || test == w.test {
		return true
	}
	for _, other := range w.host.reserved {
		if other != test {
			return false
		}
	}
	return w.test == ""
}

// nextDeadline returns the next of those that are not another test's.
func (w *waiter) nextDeadline(e *engine.Engine) engine.Deadline { return e.NextDeadlineIn(w.owns) }

// checkOthers returns an error if to move the clock would age what belongs to another test.
func (w *waiter) checkOthers(e *engine.Engine) error {
	for _, vhost := range slices.Sorted(maps.Keys(w.host.reserved)) {
		if w.owns(vhost) {
			continue
		}
		if what := waitsForClock(e, vhost); what != "" {
			return fmt.Errorf("cannot move the shared clock: %s is using vhost %q, where %s. "+
				"Fix: do not run a test that moves the clock in parallel with others on one shared broker, or give it a broker of its own with simtest.New",
				w.host.reserved[vhost], vhost, what)
		}
	}
	return nil
}

// waitsForClock says what time would do in a virtual host, or is "".
func waitsForClock(e *engine.Engine, vhost string) string {
	if next := e.NextDeadlineIn(func(name string) bool { return name == vhost }); next.At != clock.Never {
		return fmt.Sprintf("in %v %s", next.At-e.Now(), explain.Deadline(next))
	}
	if v := e.VHost(vhost); v != nil {
		for _, q := range v.Queues() {
			if q.UnackedCount() > 0 {
				return fmt.Sprintf("a delivery of queue %q is unsettled, and could time out", q.Name)
			}
		}
	}
	return ""
}
