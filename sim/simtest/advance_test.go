package simtest_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func toQueue(name string, args sim.Table) sim.Table {
	args["x-dead-letter-exchange"], args["x-dead-letter-routing-key"] = "", name
	return args
}

func has(b *simtest.Broker, queue string, n int) func() bool {
	return func() bool {
		ready, _ := b.Peek(queue)
		return len(ready) == n
	}
}

func TestAdvanceUntilInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := simtest.New(t), time.Now()
		retrying(t, b, "ack last", 7*time.Millisecond)
		fill(t, b, "work", nil, "order")
		b.AdvanceUntil(has(b, "parked", 1))
		assert.Equal(t, 5*time.Minute+42*time.Millisecond, time.Since(began))

		b.AwaitEmpty("work")
		var rang atomic.Bool
		began = time.Now()
		time.AfterFunc(5*time.Second, func() { rang.Store(true) })
		b.AdvanceUntil(rang.Load)
		assert.Equal(t, 5*time.Second, time.Since(began), "a timer of the application's")
	})
}

func TestAdvanceUntilGoesNoFurtherThanItMust(t *testing.T) {
	everywhere(t, func(t *testing.T, b *simtest.Broker) {
		began := b.Now()
		fill(t, b, "dead", nil)
		fill(t, b, "soon", toQueue("dead", sim.Table{"x-message-ttl": 1234}), "a")
		fill(t, b, "later", toQueue("dead", sim.Table{"x-message-ttl": 1235}), "b")
		b.AdvanceUntil(func() bool { return true })
		assert.Equal(t, began, b.Now())
		b.AdvanceUntil(has(b, "dead", 1))
		assert.Equal(t, 1234*time.Millisecond, b.Now().Sub(began))
		b.AssertBodies("later", "b")
	})
}

func TestAdvanceUntilWaitsForASlowHandler(t *testing.T) {
	b := simtest.New(t, simtest.WithServer(server.WithSettleTime(time.Millisecond)))
	began := b.Now()
	_, ch := open(t, b, "", "work")
	fill(t, b, "other", sim.Table{"x-message-ttl": 1000}, "kept")
	deliveries, err := ch.Consume("work", "", false, false, false, false, nil)
	require.NoError(t, err)
	var handled atomic.Bool
	go func() {
		d := <-deliveries
		time.Sleep(150 * time.Millisecond)
		handled.Store(true)
		_ = d.Ack(false)
	}()
	fill(t, b, "work", nil, "order")
	b.AdvanceUntil(handled.Load)
	assert.Equal(t, began, b.Now())
}

func TestAdvanceUntilTakesAnExpiryLast(t *testing.T) {
	b := simtest.New(t, simtest.WithServer(server.WithSettleTime(time.Hour)))
	began := b.Now()
	fill(t, b, "replies", sim.Table{"x-expires": 60_000})
	time.AfterFunc(50*time.Millisecond, func() { _, _ = b.Publish("", "replies", sim.Message{}) })
	b.AdvanceUntil(has(b, "replies", 1))
	assert.Equal(t, began, b.Now())

	b = simtest.New(t, simtest.WithServer(server.WithSettleTime(time.Millisecond)))
	fill(t, b, "replies", sim.Table{"x-expires": 60_000})
	b.AdvanceUntil(func() bool { return len(b.Queues()) == 0 })
	assert.Equal(t, time.Minute, b.Now().Sub(began))
}

func TestAdvanceUntilSaysWhatItWaitedFor(t *testing.T) {
	for want, prepare := range map[string]func(b *simtest.Broker){
		"no deadline is pending": func(*simtest.Broker) {},
		`for a consumer to settle a delivery of queue "work"`: func(b *simtest.Broker) {
			fill(t, b, "work", nil, "held")
			ch, _ := b.Channel()
			_, _, _ = ch.Get("work")
		},
		"the limit of 10000 deadlines": func(b *simtest.Broker) {
			fill(t, b, "work", nil)
			for i := range 10_001 {
				_, _ = b.Publish("", "work", sim.Message{Expiration: fmt.Sprint(i + 1)})
			}
		},
		"ten simulated years": func(b *simtest.Broker) {
			fill(t, b, "second", sim.Table{"x-message-ttl": int64(9 * 365 * 24 * 3_600_000)})
			fill(t, b, "first", toQueue("second", sim.Table{"x-message-ttl": int64(9 * 365 * 24 * 3_600_000)}), "old")
		},
	} {
		failures, _ := record(func(b *simtest.Broker) {
			prepare(b)
			b.AdvanceUntil(func() bool { return false })
		}, simtest.WithAwaitTimeout(50*time.Millisecond))
		assert.Contains(t, failures, want)
	}
}

func TestAdvanceDoesNotGiveUpInSilence(t *testing.T) {
	failures, logs := record(func(b *simtest.Broker) {
		_, ch := open(t, b, "", "work")
		_, err := ch.Consume("work", "", false, false, false, false, nil)
		assert.NoError(t, err)
		fill(t, b, "work", nil, "held")
		b.Advance(time.Minute)
	}, simtest.WithServer(server.WithSettleTime(10*time.Millisecond)), simtest.FailOnWarnings())
	assert.Empty(t, failures)
	assert.Contains(t, logs, `Advance waited 100ms of real time for a consumer of queue "work"`)
}

func TestAwaitSaysThatTheClockStandsStill(t *testing.T) {
	failures, _ := record(func(b *simtest.Broker) {
		fill(t, b, "delay", sim.Table{"x-message-ttl": 600_000}, "order")
		b.AwaitEmpty("delay")
	}, simtest.WithAwaitTimeout(time.Millisecond))
	assert.Contains(t, failures, `The clock stands still at 0s while an Await waits. In 10m0s, a message in queue "delay" is due`)
}

// BenchmarkRetryRounds sends a message a thousand times through a delay queue, against straight back to its own queue.
func BenchmarkRetryRounds(b *testing.B) {
	const rounds = 1000
	run := func(style, delayed string) time.Duration {
		broker := simtest.New(b)
		conn, err := amqp.Dial(broker.URL())
		require.NoError(b, err)
		defer func() { _ = conn.Close() }()
		ch, err := conn.Channel()
		require.NoError(b, err)
		require.NoError(b, broker.DeclareQueue("work", toQueue(delayed, sim.Table{})))
		require.NoError(b, broker.DeclareQueue("delay", toQueue("work", sim.Table{"x-message-ttl": 1000})))
		deliveries, err := ch.Consume("work", "", false, false, false, false, nil)
		require.NoError(b, err)
		var seen atomic.Int64
		finished := make(chan struct{})
		go func() {
			for d := range deliveries {
				switch {
				case seen.Add(1) > rounds:
					close(finished)
					_ = d.Ack(false)
				case style == "reject":
					_ = d.Reject(false)
				default:
					_ = ch.Publish("", delayed, false, false, amqp.Publishing{Body: d.Body})
					_ = d.Ack(false)
				}
			}
		}()
		start := time.Now()
		_, err = broker.Publish("", "work", sim.Message{})
		require.NoError(b, err)
		if delayed == "delay" {
			broker.AdvanceUntil(func() bool { return seen.Load() > rounds })
		}
		<-finished
		return time.Since(start)
	}
	for _, style := range []string{"publish-then-ack", "reject"} {
		b.Run(style, func(b *testing.B) {
			var delayed, direct time.Duration
			for b.Loop() {
				delayed, direct = delayed+run(style, "delay"), direct+run(style, "work")
			}
			b.ReportMetric(float64(delayed)/float64(direct), "x-no-delay")
			b.ReportMetric(float64(delayed.Microseconds())/float64(b.N)/rounds, "µs/round")
		})
	}
}
