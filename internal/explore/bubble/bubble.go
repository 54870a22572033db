// Package bubble does what testing/synctest has no call for: it acts when every
// goroutine of a bubble is blocked, and notices a bubble that can never go on.
//
// It alone relies on what Go does not promise, and its tests check each of these:
//   - a timer that is set twice, and is then due, runs only when all is blocked ([Bubble.Request]);
//   - a coroutine of one bubble can be resumed from another (from);
//   - a dump of all stacks names each goroutine's bubble and state (stack.go);
//   - synctest's panic says whether the test had returned ([Run]).
package bubble

import (
	"iter"
	"math"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Stepper acts while the bubble's goroutines are blocked.
type Stepper interface {
	// Step does what has waited for that, and reports whether there was anything.
	Step() bool
	// Hurry ends whatever waits for time to pass, as it cannot, and reports whether there was anything.
	Hurry() bool
}

// A Bubble is the one that its maker ran in.
type Bubble struct {
	id, name string
	// t may be nil. testEnded returns an error once it can make no more bubbles. explored says that the bubble is Run's.
	t         *testing.T
	testEnded func() error
	explored  bool
	stepper   Stepper
	steps     atomic.Uint64
	left      atomic.Bool

	mu          sync.Mutex
	armed       bool
	idle, guard *time.Timer
	waiters     []chan bool
	// limit, unless nil, goes off when its simulated time ends.
	limit *time.Timer
	ends  time.Time
	// dismiss ends its watcher at once, which a check for leaked goroutines would otherwise find.
	dismiss func()

	// Steps run on a coroutine, the one kind of goroutine in a bubble that can be resumed from outside.
	turn   sync.Mutex
	task   func()
	resume func() (struct{}, bool)
	stop   func()
}

var bubbleID = regexp.MustCompile(`synctest bubble \d+`)

func (b *Bubble) identify() {
	var header [200]byte
	b.id = string(bubbleID.Find(header[:runtime.Stack(header[:], false)]))
}

// SetStepper must come before the first Request.
func (b *Bubble) SetStepper(s Stepper) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stepper = s
}

func (b *Bubble) hasStepper() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stepper != nil || b.explored
}

// Request asks for a step once every goroutine is blocked. It takes no simulated
// time, and comes before synctest.Wait returns. After Leave it reports false.
//
// synctest runs a due timer only when all is blocked, unless the timer is due as it
// is first set: so it is set twice. The guard stays ahead of it in the runtime's
// heap, so that a pass over the timers which has already begun does not find it.
func (b *Bubble) Request() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.armed || b.left.Load() {
		return !b.left.Load()
	}
	b.armed = true
	if b.idle == nil {
		b.guard = time.AfterFunc(1, func() {})
		b.idle = time.AfterFunc(math.MaxInt64, func() { b.enter(func() { b.step(false, false) }) })
		b.resume, b.stop = iter.Pull(func(yield func(struct{}) bool) {
			growStack()
			b.task()
			for yield(struct{}{}) {
				b.task()
			}
		})
	}
	b.guard.Reset(1)
	b.idle.Reset(math.MaxInt64)
	b.idle.Reset(0)
	return true
}

// growStack does at once, while that is cheap, what the broker's calls would do in several copies.
//
//go:noinline
func growStack() {
	var frame [12 << 10]byte
	runtime.KeepAlive(&frame)
}

// enter runs f on the coroutine, if there is one. Its caller must be in some bubble.
func (b *Bubble) enter(f func()) {
	b.turn.Lock()
	defer b.turn.Unlock()
	b.mu.Lock()
	resume := b.resume
	b.mu.Unlock()
	b.task = f
	if resume != nil {
		resume()
	}
}

// step reports whether it moved anything on. stalled says that some goroutine is
// blocked in a way that synctest does not count, so that time cannot pass, and hurries that this has lasted.
func (b *Bubble) step(stalled, hurries bool) bool {
	b.mu.Lock()
	b.armed = false
	b.idle.Stop()
	b.guard.Stop()
	waiters := b.waiters
	b.waiters = nil
	b.mu.Unlock()

	worked := b.stepper != nil && (b.stepper.Step() || hurries && len(waiters) == 0 && b.stepper.Hurry())
	if worked && len(waiters) > 0 {
		b.await(waiters...)
	} else {
		for _, w := range waiters {
			w <- stalled
		}
	}
	worked = worked || len(waiters) > 0
	if worked {
		b.steps.Add(1)
	}
	return worked
}

func (b *Bubble) await(waiters ...chan bool) {
	b.mu.Lock()
	b.waiters = append(b.waiters, waiters...)
	b.mu.Unlock()
	b.Request()
}

// Wait returns when every other goroutine is blocked and no step is left, and
// reports whether time could then pass. Unlike synctest.Wait it may be called by
// several goroutines at once, and returns even if one waits for a socket or a mutex.
func (b *Bubble) Wait() (timePasses bool) {
	if b.left.Load() {
		return false
	}
	w := make(chan bool, 1)
	b.await(w)
	return !<-w
}

// CanWait reports whether Wait will return in a test's clean-up, where no watcher can help it.
// It would not with a real socket in the bubble, which a later clean-up may be there to close.
func (b *Bubble) CanWait() bool {
	return b.explored || !slices.ContainsFunc(b.lookFromWithin(), goroutine.usesSocket)
}

// Sleep is time.Sleep, but gives up if time cannot pass.
func (b *Bubble) Sleep(d time.Duration) {
	for end, stalled := time.Now().Add(d), false; !stalled && b.Wait() && time.Now().Before(end); {
		w := make(chan bool, 2)
		timer := time.AfterFunc(time.Until(end), func() { w <- false })
		b.mu.Lock()
		b.waiters = append(b.waiters, w) // it makes no request, so a client's frame or a stall wakes it
		b.mu.Unlock()
		stalled = <-w
		timer.Stop()
	}
}

// Leave stops the stepping and the watching.
func (b *Bubble) Leave() {
	b.turn.Lock()
	defer b.turn.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.left.Swap(true) && b.dismiss != nil {
		b.dismiss()
	}
	if b.idle != nil {
		b.idle.Stop()
		b.guard.Stop()
		b.stop()
		b.resume = nil
	}
	for _, w := range b.waiters {
		w <- true
	}
	b.waiters, b.stepper = nil, nil
}
