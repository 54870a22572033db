package proptest_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/proptest"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// produce sends each order until it is confirmed, over a new connection after a failure.
func produce(b *proptest.Broker, orders []string) {
	for ; len(orders) > 0; time.Sleep(time.Second) {
		conn, err := amqp.DialConfig(b.URL(), amqp.Config{Dial: b.Dial})
		if err != nil {
			continue
		}
		if ch, err := conn.Channel(); err == nil && ch.Confirm(false) == nil {
			for len(orders) > 0 {
				confirm, err := ch.PublishWithDeferredConfirm("", "orders", false, false, amqp.Publishing{Body: []byte(orders[0]), DeliveryMode: amqp.Persistent})
				if err != nil || !confirm.Wait() {
					break
				}
				orders = orders[1:]
			}
		}
		_ = conn.Close()
	}
}

// delivers is the property that each order arrives, once or at least once. It notes each case that it runs.
func delivers(once bool, note func(orders []string, faults []proptest.Operation)) func(*rapid.T) {
	return func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			b := proptest.New(t)
			require.NoError(t, b.DeclareQueue("orders", nil))
			var orders []string
			for i := range rapid.IntRange(1, 8).Draw(t, "orders") {
				orders = append(orders, fmt.Sprint("order-", i+1))
			}
			faults := proptest.FaultsInFlight().Draw(t, "faults")
			note(orders, faults)
			b.Do(faults...)
			produce(b, orders)
			if once {
				b.AssertBodies("orders", orders...)
				return
			}
			stored, err := b.Peek("orders")
			require.NoError(t, err)
			require.Len(t, slices.CompactFunc(stored, func(a, b sim.Delivery) bool { return bytes.Equal(a.Body, b.Body) }), len(orders))
		})
	}
}

func TestProducerThatRetriesLosesNothingInFlight(t *testing.T) {
	rapid.Check(t, delivers(false, func([]string, []proptest.Operation) {}))
}

// A failing property fails the real test that a bubble needs, so this one has a process of its own.
func TestDuplicateShrinksToOneMessageAndOneFault(t *testing.T) {
	if os.Getenv("DUPLICATE") != "" {
		var last string
		defer func() { fmt.Println(last) }()
		rapid.Check(t, delivers(true, func(orders []string, faults []proptest.Operation) {
			last = fmt.Sprintf("last case: %q %#v", orders, faults)
		}))
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "DUPLICATE=1")
	out, err := cmd.CombinedOutput()
	require.Error(t, err, string(out))
	assert.Contains(t, string(out), `last case: ["order-1"] []proptest.Operation{cut at confirm 1 (after: false)}`)
	assert.Contains(t, string(out), `["order-1" "order-1"]`)
}

func TestAdvanceFollowsTheBubble(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			b, began := proptest.New(t), time.Now()
			require.NoError(t, b.DeclareQueue("q", proptest.QueueArgs().Draw(t, "arguments")))
			b.Advance(time.Hour)
			require.Equal(t, time.Hour, time.Since(began))
			b.Do(b.Operations().Draw(t, "operations")...)
			require.True(t, b.Now().Equal(time.Now()))
		})
	})
}

// charges is the property that each order is charged, by a worker that acks before or after that.
func charges(acksFirst bool, t *rapid.T) (charged map[string]bool) {
	charged = map[string]bool{}
	rapid.SyncTest(t, func(t *rapid.T) {
		b := proptest.New(t)
		require.NoError(t, b.DeclareQueue("orders", nil))
		b.Do(proptest.FaultsInFlight().Draw(t, "faults")...)
		b.Start("worker", func(ctx context.Context, app *simtest.App) error {
			conn, err := amqp.DialConfig(app.URL(), amqp.Config{Dial: app.Dial})
			if err != nil {
				return err
			}
			ch, err := conn.Channel()
			if err != nil {
				return err
			}
			deliveries, err := ch.ConsumeWithContext(ctx, "orders", "", acksFirst, false, false, false, nil)
			if err != nil {
				return err
			}
			for d := range deliveries {
				if err := app.Effect("charge", string(d.Body), func() error { charged[string(d.Body)] = true; return nil }); err != nil {
					return err
				}
				if !acksFirst {
					_ = d.Ack(false)
				}
			}
			return amqp.ErrClosed
		})
		for i := range 8 {
			_, err := b.Publish("", "orders", sim.Message{Body: fmt.Append(nil, i)})
			require.NoError(t, err)
		}
		b.AwaitIdle()
	})
	return charged
}

func TestCrashesAndFailingEffectsAreDrawn(t *testing.T) {
	losses := 0
	rapid.Check(t, func(t *rapid.T) {
		require.Len(t, charges(false, t), 8)
		losses += 8 - len(charges(true, t))
	})
	assert.Positive(t, losses)
}
