package simtest_test

import (
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// The waiting rule is tested in package host, where real time costs nothing. These tests put it on real sockets.

var handlerRuns = flag.Int("handlers", 0, "run each kind of handler so many times, with its work spread over a range")

var handlerStyles = []string{"ack first", "ack last", "auto-ack"}

// retrying starts a worker that sends each message through a one-minute delay queue five times, and then parks it.
func retrying(t *testing.T, b *simtest.Broker, style string, work time.Duration) {
	_, ch := open(t, b, "", "work", "parked")
	require.NoError(t, b.DeclareQueue("delay", toQueue("work", sim.Table{"x-message-ttl": 60_000})))
	deliveries, err := ch.Consume("work", "", style == "auto-ack", false, false, false, nil)
	require.NoError(t, err)
	go func() {
		for d := range deliveries {
			if style == "ack first" {
				_ = d.Ack(false)
			}
			time.Sleep(work)
			tries, _ := d.Headers["tries"].(int32)
			next := map[bool]string{true: "delay", false: "parked"}[tries < 5]
			_ = ch.Publish("", next, false, false, amqp.Publishing{Body: d.Body, Headers: amqp.Table{"tries": tries + 1}})
			if style == "ack last" {
				_ = d.Ack(false)
			}
		}
	}()
}

// parkedAt runs the retries beside other deadlines, which a clock that did not wait would run on to.
// It returns when the message was parked, or -1 if it was not.
func parkedAt(t *testing.T, b *simtest.Broker, call, style string, work time.Duration) time.Duration {
	retrying(t, b, style, work)
	fill(t, b, "other", nil)
	for i := range 10 {
		_, err := b.Publish("", "other", sim.Message{Expiration: fmt.Sprint(30_000 + i*60_000)})
		require.NoError(t, err)
	}
	began := b.Now()
	fill(t, b, "work", nil, "order")
	if call == "AdvanceUntil" {
		b.AdvanceUntil(has(b, "parked", 1))
		return b.Now().Sub(began)
	}
	b.Advance(time.Hour)
	for _, e := range b.Trace().Events {
		if e.Kind == sim.EventEnqueued && e.Queue == "parked" {
			return e.At
		}
	}
	return -1
}

// eachHandler runs all its cases at once, since they only sleep. Without -handlers each works for the longest time.
func eachHandler(t *testing.T, least, most time.Duration, test func(t *testing.T, call, style string, work time.Duration)) {
	t.Parallel()
	for _, call := range []string{"Advance", "AdvanceUntil"} {
		var cases sync.WaitGroup
		for _, style := range handlerStyles {
			for i := range max(*handlerRuns, 1) {
				work := most - (most-least)*time.Duration(i)/time.Duration(max(*handlerRuns-1, 1))
				cases.Go(func() {
					t.Run(fmt.Sprint(call, "/", style, "/", work), func(t *testing.T) { test(t, call, style, work) })
				})
			}
		}
		if *handlerRuns > 0 {
			cases.Wait()
		}
		defer cases.Wait()
	}
}

func TestHandlersOverTCPGiveTheRightTime(t *testing.T) {
	most := 20 * time.Millisecond
	if *handlerRuns > 0 {
		most = 200 * time.Millisecond
	}
	eachHandler(t, 0, most, func(t *testing.T, call, style string, work time.Duration) {
		assert.Equal(t, 5*time.Minute, parkedAt(t, simtest.New(t, simtest.FailOnWarnings()), call, style, work))
	})
}

func TestSlowerHandlersOverTCPGiveTheRightTimeOrTheCause(t *testing.T) {
	if *handlerRuns == 0 {
		t.Skip("slow: run it with -handlers")
	}
	eachHandler(t, 200*time.Millisecond, 3*time.Second, func(t *testing.T, call, style string, work time.Duration) {
		failures, _ := record(func(b *simtest.Broker) {
			assert.Equal(t, 5*time.Minute, parkedAt(t, b, call, style, work))
			t.Log("the right time")
		})
		if failures != "" {
			assert.Contains(t, failures, `consumer-late: a consumer of queue "work" was too slow for the clock`)
			t.Log("the cause")
		}
	})
}

func TestALateConsumerEndsTheTest(t *testing.T) {
	for call, move := range map[string]func(*simtest.Broker){
		"Advance":      func(b *simtest.Broker) { b.Advance(time.Hour) },
		"AdvanceUntil": func(b *simtest.Broker) { b.AdvanceUntil(has(b, "other", 0)) },
	} {
		t.Run(call, func(t *testing.T) {
			failures, _ := record(func(b *simtest.Broker) {
				_, ch := open(t, b, "", "work")
				fill(t, b, "delay", sim.Table{"x-message-ttl": 60_000})
				fill(t, b, "other", sim.Table{"x-message-ttl": 1000}, "other")
				deliveries, err := ch.Consume("work", "", true, false, false, false, nil)
				assert.NoError(t, err)
				began := b.Now()
				go func() {
					d := <-deliveries
					for b.Now().Equal(began) { // it is too slow, however long the clock waits
						time.Sleep(time.Millisecond)
					}
					_ = ch.Publish("", "delay", false, false, amqp.Publishing{Body: d.Body})
				}()
				fill(t, b, "work", nil, "order")
				move(b)
				t.Error("the test went on")
			}, simtest.WithServer(server.WithSettleTime(200*time.Millisecond)))
			assert.Contains(t, failures, `consumer-late: a consumer of queue "work" was too slow for the clock: `+
				`its message came at 0s, but it published only after the clock had moved on without it to 1s`)
			assert.Contains(t, failures, "WithSettleTime")
		})
	}
}
