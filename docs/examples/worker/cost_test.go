package main

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

var cost = flag.Bool("cost", false, "run TestCost, which declares and deletes the worker's queues at RABBITMQ_URL")

// TestCost times a whole test, from start to stop, against the same on the RabbitMQ at RABBITMQ_URL,
// where the delay is cut to 100 ms. It is a benchmark, but synctest needs a *testing.T.
func TestCost(t *testing.T) {
	url := os.Getenv("RABBITMQ_URL")
	if !*cost || url == "" {
		t.Skip("a measurement: give -cost, and set RABBITMQ_URL")
	}
	simulated := func(t *testing.T, inMemory bool, wait func(*simtest.Broker)) {
		b := simtest.New(t)
		w := newWorker(t, b)
		if inMemory {
			w.Config.Dial = b.Dial
		}
		attempts := alwaysFail(w)
		start(t, b, w)
		order(t, b, "order-1")
		wait(b)
		b.AssertBodies(Parking, "order-1")
		require.EqualValues(t, 6, attempts.Load())
	}
	advance := func(b *simtest.Broker) { b.Advance(5 * retryDelay) }
	until := func(b *simtest.Broker) {
		b.AdvanceUntil(func() bool { info, _ := b.Queue(Parking); return info.Ready == 1 })
	}
	ways := []struct {
		name string
		runs int
		test func(*testing.T)
	}{
		{"RabbitMQ", 1, func(t *testing.T) { onRabbitMQ(t, url) }},
		{"synctest", 100, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { simulated(t, true, advance) }) }},
		{"TCP, AdvanceUntil", 1, func(t *testing.T) { simulated(t, false, until) }},
		{"TCP, Advance", 1, func(t *testing.T) { simulated(t, false, advance) }},
	}
	t.Run("warm-up", ways[0].test)
	const turns = 5
	spent := make([]time.Duration, len(ways))
	for range turns {
		for i, way := range ways {
			began := time.Now()
			for range way.runs {
				t.Run(way.name, way.test)
			}
			spent[i] += time.Since(began) / time.Duration(way.runs*turns)
		}
	}
	for i, way := range ways {
		t.Logf("%-17s %9v a test, %5.1f times as fast", way.name, spent[i].Round(time.Microsecond), float64(spent[0])/float64(spent[i]))
	}
}

func onRabbitMQ(t *testing.T, url string) {
	conn, err := amqp.Dial(url)
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	ch, err := conn.Channel()
	require.NoError(t, err)
	w := &Worker{URL: url, MaxRetries: 5, RetryDelay: 100 * time.Millisecond, Log: slog.New(slog.DiscardHandler)}
	attempts := alwaysFail(w)
	require.NoError(t, w.declare(ch))
	parked, err := ch.Consume(Parking, "", true, false, false, false, nil)
	require.NoError(t, err)

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	require.NoError(t, ch.Publish("", Orders, false, false, amqp.Publishing{Body: []byte("order-1"), DeliveryMode: amqp.Persistent}))
	d := <-parked
	stop()
	running.Wait()
	require.Equal(t, "order-1", string(d.Body))
	require.EqualValues(t, 6, attempts.Load())
	for _, q := range []string{Orders, Retry, Parking} {
		_, err := ch.QueueDelete(q, false, false, false)
		require.NoError(t, err)
	}
}
