package simtest_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// These applications have habits that are common in AMQP libraries.

// reconnectsAfter starts a worker that never exits, and pauses each time that it has lost its connection or failed to get one.
func reconnectsAfter(pause time.Duration, failures *atomic.Int32) func(*testing.T, *simtest.Broker) {
	return func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		give(t, b, "q", "a")
		b.Start("worker", func(ctx context.Context, app *simtest.App) error {
			for connect(app, consumer{queue: "q"}.use(ctx)) != nil && ctx.Err() == nil {
				failures.Add(1)
				select {
				case <-ctx.Done():
				case <-time.After(pause):
				}
			}
			return nil
		})
		b.AwaitIdle()
	}
}

func TestALongPauseBeforeReconnectingIsWaitedForOverTCP(t *testing.T) {
	t.Parallel()
	cut := simtest.WithFaults(simtest.Fault{Kind: simtest.Cut, At: "ack"})
	passes(t, reconnectsAfter(11*time.Second, new(atomic.Int32)), simtest.WithTCP(), cut, simtest.WithParallel(2))
}

func TestTheWaitForAClientThatIsAwayEnds(t *testing.T) {
	pausing := func(pause time.Duration) func(*testing.T, *simtest.Broker) {
		return func(t *testing.T, b *simtest.Broker) {
			simtest.SetBackOff(b, 35*time.Minute)
			reconnectsAfter(pause, new(atomic.Int32))(t, b)
		}
	}
	passes(t, pausing(34*time.Minute), simtest.WithFaults(simtest.Fault{Kind: simtest.Restart, At: "ack"}))
	finds(t, pausing(2*time.Hour), only(simtest.Fault{Kind: simtest.Cut, At: "delivery"}), "stranded")
}

func TestARestartOverTCPRefusesDialsOnlyForATime(t *testing.T) {
	t.Parallel()
	for times, wantFailures := range map[int]int32{0: 2, 3: 4} {
		var failures atomic.Int32
		restart := simtest.Fault{Kind: simtest.Restart, At: "ack", For: time.Millisecond, Times: times}
		passes(t, reconnectsAfter(20*time.Millisecond, &failures), simtest.WithTCP(), simtest.WithFaults(restart))
		assert.Equal(t, wantFailures, failures.Load(), "the lost connection and the refused dials, with Times %d", times)
	}
}

func TestASilenceThatAMutexCutsShortEndsTheConnection(t *testing.T) {
	t.Parallel()
	finds(t, func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		persist(t.Context(), b, func(ch *amqp.Channel) error {
			var mu sync.Mutex
			mu.Lock()
			defer mu.Unlock()
			go func() { mu.Lock(); mu.Unlock() }() //nolint:staticcheck // it only waits
			return errors.Join(ch.Confirm(false), publish(ch, "", "q", durable("a")))
		})
	}, only(simtest.Fault{Kind: simtest.Silent, At: "publish"}), "0 of 2 runs", "the fault had to end early")
}

func TestAPanicIsTheHeadlineOfWhatItLeavesUndone(t *testing.T) {
	port := 40000
	summary := finds(t, func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		give(t, b, "q", "a")
		b.Start("worker", func(ctx context.Context, app *simtest.App) error {
			if connect(app, consumer{queue: "q"}.use(ctx)) != nil {
				port++
				panic(fmt.Sprint("no broker at port ", port))
			}
			return nil
		})
	}, only(simtest.Fault{Kind: simtest.Cut, At: "delivery"}), "2 of 2 runs with faults failed, for 1 cause")
	assert.Contains(t, summary, `app "worker": panic: no broker`)
}

func TestADeclarationInMidWorkIsNotStartUp(t *testing.T) {
	declaresEachTime := func(_ *testing.T, b *simtest.Broker) {
		_ = connect(b, func(ch *amqp.Channel) error {
			for _, body := range three {
				if _, err := ch.QueueDeclare("q", true, false, false, false, nil); err != nil {
					return err
				}
				_ = ch.Publish("", "q", false, false, durable(body))
			}
			return nil
		})
	}
	finds(t, declaresEachTime, only(simtest.Fault{Kind: simtest.Cut, At: "queue.declare", Nth: 1}), "start-up: ")
	assert.NotContains(t, finds(t, declaresEachTime, only(simtest.Fault{Kind: simtest.Cut, At: "queue.declare", Nth: 2}), "lost: 1 of 3"), "start-up")
}

func TestAnAwaitInABubbleTellsOfWithTCP(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures, _ := record(func(b *simtest.Broker) { b.AwaitConsumers("q", 1) })
		assert.Contains(t, failures, "simtest.WithTCP()")
	})
}

func leaksAtEachFailure(t *testing.T) {
	simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		give(t, b, "q", "a")
		go func() {
			for connect(b, consumer{queue: "q"}.use(t.Context())) != nil {
				go func() { select {} }()
				time.Sleep(time.Second)
			}
		}()
	}, simtest.WithFaults(simtest.Fault{Kind: simtest.Cut, At: "basic.consume"}, simtest.Fault{Kind: simtest.Cut, At: "ack"}))
}

func TestALeakAtEachFailureIsOneFinding(t *testing.T) {
	out, passed := runChild(t, "leak at each failure")
	assert.False(t, passed)
	assert.Contains(t, out, "left goroutines behind")
	assert.Contains(t, out, "4 of 4 runs with faults failed, for 1 cause")
	assert.NotContains(t, out, "start-up")
}

func TestAStoryDoesNotCountARefusedSubscription(t *testing.T) {
	_, stories, _ := findings(t, func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		give(t, b, "q", "a")
		for range 2 {
			go func() { _ = connect(b, consumer{queue: "q"}.use(t.Context())) }()
			time.Sleep(time.Second)
		}
	}, simtest.WithFaults(simtest.Fault{Kind: simtest.Cancel, At: "delivery"}))
	assert.Contains(t, stories, "1s  connected")
	assert.NotContains(t, stories, "consumed from")
}
