package engine_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// counter is an Outbox that counts deliveries.
type counter struct{ delivered int }

func (c *counter) Deliver(*engine.Delivery)      { c.delivered++ }
func (c *counter) Consuming(*queue.Consumer)     {}
func (c *counter) Fetched(*engine.Delivery, int) {}
func (c *counter) Returned(*message.Message)     {}
func (c *counter) Cancelled(*queue.Consumer)     {}
func (c *counter) Closed(*queue.Error)           {}

func connect(t *testing.T) (*engine.Engine, *engine.Channel, *counter) {
	e, out := engine.New(engine.Options{TraceLimit: 100}), &counter{}
	conn, err := e.Connect("/", "guest", "", nil)
	require.NoError(t, err)
	ch, err := conn.OpenChannel(1, out)
	require.NoError(t, err)
	return e, ch, out
}

func TestNoWaitDeclareDoesNotRenewExpires(t *testing.T) {
	for flags, want := range map[engine.Flags]time.Duration{
		0: 1600, engine.Passive: 1600, engine.NoWait: 1000, engine.Passive | engine.NoWait: 1000,
	} {
		e, ch, _ := connect(t)
		args := field.Table{"x-expires": int64(1000)}
		_, err := ch.DeclareQueue("temp", 0, args)
		require.NoError(t, err)
		require.NoError(t, e.AdvanceTo(600*time.Millisecond))
		_, err = ch.DeclareQueue("temp", flags, args)
		require.NoError(t, err)
		require.Equal(t, want*time.Millisecond, e.VHost("/").Queue("temp").ExpiresAt())
	}
}

func TestRefusalIsALossOnlyWithoutConfirms(t *testing.T) {
	e, ch, _ := connect(t)
	_, err := ch.DeclareQueue("full", 0, field.Table{"x-max-length": int64(0), "x-overflow": "reject-publish"})
	require.NoError(t, err)
	for range 2 {
		_, err = ch.Publish("", "full", engine.Mandatory, nil, nil)
		require.NoError(t, err)
		_, lost := e.Losses()
		require.Equal(t, 1, lost)
		require.NoError(t, ch.Confirm())
	}
}

func TestFullWindowLeavesTheBacklogInTheQueue(t *testing.T) {
	for _, kind := range []string{"classic", "quorum", "stream"} {
		_, ch, out := connect(t)
		ch.Conn().SetWindow(1)
		_, err := ch.DeclareQueue("q", engine.Durable, field.Table{"x-queue-type": kind})
		require.NoError(t, err)
		require.NoError(t, ch.Qos(10, 0))
		_, err = ch.Consume("q", "c", 0, nil)
		require.NoError(t, err)
		for range 3 {
			_, err = ch.Publish("", "q", 0, nil, nil)
			require.NoError(t, err)
		}
		for want := 1; want <= 3; want++ {
			require.Equal(t, want, out.delivered, kind)
			ch.Conn().Flushed()
		}
	}
}

func TestDefaultQueueTypeGivesWayToWhatItCannotBe(t *testing.T) {
	e, ch, _ := connect(t)
	v, err := e.PutVHost("/", engine.VHostSettings{DefaultQueueType: "quorum"})
	require.NoError(t, err)
	for name, flags := range map[string]engine.Flags{"quorum": engine.Durable, "classic": engine.Durable | engine.Exclusive} {
		_, err = ch.DeclareQueue(name, flags, nil)
		require.NoError(t, err)
		require.Equal(t, name, v.Queue(name).Type.Name)
	}
}

func TestWarningsAreBounded(t *testing.T) {
	e, _, _ := connect(t)
	for i := range engine.MaxWarnings + 1 {
		e.Warn(engine.Warning{Code: engine.WarnNotSimulated, Cause: strconv.Itoa(i)})
	}
	require.Len(t, e.Warnings(), engine.MaxWarnings)
}

func TestUnreadRepliesAreBounded(t *testing.T) {
	e, ch, out := connect(t)
	ch.Conn().SetWindow(1)
	_, err := ch.Consume("amq.rabbitmq.reply-to", "c", engine.AutoAck, nil)
	require.NoError(t, err)
	_, err = ch.DeclareQueue("requests", 0, nil)
	require.NoError(t, err)
	_, err = ch.Publish("", "requests", 0, &message.Properties{ReplyTo: "amq.rabbitmq.reply-to", Flags: message.HasReplyTo}, nil)
	require.NoError(t, err)
	request, _, err := ch.Get("requests", engine.AutoAck)
	require.NoError(t, err)

	body := make([]byte, message.MaxBody)
	for range 5 {
		_, err = ch.Publish("", request.Properties().ReplyTo, 0, nil, body)
		require.NoError(t, err)
	}
	_, lost := e.Losses()
	require.Equal(t, [2]int{4, 1}, [2]int{out.delivered, lost})
}
