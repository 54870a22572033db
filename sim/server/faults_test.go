package server_test

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

func TestDropAndRefuseConnections(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		conn, ch := r.channel("q")
		closes := conn.NotifyClose(make(chan *amqp.Error, 1))
		require.NoError(t, ch.Publish("", "q", false, false, text("a")))
		_, _, err := ch.Get("q", false)
		require.NoError(t, err)

		r.RefuseConnections()
		_, err = r.connect()
		require.Error(t, err)
		require.NoError(t, ch.Qos(1, 0, false), "an open connection goes on")

		require.NoError(t, r.DropConnections())
		assert.False(t, receive(t, closes).Server, "the broker said nothing")

		r.AcceptConnections()
		_, ch = r.channel()
		d, _, err := ch.Get("q", true)
		require.NoError(t, err)
		assert.True(t, d.Redelivered)
	})
}

func TestBlockedPublishersWaitAndOthersGoOn(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		conn, publisher := r.channel("q")
		alarms := conn.NotifyBlocked(make(chan amqp.Blocking, 2))
		require.NoError(t, publisher.Publish("", "q", false, false, text("before")))

		r.BlockPublishers()
		require.NoError(t, publisher.Qos(1, 0, false))
		assert.Empty(t, alarms, "a connection is blocked only once it publishes")
		require.NoError(t, publisher.Publish("", "q", false, false, text("one")))
		require.NoError(t, publisher.Publish("", "q", false, false, text("two")))
		assert.Equal(t, amqp.Blocking{Active: true, Reason: "low on memory"}, receive(t, alarms))

		_, consumer := r.channel()
		d, _, err := consumer.Get("q", true)
		require.NoError(t, err)
		assert.Equal(t, "before", string(d.Body))
		assert.Empty(t, r.bodies("q"))

		r.UnblockPublishers()
		assert.Equal(t, []string{"one", "two"}, r.bodies("q"))
		assert.False(t, receive(t, alarms).Active)
	})
}

func TestBlockedPublisherWithMuchToSay(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		conn, ch := r.channel("q")
		alarms := conn.NotifyBlocked(make(chan amqp.Blocking, 2))
		r.BlockPublishers()
		done := make(chan int, 1)
		go func() {
			for range 200 {
				assert.NoError(t, ch.Publish("", "q", false, false, amqp.Publishing{Body: make([]byte, 100_000)}))
			}
			q, _ := ch.QueueDeclarePassive("q", true, false, false, false, nil)
			done <- q.Messages
		}()
		receive(t, alarms)
		r.UnblockPublishers()
		assert.Equal(t, 200, receive(t, done))
	})
}

// The expectations are what RabbitMQ 4.2.5 had after the same steps and a clean restart.
func TestRestart(t *testing.T) {
	r := inMemory(t)
	conn, ch := r.channel("classic", "dead")
	closes := conn.NotifyClose(make(chan *amqp.Error, 1))
	declare := func(name string, durable, autoDelete, exclusive bool, args amqp.Table) {
		_, err := ch.QueueDeclare(name, durable, autoDelete, exclusive, false, args)
		require.NoError(t, err)
	}
	publish := func(queue, body string, mode uint8) {
		require.NoError(t, ch.Publish("", queue, false, false, amqp.Publishing{Body: []byte(body), DeliveryMode: mode}))
	}
	hold := func(queue string) {
		_, found, err := ch.Get(queue, false)
		require.True(t, found, err)
	}
	declare("quorum", true, false, false, amqp.Table{"x-queue-type": "quorum"})
	for _, q := range []string{"classic", "quorum"} {
		publish(q, "p1", amqp.Persistent)
		publish(q, "t1", amqp.Transient)
		publish(q, "p2", amqp.Persistent)
		publish(q, "t2", amqp.Transient)
		hold(q)
		hold(q)
	}
	declare("limit", true, false, false, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 0, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
	publish("limit", "limit", amqp.Persistent)
	hold("limit")
	declare("transient", false, false, false, nil)
	declare("exclusive", true, false, true, nil)
	declare("never-used", true, true, false, nil)
	declare("used", true, true, false, nil)
	_, err := ch.Consume("used", "", false, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, ch.ExchangeDeclare("transient", "fanout", false, false, false, false, nil))
	require.NoError(t, ch.QueueBind("never-used", "", "transient", false, nil))

	require.NoError(t, r.Restart())
	assert.Equal(t, "CONNECTION_FORCED - broker forced connection closure with reason 'shutdown'", receive(t, closes).Reason)

	_, ch = r.channel()
	drain := func(queue string) (got []string) {
		for d, found, _ := ch.Get(queue, true); found; d, found, _ = ch.Get(queue, true) {
			got = append(got, fmt.Sprintf("%s %t %v", d.Body, d.Redelivered, d.Headers["x-delivery-count"]))
		}
		return got
	}
	assert.Equal(t, []string{"p1 true <nil>", "p2 false <nil>"}, drain("classic"))
	assert.Equal(t, []string{"p1 true 1", "t1 true 1", "p2 false <nil>", "t2 false <nil>"}, drain("quorum"))
	assert.Equal(t, []string{"limit"}, r.bodies("dead"))
	for _, gone := range []string{"transient", "exclusive", "used"} {
		_, err := r.Peek(gone)
		assert.Error(t, err, gone)
	}
	require.NoError(t, ch.Publish("transient", "", false, false, text("bound")))
	assert.Equal(t, []string{"bound"}, r.bodies("never-used"), "exchanges and bindings survive, durable or not")
}

func TestRestartKeepsTTLsAndRenewsExpires(t *testing.T) {
	r := inMemory(t)
	require.NoError(t, r.DeclareQueue("q", sim.Table{"x-message-ttl": 6000, "x-expires": 10000}))
	_, err := r.Publish("", "q", sim.Message{Body: []byte("a"), DeliveryMode: amqp.Persistent})
	require.NoError(t, err)
	require.NoError(t, r.Advance(5*time.Second))
	require.NoError(t, r.Restart())
	assert.Len(t, r.bodies("q"), 1)

	require.NoError(t, r.Advance(time.Second))
	assert.Empty(t, r.bodies("q"))
	require.NoError(t, r.Advance(9*time.Second-time.Millisecond))
	assert.Empty(t, r.bodies("q"))
	require.NoError(t, r.Advance(time.Millisecond))
	_, err = r.Peek("q")
	assert.Error(t, err)
}
