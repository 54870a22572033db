package fault

import (
	"slices"
	"time"
)

// A timer ends a fault. Like heartbeats it runs on real time or a bubble's, and never on the broker's own clock.
type timer struct {
	*time.Timer
	// fault is nil for one that only holds up a busy client.
	fault *Armed
	due   time.Time
	end   func()
}

func (in *Injector) after(fault *Armed, d time.Duration, end func()) {
	t := &timer{fault: fault, due: time.Now().Add(d), end: end}
	t.Timer = time.AfterFunc(d, func() {
		in.host.Lock()
		defer in.host.Unlock()
		if i := slices.Index(in.timers, t); i >= 0 {
			in.timers, in.last = slices.Delete(in.timers, i, i+1), time.Now()
			end()
		}
	})
	in.timers = append(in.timers, t)
}

func everyTimer(*timer) bool { return true }

// end has some of the timers go off now.
func (in *Injector) end(now func(*timer) bool) {
	for i := slices.IndexFunc(in.timers, now); i >= 0; i = slices.IndexFunc(in.timers, now) {
		t := in.timers[i]
		in.timers = slices.Delete(in.timers, i, i+1)
		t.Stop()
		t.end()
	}
}

// Hurry ends the faults that last for a time, and reports whether there were any.
func (in *Injector) Hurry() bool {
	in.host.Lock()
	defer in.host.Unlock()
	inForce := len(in.timers) > 0
	in.hurried = in.hurried || inForce
	in.end(everyTimer)
	return inForce
}

// A Status is how the faults stand.
type Status struct {
	// InForce says that a timed fault has yet to end. Last is when it will, and otherwise when a fault last struck or ended, if one has.
	InForce bool
	Last    time.Time
	// Hurried says that a fault has been cut short.
	Hurried bool
	// Working says that an effect is taking place.
	Working bool
}

// Status needs the lock.
func (in *Injector) Status() Status {
	s := Status{InForce: len(in.timers) > 0, Last: in.last, Hurried: in.hurried, Working: in.working > 0}
	for _, t := range in.timers {
		if t.due.After(s.Last) {
			s.Last = t.due
		}
	}
	return s
}

// A burst counts what happens at one instant of a bubble. A client that tries again and again
// with no pause would stop the bubble's clock, and the fault that it meets would never end.
type burst struct {
	at    time.Time
	count int
}

// throttle is how long such a client is held up.
const throttle = time.Second

// exceeds counts one more, and reports whether that makes more than most. Once it has, so does the next after the throttle.
func (b *burst) exceeds(most int) bool {
	if time.Now().After(b.at) {
		b.at, b.count = time.Now(), 0
	}
	b.count++
	if b.count <= most {
		return false
	}
	b.at = time.Now().Add(throttle)
	return true
}
