package bubble

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// These are real times, counted while the machine has time for the bubble.
const (
	adoptEvery = 100 * time.Millisecond
	// hurryAfter is how long a timed fault may keep a bubble stalled.
	hurryAfter = 200 * time.Millisecond
	// adviseAfter is how long a bubble is stalled before the user is told why that may be.
	adviseAfter = 2 * time.Second
)

// A goroutine that starts in a bubble stays in it, and has no real time. So a
// timer that was set outside any bubble starts the watchers of those that have joined.
var joined struct {
	sync.Mutex
	all []*Bubble
}

func init() { adopt() }

func adopt() {
	joined.Lock()
	defer joined.Unlock()
	for _, b := range joined.all {
		b.mu.Lock()
		if !b.left.Load() {
			left := make(chan *Stuck) // made outside the bubble, so that both sides may use it
			b.dismiss = func() { close(left) }
			go b.watch(left, Limits{Silence: math.MaxInt64, Steps: math.MaxUint64})
		}
		b.mu.Unlock()
	}
	joined.all = nil
	time.AfterFunc(adoptEvery, adopt)
}

// Join returns the caller's bubble, which is watched until Leave. If it seems unable to go on, standard error
// says why. t is its test, or nil if that is of another type: steps are then taken only while synctest sees all blocked.
func Join(t *testing.T, name string) *Bubble {
	b := &Bubble{name: name}
	if t != nil {
		b.t, b.testEnded = t, t.Context().Err
	}
	b.identify()
	joined.Lock()
	defer joined.Unlock()
	joined.all = append(joined.all, b)
	return b
}

// Limits say when a run is taken never to end.
type Limits struct {
	// Silence is real time with no step.
	Silence time.Duration
	Steps   uint64
	// Simulated may be 0 for no limit.
	Simulated time.Duration
}

// A Stuck says why a run has not ended as it should.
type Stuck struct {
	Why string
	// Leak says that the test itself has ended. Waited says that it took the limit of real time, or of steps, to tell.
	Leak, Waited bool

	bubble *Bubble
	where  string
}

// String returns Why, and where the goroutines wait. Finding that stops the world, so for a leak it is put off until now.
func (s *Stuck) String() string {
	if s.where == "" {
		s.where = where(s.bubble.goroutines())
	}
	return s.Why + s.where
}

// Run is synctest.Test, but returns why the bubble is stuck, or nil, where that
// would panic or hang. A stuck bubble's goroutines stay behind, blocked.
func Run(t *testing.T, limits Limits, f func(*testing.T, *Bubble)) *Stuck {
	b := &Bubble{t: t, name: t.Name(), testEnded: func() error { return nil }, explored: true}
	ended, never := make(chan *Stuck, 2), make(chan struct{})
	go func() {
		defer func() { // also after the t.FailNow of a failed test
			switch problem := recover(); {
			case problem == nil:
				ended <- nil
			case strings.Contains(fmt.Sprint(problem), "has exited"):
				ended <- &Stuck{Why: "the test ended, and left goroutines behind that never do:", Leak: true, bubble: b}
			case strings.HasPrefix(fmt.Sprint(problem), "deadlock"):
				ended <- &Stuck{Why: "the test is in a deadlock:", bubble: b}
			default:
				panic(problem)
			}
		}()
		synctest.Test(t, func(t *testing.T) {
			b.mu.Lock()
			b.identify()
			b.mu.Unlock()
			if limits.Simulated > 0 {
				limit := time.AfterFunc(limits.Simulated+1, func() { // at no round time, when a sleeper may be waking too
					ended <- &Stuck{Why: fmt.Sprintf("the test has not ended after %v of simulated time:", limits.Simulated), bubble: b}
					<-never
				})
				t.Cleanup(func() { limit.Stop() })
				b.limit, b.ends = limit, time.Now().Add(limits.Simulated+1)
			}
			f(t, b)
		})
	}()
	stuck := b.watch(ended, limits)
	if stuck != nil && stuck.Waited {
		b.from(func() { go func() { <-never }() }) // that stops its clock
	}
	b.left.Store(true)
	return stuck
}

// SleepAside is time.Sleep for a time that does not count towards the limit of simulated time.
func (b *Bubble) SleepAside(d time.Duration) {
	b.mu.Lock()
	if b.limit != nil {
		b.ends = b.ends.Add(d)
		b.limit.Reset(time.Until(b.ends))
	}
	b.mu.Unlock()
	time.Sleep(d)
}

// Steps returns how many have been taken.
func (b *Bubble) Steps() uint64 { return b.steps.Load() }

// from runs f in the bubble, for a caller outside it. The runtime keeps count of a bubble's goroutines across a
// switch of coroutines only if the caller has a bubble too, and only a test that is still running can have one made.
func (b *Bubble) from(f func()) {
	if b.t == nil || b.testEnded() != nil {
		return
	}
	var helper sync.WaitGroup
	helper.Go(func() { // a race that is reported meanwhile makes synctest.Test end its caller
		done := make(chan struct{})
		synctest.Test(b.t, func(*testing.T) {
			go func() { <-done }() // keeps this bubble from seeming deadlocked meanwhile
			b.enter(f)
			close(done)
		})
	})
	helper.Wait()
}

// watch takes steps for a bubble that is stalled, until it ends or passes a limit.
func (b *Bubble) watch(ended <-chan *Stuck, limits Limits) *Stuck {
	const shortest, longest = time.Millisecond, 250 * time.Millisecond
	pause, steps, advised := 10*shortest, b.steps.Load(), false
	var silent, stalledFor time.Duration
	var all []goroutine
	for {
		began := time.Now()
		select {
		case stuck := <-ended:
			return stuck
		case <-time.After(pause):
		}
		slept := pause
		pause = min(2*pause, longest)
		switch now := b.steps.Load(); {
		case now > limits.Steps:
			return b.stuck("the clients have been busy without end, as in a loop that never pauses:", b.goroutines())
		case now != steps:
			steps, silent, stalledFor = now, 0, 0
			continue
		case time.Since(began) > 2*slept+10*shortest && silent > 0: // the machine is busy, and the bubble has had little of it
			slept /= 4
		}
		silent += slept
		if !b.hasStepper() && (advised || silent < adviseAfter) { // there is nothing to look for
			continue
		}
		fresh, taken := b.sharedLook(began)
		if taken {
			all = fresh
		} else if stalledFor == 0 {
			all = nil
		}
		stalledFor += slept
		if !stalled(all) {
			stalledFor = 0
		}
		moved := false
		if stalledFor > 0 && taken && b.hasStepper() {
			b.from(func() { moved = b.step(true, stalledFor >= hurryAfter) })
		}
		switch {
		case moved:
			steps, pause, silent, stalledFor = b.steps.Load(), shortest, 0, 0
		case b.explored && stalledFor > adviseAfter && listens(all):
			return b.stuck(advice(all), all)
		case silent > limits.Silence && stalledFor > 0:
			return b.stuck(advice(all), all)
		case silent > limits.Silence:
			return b.stuck(fmt.Sprintf("the test has done nothing with the broker for %v of real time:", limits.Silence.Round(time.Second)), b.goroutines())
		case stalledFor > adviseAfter && !advised:
			advised = true
			fmt.Fprintf(os.Stderr, "rabbitsim: if %s does not go on, this may be why: %s%s\n", b.name, advice(all), where(all))
		}
	}
}

func (b *Bubble) stuck(why string, all []goroutine) *Stuck {
	return &Stuck{Why: why, Waited: true, bubble: b, where: where(all)}
}

// advice says why a stalled bubble's time cannot pass.
func advice(all []goroutine) string {
	const overTCP = "give simtest.Explore the option simtest.WithTCP(), or call simtest.New outside a bubble"
	if frozen(all) {
		return "the synctest bubble is frozen: a goroutine waits for a mutex, and its holder cannot go on. " +
			"If the holder waits for time to pass, it never will, as synctest stops the clock while a mutex is awaited. " +
			"Where the mutex is a library's own, test over TCP: " + overTCP + "."
	}
	return "a goroutine in the synctest bubble waits for a real socket, or for something else outside the bubble, so its clock cannot move. " +
		"Test over TCP: " + overTCP + "."
}
