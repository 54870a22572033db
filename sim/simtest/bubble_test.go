package simtest_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/testlimit"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func TestEveryGoroutineOfABubbleGetsItsClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() { assert.Equal(t, 2000, simtest.New(t).Now().UTC().Year()) })
		}
		wg.Wait()
	})
}

func TestNewDoesNotWaitForASocketInItsBubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web := httptest.NewServer(http.NotFoundHandler())
		defer web.Close()
		assert.Equal(t, 2000, simtest.New(t).Now().UTC().Year())
	})
}

// consume answers each delivery of a queue on a goroutine of its own.
func consume(t *testing.T, ch *amqp.Channel, queue string, handle func(amqp.Delivery)) {
	deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
	require.NoError(t, err)
	go func() {
		for d := range deliveries {
			handle(d)
		}
	}()
}

func TestAnEndlessRequeueLetsTimePass(t *testing.T) {
	testlimit.Set(t, &host.LoopReturns, 200)
	for name, args := range map[string]sim.Table{"requeue": nil, "dead-letter": {"x-dead-letter-exchange": ""}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := simtest.New(t)
				require.NoError(t, b.DeclareQueue("jobs", args))
				_, ch := open(t, b, "")
				began := time.Now()
				consume(t, ch, "jobs", func(d amqp.Delivery) {
					if string(d.Body) == "poison" && time.Since(began) < 24*time.Hour {
						_ = d.Nack(false, args == nil)
					} else {
						_ = d.Ack(true)
					}
				})
				require.True(t, confirmed(ch, "", "jobs", "poison"))
				time.Sleep(23 * time.Hour)
				require.True(t, confirmed(ch, "", "jobs", "sound"))
				b.AssertUnacked("jobs", 1)
				assert.Contains(t, b.Stories("sound")[0].String(), `23h0m0s  acknowledged`, "other messages are not held up")
				require.Len(t, b.Warnings(), 1)
				assert.Contains(t, b.Warnings()[0].String(), `requeue-loop: at 0s, a consumer of queue "jobs"`)

				b.Advance(3 * time.Hour)
				b.AssertUnacked("jobs", 0)
				b.AssertReady("jobs", 0)
			})
		})
	}
}

func TestManyRequeuesThatEndAreLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, left := simtest.New(t, simtest.FailOnWarnings()), 10_000
		_, ch := open(t, b, "", "jobs")
		consume(t, ch, "jobs", func(d amqp.Delivery) {
			left--
			_ = d.Nack(false, left > 0)
		})
		require.True(t, confirmed(ch, "", "jobs", "a"))
		b.AssertUnacked("jobs", 0)
	})
}

func TestTeardownWaitsForTheApplication(t *testing.T) {
	for range 200 {
		synctest.Test(t, func(t *testing.T) {
			b := simtest.New(t)
			conn, _ := open(t, b, "")
			closed := conn.NotifyClose(make(chan *amqp.Error, 1))
			go func() {
				select {
				case <-t.Context().Done():
				case <-closed:
					t.Error("the broker closed before the application could")
				}
				_ = conn.Close()
				time.Sleep(time.Minute) // as in a pause before it would reconnect
			}()
		})
	}
}

func TestTeardownDoesNotWaitForASocket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(httptest.NewServer(http.NotFoundHandler()).Close)
		open(t, simtest.New(t), "")
	})
}

func TestDiallingWithNoPauseLetsTimePass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t)
		b.RefuseConnections()
		time.AfterFunc(time.Minute, b.AcceptConnections)
		began := time.Now()
		for _, err := b.Dial("", ""); err != nil; _, err = b.Dial("", "") {
		}
		assert.InDelta(t, 60, time.Since(began).Seconds(), 1)
	})
}

func TestLockStepTakesNoTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began, done := simtest.New(t, simtest.WithLockStep()), time.Now(), false
		go func() {
			_, ch := open(t, b, "", "q")
			done = confirmed(ch, "", "q", "a")
		}()
		synctest.Wait()
		assert.True(t, done)
		assert.Zero(t, time.Since(began))
	})
}

func TestLockStepGoesOnPastAMutex(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t, simtest.WithLockStep())
		_, ch := open(t, b, "", "q")
		b.Inject(simtest.Fault{Kind: simtest.Delay, At: "confirm"})
		var mu sync.Mutex
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				mu.Lock()
				defer mu.Unlock()
				assert.True(t, confirmed(ch, "", "q", "a"))
			})
		}
		wg.Wait()
		b.AssertReady("q", 3)
	})
}

func TestTeardownLetsTheApplicationCloseButDeliversNothingNew(t *testing.T) {
	var closed error
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t, simtest.WithLockStep())
		conn, ch := open(t, b, "", "work")
		fill(t, b, "delay", toQueue("work", sim.Table{"x-message-ttl": 1000}), "late")
		deliveries, err := ch.Consume("work", "", true, false, false, false, nil)
		require.NoError(t, err)
		go func() {
			for range deliveries {
				t.Error("a delivery came after the test had ended")
			}
		}()
		other, _ := open(t, b, "")
		go func() {
			<-t.Context().Done()
			time.Sleep(50 * time.Millisecond)
			_, _ = other.Channel()
			time.Sleep(50 * time.Millisecond)
			closed = errors.Join(other.Close(), map[bool]error{true: amqp.ErrClosed}[conn.IsClosed()])
		}()
	})
	assert.NoError(t, closed)
}
