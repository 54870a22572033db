package simtest

import (
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/host/bubble"
	"github.com/rabbitsim/rabbitsim/internal/serve/fault"
	"github.com/rabbitsim/rabbitsim/internal/show/camera"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A run is the test, played once under Explore.
type run struct {
	seed   uint64
	limits bubble.Limits
	faults []fault.Fault
	// filmed asks for a camera.
	filmed bool
	// slept is how long the clean run lasted, which a test that sleeps for a fixed time does in every run.
	slept time.Duration

	// mu guards what the bubble sets, as one that is stuck never hands it over.
	mu     sync.Mutex
	broker *Broker
	armed  []*fault.Armed
	camera *camera.Camera

	// awaited counts the points before the end of the last Await.
	awaited int
	// points are those up to the test's return; took is in real time.
	points       []*fault.Point
	lasted, took time.Duration

	failed, skipped, hurried bool
	stuck                    string
}

func (x *explorer) play(t *testing.T, r *run) {
	t.Helper()
	began := time.Now()
	var inner atomic.Pointer[testing.T]
	r.stuck = bubble.Run(t, r.limits, func(t *testing.T, in *bubble.Bubble) {
		t.Helper()
		inner.Store(t)
		b := (&node{t: t, config: x.config, bubble: in, run: r}).start(x.options, r.seed)
		b.faults().Record(len(r.faults) == 0 || x.config.pairs)
		var armed []*fault.Armed
		for _, f := range r.faults {
			armed = append(armed, b.faults().Arm(f))
		}
		r.mu.Lock()
		if r.broker, r.armed = b, armed; r.filmed {
			r.film()
		}
		r.mu.Unlock()
		defer func() {
			if problem := recover(); problem != nil {
				t.Errorf("panic: %v\n%s", problem, debug.Stack())
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			b.faults().Disarm() // nothing that follows can change what the test has seen
			r.points, r.lasted, r.hurried = b.faults().Points(), b.elapsed(), b.faults().Hurried()
			if r.camera != nil { // here, as only the bubble may wait for its clients
				r.camera.Stop()
			}
		}()
		x.test(t, b)
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := inner.Load(); t != nil {
		r.failed, r.skipped, r.took = t.Failed(), t.Skipped(), time.Since(began)
	}
}

func (r *run) reached() bool {
	return !slices.ContainsFunc(r.armed, func(a *fault.Armed) bool { return a.What == "" })
}

// plan returns the faults at the points after this run's own.
func (r *run) plan(only []fault.Fault) []fault.Fault {
	from := 0
	for _, a := range r.armed {
		from = a.Index
	}
	// A test that sleeps for a fixed time must get to see the end of a fault.
	return fault.Plan(r.points[from:], only, func(i int) time.Duration {
		if from+i < r.awaited {
			return 0
		}
		return r.lasted - r.points[from+i].At
	})
}

// explain says what struck in a run that failed, what followed, and what became of the messages concerned.
func (r *run) explain() string {
	if r.broker == nil {
		return r.stuck
	}
	text := r.broker.faults().Report(r.armed)
	if r.stuck != "" {
		return "The run is stuck: " + r.stuck + "\n\n" + text
	}
	if last := r.armed[len(r.armed)-1].Point; last != nil && r.lasted == r.slept && r.lasted-last.At < 30*time.Second {
		text += fmt.Sprintf("\nThe test ended %v after the fault. If the application was still recovering, let more time pass.\n", r.lasted-last.At)
	}
	return text
}

// Publish is [sim.Broker.Publish]. Under [Explore] a message with no delivery mode
// is persistent, so that a restart does not lose the test's own input.
func (b Broker) Publish(exchange, key string, m sim.Message, flags ...sim.Flag) (sim.Outcome, error) {
	if b.node != nil && b.run != nil && m.DeliveryMode == 0 {
		m.DeliveryMode = message.Persistent
	}
	return b.Broker.Publish(exchange, key, m, flags...)
}
