package bubble

import (
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests check what the package relies on and Go does not promise.

var roomy = Limits{Silence: time.Minute, Steps: 1 << 30}

type stepper func() bool

func (s stepper) Step() bool { return s() }
func (stepper) Hurry() bool  { return false }

func TestAStepComesOnlyOnceAllAreBlockedAndTakesNoTime(t *testing.T) {
	require.Nil(t, Run(t, roomy, func(t *testing.T, b *Bubble) {
		var busy, steps atomic.Int32
		b.SetStepper(stepper(func() bool {
			assert.Zero(t, busy.Load())
			steps.Add(1)
			return false
		}))
		b.Wait()
		began := time.Now()
		for round := range int32(200) {
			busy.Add(4)
			for range 4 {
				go func() {
					b.Request()
					runtime.Gosched()
					busy.Add(-1)
				}()
			}
			require.True(t, b.Wait())
			require.Equal(t, round+2, steps.Load())
		}
		assert.Zero(t, time.Since(began))
		b.Leave()
	}))
}

func TestAStepIsTakenFromOutsideWhileAMutexIsAwaited(t *testing.T) {
	require.Nil(t, Run(t, roomy, func(t *testing.T, b *Bubble) {
		var mu sync.Mutex
		release := make(chan struct{})
		b.SetStepper(stepper(sync.OnceValue(func() bool { close(release); return false })))
		mu.Lock()
		go func() {
			<-release
			mu.Unlock()
		}()
		b.Request()
		mu.Lock()
		time.Sleep(time.Hour) // the runtime's count of the bubble's goroutines is still right
		b.Leave()
	}))
}

func TestADumpTellsASocketFromWhatSynctestCanWaitFor(t *testing.T) {
	require.Nil(t, Run(t, roomy, func(t *testing.T, b *Bubble) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		go func() { _, _ = l.Accept() }()
		assert.False(t, b.Wait())
		assert.True(t, listens(b.goroutines()))
		require.NoError(t, l.Close())
		b.Leave()
	}))
}

func TestWhyARunIsStuck(t *testing.T) {
	for want, f := range map[string]func(*Bubble){
		`^the test is in a deadlock:`:                             func(*Bubble) { <-make(chan int) },
		`^the test ended, and left goroutines behind that never`:  func(*Bubble) { go func() { <-make(chan int) }() },
		`^the test has not ended after 1h0m0s of simulated time:`: func(*Bubble) { time.Sleep(2 * time.Hour) },
		`^the clients have been busy without end`: func(b *Bubble) {
			for b.Wait() {
			}
			<-make(chan int)
		},
	} {
		t.Run("", func(t *testing.T) {
			limits := Limits{Silence: time.Minute, Steps: 100}
			if strings.Contains(want, "simulated") {
				limits.Simulated = time.Hour
			}
			stuck := Run(t, limits, func(_ *testing.T, b *Bubble) { f(b) })
			require.NotNil(t, stuck)
			assert.Regexp(t, want, stuck.String())
		})
	}
}
