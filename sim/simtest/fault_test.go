package simtest_test

import (
	"context"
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

func TestCancelIsAClassicQueuesOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t)
		conn, ch := open(t, b, "", "q", "other")
		b.Inject(simtest.Fault{Kind: simtest.Cancel, At: "delivery"})
		deliveries, err := ch.Consume("q", "", false, false, false, false, nil)
		require.NoError(t, err)
		require.True(t, confirmed(ch, "", "q", "a"))
		require.NoError(t, (<-deliveries).Ack(false))
		_, subscribed := <-deliveries
		require.False(t, subscribed)

		b.Advance(35*time.Second - time.Millisecond)
		assert.False(t, confirmed(ch, "", "q", "nacked"))
		assert.True(t, confirmed(ch, "", "other", "b"))
		_, err = ch.Consume("q", "", false, false, false, false, nil)
		require.ErrorContains(t, err, "NOT_FOUND - home node")

		b.Advance(time.Millisecond)
		ch, err = conn.Channel()
		require.NoError(t, err)
		d, _, err := ch.Get("q", true)
		require.NoError(t, err)
		assert.Equal(t, "a", string(d.Body), "its ack was lost")
		assert.True(t, d.Redelivered)
		b.AssertBodies("q")
	})
}

func TestAClientThatNeverPausesDoesNotKeepAnOutageFromEnding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t)
		_, ch := open(t, b, "", "q")
		b.Inject(simtest.Fault{Kind: simtest.Cancel})
		_, err := ch.Consume("q", "", false, false, false, false, nil)
		require.NoError(t, err)
		for !confirmed(ch, "", "q", "a") {
		}
		b.AssertBodies("q", "a")
	})
}

func TestOnlyAQueueNacks(t *testing.T) {
	everywhere(t, func(t *testing.T, b *simtest.Broker) {
		_, ch := open(t, b, "", "one", "two")
		require.NoError(t, errors.Join(b.Bind("one", "amq.fanout", "", nil), b.Bind("two", "amq.fanout", "", nil)))
		returns := ch.NotifyReturn(make(chan amqp.Return, 1))
		b.Inject(simtest.Fault{Kind: simtest.Nack})
		confirm, err := ch.PublishWithDeferredConfirm("", "nowhere", true, false, amqp.Publishing{})
		require.NoError(t, err)
		assert.True(t, confirm.Wait())
		assert.Equal(t, "NO_ROUTE", (<-returns).ReplyText)

		assert.False(t, confirmed(ch, "amq.fanout", "", "a"))
		b.AssertBodies("one", "a")
		b.AssertBodies("two")
	})
}

func TestAKillBringsBackWhatAClassicQueueHadLatelyAcked(t *testing.T) {
	for kind, back := range map[string][]string{"classic": {"late", "last"}, "quorum": nil} {
		synctest.Test(t, func(t *testing.T) {
			b := simtest.New(t)
			require.NoError(t, b.DeclareQueue("q", sim.Table{"x-queue-type": kind}))
			conn, ch := open(t, b, "")
			closed := conn.NotifyClose(make(chan *amqp.Error, 1))
			b.Inject(simtest.Fault{Kind: simtest.Kill, At: "ack", After: true, Nth: 3})
			for _, body := range []string{"early", "late", "last"} {
				require.True(t, confirmed(ch, "", "q", body))
				d, _, err := ch.Get("q", false)
				require.NoError(t, errors.Join(err, d.Ack(false)))
				time.Sleep(600 * time.Millisecond)
			}
			assert.NotEqual(t, amqp.ConnectionForced, (<-closed).Code, "it says no goodbye")
			b.AssertBodies("q", back...)
		})
	}
}

func TestHeartbeatsRevealASilentNetworkAndAStall(t *testing.T) {
	for _, kind := range []simtest.FaultKind{simtest.Silent, simtest.Delay} {
		synctest.Test(t, func(t *testing.T) {
			b := simtest.New(t)
			b.Inject(simtest.Fault{Kind: kind, At: "confirm"})
			conn, ch := open(t, b, "", "q")
			began := time.Now()
			assert.False(t, confirmed(ch, "", "q", "a"))
			assert.True(t, conn.IsClosed())
			assert.Equal(t, 15*time.Second, time.Since(began), "the client's own heartbeat decides")
		})
	}
}

func TestWhereASearchTriesA406AndACancel(t *testing.T) {
	kinds := simtest.WithFaults(simtest.Fault{Kind: simtest.CloseChannel}, simtest.Fault{Kind: simtest.Cancel})
	for _, tc := range []struct {
		kind    string
		autoAck bool
		want    []string
	}{
		{"classic", true, []string{"cancel_after_delivery_1_from_q", "cancel_after_basic.consume-ok_1_of_q"}},
		{"quorum", false, []string{"close-channel_after_delivery_1_from_q", "close-channel_before_ack_1_on_q"}},
	} {
		assert.Equal(t, tc.want, tried(t, func(b *simtest.Broker) {
			require.NoError(t, b.DeclareQueue("q", sim.Table{"x-queue-type": tc.kind}))
			give(t, b, "q", "a")
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			go consumer{queue: "q", autoAck: tc.autoAck}.run(ctx, b)
			b.AwaitIdle()
		}, kinds))
	}
}

func TestAnInjectThatNeverStrikesFailsTheTest(t *testing.T) {
	for optional, want := range map[bool]string{false: `never struck.*queue="ordrs".* There is no queue "ordrs"; the queues are \["orders"\]`, true: "^$"} {
		told := &errorsOnly{}
		t.Run("", func(t *testing.T) {
			told.T = t
			b := simtest.New(told)
			if i := b.Inject(simtest.Fault{Kind: simtest.Cut, Queue: "ordrs"}); optional {
				i.Optional()
			}
			_, ch := open(t, b, "", "orders")
			require.True(t, confirmed(ch, "", "orders", "a"))
		})
		assert.Regexp(t, want, told.text)
	}
}
