package server_test

import (
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

// These tests run in a bubble only to measure Advance's real-time waits exactly.
// The broker keeps its own clock.

// retryLoop has each message in "wait" come to "work" a minute later.
func retryLoop(r *rig, autoAck bool, handle func(*amqp.Channel, amqp.Delivery)) (rounds chan struct{}) {
	_, ch := r.channel("work")
	require.NoError(r.t, r.DeclareQueue("wait", sim.Table{"x-message-ttl": 60000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work"}))
	deliveries, err := ch.Consume("work", "", autoAck, false, false, false, nil)
	require.NoError(r.t, err)
	rounds = make(chan struct{}, 100)
	go func() {
		for d := range deliveries {
			rounds <- struct{}{}
			handle(ch, d)
		}
	}()
	require.NoError(r.t, ch.Publish("", "wait", false, false, text("a")))
	return rounds
}

func TestAdvanceWaitsForConsumers(t *testing.T) {
	again := func(ch *amqp.Channel) { _ = ch.Publish("", "wait", false, false, text("a")) }
	for name, tc := range map[string]struct {
		autoAck bool
		handle  func(*amqp.Channel, amqp.Delivery)
	}{
		"slow, then ack": {false, func(ch *amqp.Channel, d amqp.Delivery) {
			time.Sleep(900 * time.Millisecond)
			again(ch)
			_ = d.Ack(false)
		}},
		"ack, then publish": {false, func(ch *amqp.Channel, d amqp.Delivery) {
			_ = d.Ack(false)
			time.Sleep(time.Millisecond)
			again(ch)
		}},
		"transaction": {false, func(ch *amqp.Channel, d amqp.Delivery) {
			_ = ch.Tx()
			_ = d.Ack(false)
			time.Sleep(500 * time.Millisecond)
			again(ch)
			_ = ch.TxCommit()
		}},
		"auto-ack": {true, func(ch *amqp.Channel, _ amqp.Delivery) {
			time.Sleep(5 * time.Millisecond)
			again(ch)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := inMemory(t)
				rounds := retryLoop(r, tc.autoAck, tc.handle)
				require.NoError(t, r.Advance(10*time.Minute))
				assert.Len(t, rounds, 10)
				assert.Len(t, r.bodies("wait"), 1)
			})
		})
	}
}

func TestSilentConsumerCostsTheSettleTimeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := inMemory(t, server.WithSettleTime(3*time.Second)), time.Now()
		retryLoop(r, false, func(*amqp.Channel, amqp.Delivery) {})
		for range 10 {
			require.NoError(t, r.Advance(time.Minute))
			_, err := r.Publish("", "wait", sim.Message{})
			require.NoError(t, err)
		}
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}

func TestConsumerThatCatchesUpIsWaitedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, pause := inMemory(t), 2*time.Second
		rounds := retryLoop(r, false, func(ch *amqp.Channel, d amqp.Delivery) {
			time.Sleep(pause)
			pause = 100 * time.Millisecond
			_ = ch.Publish("", "wait", false, false, text("a"))
			_ = d.Ack(false)
		})
		require.NoError(t, r.Advance(time.Minute))
		time.Sleep(5 * time.Second)
		require.NoError(t, r.Advance(5*time.Minute))
		assert.Len(t, rounds, 6)
	})
}

func TestAdvanceWithNothingDeliveredDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := inMemory(t), time.Now()
		retryLoop(r, false, nil)
		require.NoError(t, r.Advance(time.Minute-time.Millisecond))
		assert.Zero(t, time.Since(start))
	})
}
