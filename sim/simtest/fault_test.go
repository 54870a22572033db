package simtest_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// open connects with a name, in confirm mode, and declares durable queues.
func open(t *testing.T, b *simtest.Broker, name string, queues ...string) (*amqp.Connection, *amqp.Channel) {
	config := amqp.Config{Properties: amqp.Table{"connection_name": name}}
	if strings.Contains(b.URL(), ":0/") {
		config.Dial = b.Dial
	}
	conn, err := amqp.DialConfig(b.URL(), config)
	require.NoError(t, err)
	ch, err := conn.Channel()
	require.NoError(t, err)
	require.NoError(t, ch.Confirm(false))
	for _, q := range queues {
		require.NoError(t, b.DeclareQueue(q, nil))
	}
	return conn, ch
}

// confirmed publishes, and reports whether an ack came.
func confirmed(ch *amqp.Channel, exchange, key, body string) bool {
	confirm, err := ch.PublishWithDeferredConfirm(exchange, key, false, false, amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent})
	return err == nil && confirm.Wait()
}

func everywhere(t *testing.T, test func(*testing.T, *simtest.Broker)) {
	t.Run("tcp", func(t *testing.T) { test(t, simtest.New(t)) })
	t.Run("bubble", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, simtest.New(t)) }) })
	t.Run("lock-step", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, simtest.New(t, simtest.WithLockStep())) })
	})
}

func TestCutAroundAPublish(t *testing.T) {
	for name, tc := range map[string]struct {
		fault         simtest.Fault
		acked, stored bool
	}{
		"lost publish":  {simtest.Fault{At: "publish"}, false, false},
		"after publish": {simtest.Fault{At: "publish", After: true}, false, true},
		"lost confirm":  {simtest.Fault{At: "confirm"}, false, true},
		"after confirm": {simtest.Fault{At: "confirm", After: true}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, b *simtest.Broker) {
				conn, ch := open(t, b, "", "orders", "other")
				closed := conn.NotifyClose(make(chan *amqp.Error, 1))
				require.NoError(t, b.Bind("orders", "amq.topic", "order.*", nil))
				tc.fault.Kind, tc.fault.Queue = simtest.Cut, "orders"
				cut := b.Inject(tc.fault)
				require.True(t, confirmed(ch, "", "other", "a"))
				require.False(t, cut.Struck())

				assert.Equal(t, tc.acked, confirmed(ch, "amq.topic", "order.new", "b"))
				assert.True(t, cut.Struck())
				assert.NotNil(t, <-closed)
				b.AssertReady("orders", map[bool]int{true: 1}[tc.stored])
				assert.Contains(t, b.Trace().String(), "fault: the connection was cut just ")
			})
		})
	}
}

func TestLostAckAndLostCommit(t *testing.T) {
	everywhere(t, func(t *testing.T, b *simtest.Broker) {
		_, ch := open(t, b, "", "q")
		require.True(t, confirmed(ch, "", "q", "a"))
		b.Inject(simtest.Fault{Kind: simtest.Cut, At: "ack", Queue: "q"})
		d, _, err := ch.Get("q", false)
		require.NoError(t, err)
		require.NoError(t, d.Ack(false))
		b.AssertBodies("q", "a")

		conn, _ := open(t, b, "")
		ch, err = conn.Channel()
		require.NoError(t, err)
		b.Inject(simtest.Fault{Kind: simtest.Cut, At: "commit-ok"})
		require.NoError(t, errors.Join(ch.Tx(), ch.Publish("", "q", false, false, amqp.Publishing{Body: []byte("b")})))
		require.Error(t, ch.TxCommit())
		b.AssertBodies("q", "a", "b")
	})
}

func TestNackByConnectionExchangeAndVHost(t *testing.T) {
	everywhere(t, func(t *testing.T, b *simtest.Broker) {
		_, ann := open(t, b, "ann", "q")
		_, bob := open(t, b, "bob")
		_, far := open(t, b.VHost("far"), "bob", "q")
		b.Inject(simtest.Fault{Kind: simtest.Nack, Connection: "bob", VHost: "/", Nth: 2, Times: 2})
		require.NoError(t, b.VHost("far").Bind("q", "amq.fanout", "", nil))
		b.VHost("far").Inject(simtest.Fault{Kind: simtest.Nack, Exchange: "amq.fanout"})
		var got []bool
		for _, ch := range []*amqp.Channel{bob, ann, far, bob, ann, bob, bob} {
			got = append(got, confirmed(ch, "", "q", "a"))
		}
		assert.Equal(t, []bool{true, true, true, false, true, false, true}, got)
		assert.True(t, confirmed(ann, "amq.fanout", "", "a"))
		assert.False(t, confirmed(far, "amq.fanout", "", "a"))
		b.AssertReady("q", 4)
	})
}

func TestRestartRefusesSomeDials(t *testing.T) {
	everywhere(t, func(t *testing.T, b *simtest.Broker) {
		conn, ch := open(t, b, "", "q")
		closed := conn.NotifyClose(make(chan *amqp.Error, 1))
		b.Inject(simtest.Fault{Kind: simtest.Restart, At: "confirm"})
		require.False(t, confirmed(ch, "", "q", "a"))
		require.Equal(t, amqp.ConnectionForced, (<-closed).Code)
		for range 3 {
			_, err := amqp.DialConfig(b.URL(), amqp.Config{Dial: b.Dial})
			require.Error(t, err)
		}
		open(t, b, "")
		b.AssertBodies("q", "a")
	})
}

func TestCancelAndCloseChannelLeaveTheConnection(t *testing.T) {
	for _, kind := range []simtest.FaultKind{simtest.Cancel, simtest.CloseChannel} {
		everywhere(t, func(t *testing.T, b *simtest.Broker) {
			conn, _ := open(t, b, "", "q")
			ch, err := conn.Channel()
			require.NoError(t, err)
			deliveries, err := ch.Consume("q", "", false, false, false, false, nil)
			require.NoError(t, err)
			b.Inject(simtest.Fault{Kind: kind, At: "delivery", After: true})
			_, err = b.Publish("", "q", sim.Message{})
			require.NoError(t, err)
			for range deliveries {
			}
			b.AwaitConsumers("q", 0)
			b.AssertReady("q", 1)
			assert.Equal(t, kind == simtest.CloseChannel, ch.IsClosed())
			assert.False(t, conn.IsClosed())
		})
	}
}

func TestDelayAndAlarmEnd(t *testing.T) {
	for _, f := range []simtest.Fault{{Kind: simtest.Delay, At: "confirm"}, {Kind: simtest.Delay, At: "publish"}, {Kind: simtest.Alarm, At: "publish"}} {
		everywhere(t, func(t *testing.T, b *simtest.Broker) {
			_, ch := open(t, b, "", "q")
			f.For = 20 * time.Millisecond
			b.Inject(f)
			began := time.Now()
			require.True(t, confirmed(ch, "", "q", "a"))
			assert.GreaterOrEqual(t, time.Since(began), f.For)
			require.True(t, confirmed(ch, "", "q", "b"))
			b.AssertBodies("q", "a", "b")
		})
	}
}

func TestHalfOpenKeepsAnExclusiveQueueLocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t)
		declare := func() error {
			_, ch := open(t, b, "")
			_, err := ch.QueueDeclare("mine", false, false, true, false, nil)
			return err
		}
		b.Inject(simtest.Fault{Kind: simtest.HalfOpen, At: "queue.declare-ok"})
		require.Error(t, declare())
		b.Advance(35*time.Second - time.Millisecond)
		require.ErrorContains(t, declare(), "RESOURCE_LOCKED")
		b.Advance(time.Millisecond)
		require.NoError(t, declare())
	})
}

func TestAFaultWaitsForTheWholeOfALargeBody(t *testing.T) {
	b := simtest.New(t, sim.WithProfile(sim.RabbitMQ313))
	_, ch := open(t, b, "", "q")
	b.Inject(simtest.Fault{Kind: simtest.Cut, At: "publish", After: true})
	assert.False(t, confirmed(ch, "", "q", strings.Repeat("x", 16<<20+1)))
	b.AssertReady("q", 1)
}
