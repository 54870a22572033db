package bubble

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// These are real times. A bubble is frozen once it has waited for a mutex for so long.
const (
	joinedPatience = 5 * time.Second
	runPatience    = time.Second
	adoptEvery     = 100 * time.Millisecond
)

// A goroutine that starts in a bubble stays in it, and has no real time. So a
// timer that was set outside any bubble starts the watchers of those that have joined.
var joined struct {
	sync.Mutex
	all map[*Bubble]struct{}
}

func init() { adopt() }

func adopt() {
	joined.Lock()
	defer joined.Unlock()
	for b := range joined.all {
		b.mu.Lock()
		if !b.left.Load() {
			left := make(chan string) // made outside the bubble, so that both sides may use it
			b.dismiss = func() { close(left) }
			go func() {
				if why := b.watch(left, joinedPatience, math.MaxInt64); why != "" {
					panic("simtest: " + why) // the test can neither end nor be ended
				}
			}()
		}
		b.mu.Unlock()
	}
	joined.all = map[*Bubble]struct{}{}
	time.AfterFunc(adoptEvery, adopt)
}

// Join returns the caller's bubble, which is watched until Leave. If it freezes,
// the program panics with the cause.
func Join() *Bubble {
	b := &Bubble{}
	b.identify()
	joined.Lock()
	defer joined.Unlock()
	joined.all[b] = struct{}{}
	return b
}

// Limits say when a run is taken never to end. Simulated may be 0 for no limit.
type Limits struct{ Real, Simulated time.Duration }

// Run is synctest.Test, but returns why and where the bubble is stuck, or "", where
// that would panic or hang. A stuck bubble's goroutines stay behind, blocked.
func Run(t *testing.T, limits Limits, f func(*testing.T, *Bubble)) (stuck string) {
	b, ended, never := &Bubble{}, make(chan string, 2), make(chan struct{})
	go func() {
		defer func() { // also after the t.FailNow of a failed test
			switch problem := recover(); {
			case problem == nil:
				ended <- ""
			case strings.Contains(fmt.Sprint(problem), "has exited"):
				ended <- "the test ended, and left goroutines behind that never do:" + where(b.goroutines())
			case strings.HasPrefix(fmt.Sprint(problem), "deadlock"):
				ended <- "the test is in a deadlock:" + where(b.goroutines())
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
					ended <- fmt.Sprintf("the test has not ended after %v of simulated time:%s", limits.Simulated, where(b.goroutines()))
					<-never
				})
				t.Cleanup(func() { limit.Stop() })
			}
			f(t, b)
		})
	}()
	if stuck = b.watch(ended, runPatience, limits.Real); stuck != "" {
		b.from(func() { go func() { <-never }() }) // that stops its clock
		b.left.Store(true)
	}
	return stuck
}

// from runs f in the bubble, for a caller outside it. The runtime keeps count of
// a bubble's goroutines across a switch of coroutines only if the caller has a bubble too.
func (b *Bubble) from(f func()) {
	done := make(chan struct{})
	synctest.Test(new(testing.T), func(*testing.T) {
		go func() { <-done }() // keeps this bubble from seeming deadlocked meanwhile
		b.enter(f)
		close(done)
	})
}

// watch takes steps for a bubble that is stalled, until it ends or is stuck.
func (b *Bubble) watch(ended <-chan string, patience, limit time.Duration) (stuck string) {
	const shortest, longest = time.Millisecond, time.Second
	began, pause, steps := time.Now(), 5*shortest, b.steps.Load()
	var stalledSince time.Time
	for {
		select {
		case stuck = <-ended:
			return stuck
		case <-time.After(pause):
		}
		if time.Since(began) > limit {
			return fmt.Sprintf("the test has not ended after %v of real time:%s", limit.Round(time.Millisecond), where(b.goroutines()))
		}
		var all []goroutine
		if now := b.steps.Load(); now == steps {
			all = b.goroutines()
		}
		moved := false
		if stalled(all) {
			b.from(func() { moved = b.step(true) })
		}
		if steps, pause = b.steps.Load(), min(2*pause, longest); moved {
			pause = shortest
		}
		switch {
		case moved || !frozen(all):
			stalledSince = time.Time{}
		case stalledSince.IsZero():
			stalledSince = time.Now()
		case time.Since(stalledSince) > patience:
			return "the synctest bubble is frozen: a goroutine waits for a mutex, and its holder cannot go on. " +
				"If the holder waits for time to pass, it never will, as synctest stops the clock while a mutex is awaited. " +
				"Where the mutex is a library's own, test over TCP: simtest.New outside a bubble, with the application on b.URL()." + where(all)
		}
	}
}
