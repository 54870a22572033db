package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

// counter is an Outbox that counts deliveries.
type counter struct {
	engine.NopOutbox
	delivered int
}

func (c *counter) Deliver(*engine.Delivery) { c.delivered++ }

func do(t *testing.T, ch *engine.Channel, o op.Op) engine.Result {
	t.Helper()
	r, err := ch.Do(o)
	require.NoError(t, err)
	return r
}

func connect(t *testing.T) (*engine.Engine, *engine.Channel, *counter) {
	e, out := engine.New(engine.Options{Profile: profile.RabbitMQ42, TraceLimit: 100}), &counter{}
	conn, err := e.Connect("/", "guest", "", nil)
	require.NoError(t, err)
	ch, err := conn.OpenChannel(1, out)
	require.NoError(t, err)
	return e, ch, out
}

func TestNoWaitDeclareDoesNotRenewExpires(t *testing.T) {
	for flags, want := range map[op.Flags]time.Duration{0: 1600, op.Passive: 1600, op.NoWait: 1000, op.Passive | op.NoWait: 1000} {
		e, ch, _ := connect(t)
		args := field.Table{"x-expires": int64(1000)}
		do(t, ch, op.DeclareQueue{Name: "temp", Args: args})
		_, err := e.Step(600 * time.Millisecond)
		require.NoError(t, err)
		do(t, ch, op.DeclareQueue{Name: "temp", Flags: flags, Args: args})
		require.Equal(t, want*time.Millisecond, e.VHost("/").Queue("temp").ExpiresAt())
	}
}

func TestRefusalIsALossOnlyWithoutConfirms(t *testing.T) {
	e, ch, _ := connect(t)
	do(t, ch, op.DeclareQueue{Name: "full", Args: field.Table{"x-max-length": int64(0), "x-overflow": "reject-publish"}})
	for range 2 {
		do(t, ch, op.Publish{Key: "full", Flags: op.Mandatory})
		_, lost := e.Losses()
		require.Equal(t, 1, lost)
		do(t, ch, op.Confirm{})
	}
}

func TestFullWindowLeavesTheBacklogInTheQueue(t *testing.T) {
	for _, kind := range []string{"classic", "quorum", "stream"} {
		_, ch, out := connect(t)
		ch.Conn().SetWindow(1)
		do(t, ch, op.DeclareQueue{Name: "q", Flags: op.Durable, Args: field.Table{"x-queue-type": kind}})
		do(t, ch, op.Qos{Prefetch: 10})
		do(t, ch, op.Consume{Queue: "q", Tag: "c"})
		for range 3 {
			do(t, ch, op.Publish{Key: "q"})
		}
		for want := 1; want <= 3; want++ {
			require.Equal(t, want, out.delivered, kind)
			ch.Conn().Flushed()
		}
	}
}

func TestDefaultQueueTypeGivesWayToWhatItCannotBe(t *testing.T) {
	e, ch, _ := connect(t)
	_, err := e.Do(nil, op.PutVHost{Name: "/", DefaultQueueType: "quorum"})
	require.NoError(t, err)
	for name, flags := range map[string]op.Flags{"quorum": op.Durable, "classic": op.Durable | op.Exclusive} {
		do(t, ch, op.DeclareQueue{Name: name, Flags: flags})
		require.Equal(t, name, e.VHost("/").Queue(name).Type.Name)
	}
}

func TestUnreadRepliesAreBounded(t *testing.T) {
	e, ch, out := connect(t)
	ch.Conn().SetWindow(1)
	do(t, ch, op.Consume{Queue: "amq.rabbitmq.reply-to", Tag: "c", Flags: op.AutoAck})
	do(t, ch, op.DeclareQueue{Name: "requests"})
	do(t, ch, op.Publish{Key: "requests", Properties: message.Properties{Shared: message.Shared{ReplyTo: "amq.rabbitmq.reply-to"}, Flags: message.HasReplyTo}})
	request := do(t, ch, op.Get{Queue: "requests", Flags: op.AutoAck}).Delivery

	body := make([]byte, message.MaxBody)
	for range 5 {
		do(t, ch, op.Publish{Key: request.Properties().ReplyTo, Body: body})
	}
	_, lost := e.Losses()
	require.Equal(t, [2]int{4, 1}, [2]int{out.delivered, lost})
}

func TestMassLossIsNotReportedMessageByMessage(t *testing.T) {
	const n = 500
	for name, o := range map[string]op.Op{
		"delete": op.DeleteQueue{Name: "big"},
		"trim":   op.SetPolicy{Name: "empty", ApplyTo: "all", Definition: field.Table{"max-length": int64(0)}},
	} {
		t.Run(name, func(t *testing.T) {
			e, ch, _ := connect(t)
			do(t, ch, op.DeclareQueue{Name: "big"})
			for range n {
				do(t, ch, op.Publish{Key: "big"})
			}

			_, err := e.Do(e.VHost("/"), o)
			require.NoError(t, err)
			_, lost := e.Losses()
			require.Equal(t, n, lost)
			require.Empty(t, e.Report().Events)
		})
	}
}
