package simtest_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/testlimit"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func inAndOutOfABubble(t *testing.T, test func(*testing.T)) {
	t.Run("socket", test)
	t.Run("bubble", func(t *testing.T) { synctest.Test(t, test) })
}

func fanOut(t *testing.T, b *simtest.Broker, queues int, args sim.Table) {
	for i := range queues {
		require.NoError(t, b.DeclareQueue(fmt.Sprint(i), args))
		require.NoError(t, b.Bind(fmt.Sprint(i), "amq.fanout", "", nil))
	}
}

func TestADeadLetterLoopFailsTheTest(t *testing.T) {
	testlimit.Set(t, &engine.LoopCopies, 1000)
	inAndOutOfABubble(t, func(t *testing.T) {
		failures, _ := record(func(b *simtest.Broker) {
			fanOut(t, b, 100, sim.Table{"x-message-ttl": 1000, "x-dead-letter-exchange": "amq.fanout"})
			_, err := b.Publish("", "0", sim.Message{})
			require.NoError(t, err)
			b.Advance(time.Minute)
		})
		require.Contains(t, failures, "dead letters were multiplying in a loop of queues")
		require.Equal(t, 1, strings.Count(failures, "dead-letter-runaway"))
	})
}

func TestAPublisherThatLoopsAfterANackEndsAtTheDefaultMemoryLimit(t *testing.T) {
	require.Equal(t, 1<<30, engine.DefaultMemoryLimit)
	testlimit.Set(t, &engine.DefaultMemoryLimit, 1<<30/100)
	inAndOutOfABubble(t, func(t *testing.T) {
		published := 0
		failures, _ := record(func(b *simtest.Broker) {
			fanOut(t, b, 10, nil) // small messages count in full for each queue, though they share their memory
			require.NoError(t, b.DeclareQueue("full", sim.Table{"x-max-length": 0, "x-overflow": "reject-publish"}))
			require.NoError(t, b.Bind("full", "amq.fanout", "", nil))
			_, ch := open(t, b, "")
			for ; ; published++ {
				confirm, err := ch.PublishWithDeferredConfirm("amq.fanout", "", false, false, amqp.Publishing{Body: make([]byte, 900)})
				if err != nil || confirm.Wait() {
					return
				}
			}
		})
		require.Contains(t, failures, `the memory limit of 10737418 bytes, so publishers were blocked; queue "0" had 1013 messages and 0 consumers`)
		require.InDelta(t, 1013, published, 5)
	})
}

func TestALowerMemoryLimitOnlyRaisesTheAlarm(t *testing.T) {
	failures, logs := record(func(b *simtest.Broker) {
		conn, ch := open(t, b, "", "q")
		blocked := conn.NotifyBlocked(make(chan amqp.Blocking, 2))
		require.True(t, confirmed(ch, "", "q", "a"))
		require.NoError(t, ch.Publish("", "q", false, false, amqp.Publishing{}))
		require.True(t, (<-blocked).Active)
		require.False(t, conn.IsClosed())
	}, sim.WithMemoryLimit(100))
	require.Empty(t, failures)
	require.Contains(t, logs, "memory-alarm")
}
