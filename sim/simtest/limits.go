package simtest

import (
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// failAtLimits fails the test, there and then, if the broker stops a dead-letter runaway or
// reaches its memory limit. A test that has set a limit below the default wants the alarm.
func (b *Broker) failAtLimits() {
	e := b.host.Lock()
	defer b.host.Unlock()
	wantsAlarm, reported := e.Options().MemoryLimit < engine.DefaultMemoryLimit, map[string]bool{}
	stop := b.host.OnLimit(func(w explain.Warning) {
		alarm := w.Code == explain.CodeMemoryAlarm // which holds up every virtual host
		if reported[w.Code] || alarm && wantsAlarm || !alarm && b.shared && w.VHost != b.vhost {
			return
		}
		reported[w.Code] = true
		b.t.Errorf("rabbitsim: %s: %s. Fix: %s.", w.Code, w.Cause, w.Fix)
		if alarm {
			b.host.Defer(func() { b.closeForMemory(e) })
		}
	})
	b.t.Cleanup(func() { b.host.Frozen(func(*engine.Engine) { stop() }) })
}

// closeForMemory closes the test's connections, or one that waits for a confirm would wait for ever.
func (b *Broker) closeForMemory(e *engine.Engine) {
	cause := queue.Errorf(queue.ConnectionForced, "rabbitsim has reached its memory limit, and the test has failed")
	for _, v := range e.VHosts() {
		if b.shared && v.Name != b.vhost {
			continue
		}
		for _, c := range v.Connections() {
			_ = c.Abort(cause) // a runaway is reported as a limit
		}
	}
}
