package host

import (
	"time"

	benbjohnson "github.com/benbjohnson/clock"

	"github.com/rabbitsim/rabbitsim/clock"
)

// A follower reads another clock as time since it began to follow, and keeps
// one wake-up timer on it. It is not safe for concurrent use.
type follower struct {
	clock benbjohnson.Clock
	start time.Time
	wake  func()
	timer *benbjohnson.Timer
	at    time.Duration
	// skipped is how far it is ahead of its clock.
	skipped time.Duration
}

// follow begins to follow c. Wake-ups call wake on a goroutine of their own.
// It panics if there is no clock in c.
func follow(c benbjohnson.Clock, wake func()) *follower {
	if mock, is := c.(*benbjohnson.Mock); c == nil || is && mock == nil {
		panic("rabbitsim: the clock to follow is nil: make a *clock.Mock with clock.NewMock() before it is given to sim.WithClock")
	}
	return &follower{clock: c, start: c.Now(), wake: wake, at: clock.Never}
}

// Start returns the followed clock's reading at time 0.
func (f *follower) Start() time.Time { return f.start }

// Now returns the current time.
func (f *follower) Now() time.Duration { return f.clock.Since(f.start) + f.skipped }

// SkipTo puts the time on to t, if it is not there yet.
func (f *follower) SkipTo(t time.Duration) {
	f.skipped += max(t-f.Now(), 0)
	f.stop()
}

// WakeAt asks for a wake-up no later than at; clock.Never cancels it. It reports
// false if that time has come already, and the caller must catch up instead.
func (f *follower) WakeAt(at time.Duration) bool {
	if at == clock.Never {
		f.stop()
		return true
	}
	_, jumps := f.clock.(*benbjohnson.Mock)
	for {
		now := f.Now()
		if at <= now {
			return false
		}
		// An earlier wake-up does no harm, and keeping it is cheaper than moving it.
		if now < f.at && f.at <= at {
			return true
		}
		f.stop()
		f.timer, f.at = f.clock.AfterFunc(at-now, f.wake), at
		// A Mock that moved meanwhile has counted the delay from the wrong time.
		if !jumps || f.Now() == now {
			return true
		}
		f.stop()
	}
}

func (f *follower) stop() {
	if f.timer != nil {
		f.timer.Stop()
		f.timer, f.at = nil, clock.Never
	}
}
