package main

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const retryDelay = 10 * time.Minute

var errOutOfStock = errors.New("out of stock")

func newWorker(t *testing.T, b *simtest.Broker) *Worker {
	return &Worker{URL: b.URL(), MaxRetries: 5, RetryDelay: retryDelay, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
}

// bothWays runs a test over TCP, and again in a synctest bubble.
func bothWays(t *testing.T, test func(*testing.T, *simtest.Broker, *Worker)) {
	t.Run("tcp", func(t *testing.T) {
		b := simtest.New(t, simtest.FailOnWarnings())
		test(t, b, newWorker(t, b)) // with no ReconnectDelay, which would be real time
	})
	t.Run("synctest", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			b := simtest.New(t, simtest.FailOnWarnings())
			w := newWorker(t, b)
			w.Config.Dial, w.ReconnectDelay = b.Dial, 5*time.Second
			test(t, b, w)
		})
	})
}

// start runs the worker until the test ends.
func start(t *testing.T, b *simtest.Broker, w *Worker) {
	var running sync.WaitGroup
	running.Go(func() { w.Run(t.Context()) })
	t.Cleanup(running.Wait)
	b.AwaitConsumers(Orders, 1)
}

func order(t *testing.T, b *simtest.Broker, body string) {
	_, err := b.Publish("", Orders, sim.Message{Body: []byte(body), DeliveryMode: amqp.Persistent})
	require.NoError(t, err)
}

// alwaysFail makes every attempt fail, and counts them.
func alwaysFail(w *Worker) (attempts *atomic.Int64) {
	attempts = new(atomic.Int64)
	w.Handle = func(context.Context, []byte) error {
		attempts.Add(1)
		return errOutOfStock
	}
	return attempts
}

func TestOrderIsParkedAfterFiveRetries(t *testing.T) {
	bothWays(t, func(t *testing.T, b *simtest.Broker, w *Worker) {
		attempts := alwaysFail(w)
		start(t, b, w)
		order(t, b, "order-1")

		b.Advance(5*retryDelay - time.Millisecond)
		b.AssertBodies(Retry, "order-1")
		assert.EqualValues(t, 5, attempts.Load())

		b.Advance(time.Millisecond)
		b.AssertBodies(Parking, "order-1")
		assert.EqualValues(t, 6, attempts.Load())
		b.AssertNoLoss()
	})
}

func TestNackedRetryIsTriedAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, b *simtest.Broker, w *Worker) {
		var attempts atomic.Int64
		w.Handle = func(context.Context, []byte) error {
			if attempts.Add(1) == 1 {
				b.NackNext(1) // the worker's own publish to the retry queue
			}
			return errOutOfStock
		}
		start(t, b, w)
		order(t, b, "order-1")

		b.AwaitEmpty(Orders)
		b.AssertBodies(Retry, "order-1")
		assert.EqualValues(t, 2, attempts.Load())
		b.AssertNoLoss()
	})
}

func TestRestartLosesNoOrder(t *testing.T) {
	bothWays(t, func(t *testing.T, b *simtest.Broker, w *Worker) {
		var restarted sync.Once
		w.Handle = func(_ context.Context, order []byte) error {
			if string(order) == "in hand" {
				restarted.Do(func() { assert.NoError(t, b.Restart()) })
			}
			return errOutOfStock
		}
		start(t, b, w)
		order(t, b, "waiting")
		b.AwaitEmpty(Orders)
		b.Advance(time.Minute)

		order(t, b, "in hand")
		b.AwaitBodies(Retry, "waiting", "in hand")

		b.Advance(time.Hour)
		b.AssertBodies(Parking, "waiting", "in hand")
		b.AssertNoLoss()
	})
}

// Only a bubble can test the application's own timers.
func TestWorkerKeepsDiallingARefusingBroker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t, simtest.FailOnWarnings())
		w := newWorker(t, b)
		w.Config.Dial, w.ReconnectDelay = b.Dial, time.Minute
		w.Handle = func(context.Context, []byte) error { return nil }
		start(t, b, w)

		b.RefuseConnections()
		require.NoError(t, b.DropConnections())
		order(t, b, "order-1")
		time.Sleep(150 * time.Second)
		b.AcceptConnections()

		time.Sleep(30*time.Second - time.Millisecond)
		b.AssertBodies(Orders, "order-1")
		time.Sleep(time.Millisecond)
		b.AssertBodies(Orders)
		b.AssertUnacked(Orders, 0)
	})
}
