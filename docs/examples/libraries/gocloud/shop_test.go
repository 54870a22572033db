package gocloud

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/pubsub"

	"github.com/rabbitsim/rabbitsim/docs/examples/libraries/internal/weakness"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func happyPath(change func(*Shop)) func(*testing.T, *simtest.Broker) {
	return func(t *testing.T, b *simtest.Broker) {
		s := New(b.URL())
		s.Config.Dial = b.Dial
		change(s)
		require.NoError(t, b.DeclareExchange(Orders, "fanout", nil))
		require.NoError(t, b.DeclareQueue(Orders, nil))
		require.NoError(t, b.Bind(Orders, Orders, "", nil))
		orders := []string{"order-1", "order-2", "order-3"}
		var mu sync.Mutex
		var charged []string
		go s.Work(t.Context(), func(order string) {
			mu.Lock()
			defer mu.Unlock()
			charged = append(charged, order)
		})
		require.NoError(t, s.Produce(t.Context(), orders...))

		b.AwaitEmpty(Orders) // a long sleep would be slow, as an idle subscription wakes every 50 ms
		mu.Lock()
		defer mu.Unlock()
		assert.ElementsMatch(t, orders, charged)
	}
}

func TestShopSurvivesEveryFault(t *testing.T) {
	simtest.Explore(t, happyPath(func(*Shop) {}))
}

func TestRestartLosesOrdersByDefault(t *testing.T) {
	weakness.Shows(t, func(t *testing.T) {
		simtest.Explore(t, happyPath(func(s *Shop) { s.BeforeSend = nil }),
			simtest.WithFaults(simtest.Fault{Kind: simtest.Restart, At: "delivery", Nth: 1}))
	}, "FAIL: .*/restart_before_delivery_1_from_orders", `lost: .* "order-1" was transient at a restart`)
}

func TestMessageAckWorksOverTCP(t *testing.T) {
	happyPath(func(s *Shop) {
		s.Config.Dial = nil
		s.Ack = func(m *pubsub.Message) error { m.Ack(); return nil }
	})(t, simtest.New(t))
}

func TestMessageAckFreezesABubble(t *testing.T) {
	weakness.Shows(t, func(t *testing.T) {
		simtest.Explore(t, happyPath(func(s *Shop) {
			// An ack that comes while the next Receive waits always meets the mutex.
			s.Ack = func(m *pubsub.Message) error { time.AfterFunc(time.Millisecond, m.Ack); return nil }
		}))
	}, "waits for a mutex", `simtest.WithTCP\(\)`, `rabbitpubsub.\(\*subscription\).sendAcksOrNacks`)
}
