package server_test

import (
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

var publishToQ = method(1, wire.Method{ID: wire.BasicPublish, RoutingKey: "q"})

type violation struct {
	input string
	code  uint16
	text  string
	cause wire.ID
}

// answeredViolations have the answers that RabbitMQ 4.2.5 gives.
var answeredViolations = map[string]violation{
	"bad login":            {logIn("PLAIN", "\x00guest\x00wrong"), 403, "ACCESS_REFUSED - Login was refused using authentication mechanism PLAIN. For details see the broker logfile.", 0},
	"unknown vhost":        {tuned(1, 8192, 0) + method(0, wire.Method{ID: wire.ConnectionOpen, VHost: "no"}), 530, "NOT_ALLOWED - vhost no not found", wire.ConnectionOpen},
	"channel too early":    {tuned(1, 8192, 0) + openChannel, 505, "UNEXPECTED_FRAME - type 1, all octets = <<0,20,0,10,0>>", 0},
	"second open":          {opened + openVHost, 504, "CHANNEL_ERROR - unexpected method in connection state running", wire.ConnectionOpen},
	"bad frame end":        {opened + strings.TrimSuffix(openChannel, "\xce") + "\x00", 501, "FRAME_ERROR - type 1, all octets = <<0,20,0,10,0>>: {invalid_frame_end_marker,0}", 0},
	"oversized frame":      {opened + "\x01\x00\x01\x40\x00\x00\x00", 501, "FRAME_ERROR - type 1, all octets = <<>>: {frame_too_large,1073741824,131064}", 0},
	"unknown frame":        {opened + frame(9, 1, "ab"), 501, `FRAME_ERROR - type 9, all octets = <<"ab">>: unknown_frame`, 0},
	"heartbeat on 1":       {opened + frame(wire.FrameHeartbeat, 1, ""), 505, "UNEXPECTED_FRAME - type 8, all octets = <<>>", 0},
	"body on 0":            {opened + frame(wire.FrameBody, 0, "a"), 505, `UNEXPECTED_FRAME - type 3, all octets = <<"a">>`, 0},
	"unopened channel":     {opened + method(2, wire.Method{ID: wire.QueueDeclare}), 504, "CHANNEL_ERROR - expected 'channel.open'", wire.QueueDeclare},
	"channel opened twice": {opened + openChannel, 504, "CHANNEL_ERROR - second 'channel.open' seen", wire.ChannelOpen},
	"too many channels":    {tuned(1, 8192, 0) + openVHost + openChannel + method(2, wire.Method{ID: wire.ChannelOpen}), 530, "NOT_ALLOWED - number of channels opened (1) has reached the negotiated channel_max (1)", 0},
	"a server's method":    {opened + method(1, wire.Method{ID: wire.QueueDeclareOK}), 503, "COMMAND_INVALID - unimplemented method", wire.QueueDeclareOK},
	"short method":         {opened + frame(wire.FrameMethod, 1, "\x00\x32\x00\x0a\x00"), 501, "FRAME_ERROR - cannot decode <<0>>", wire.QueueDeclare},
	"immediate":            {opened + method(1, wire.Method{ID: wire.BasicPublish, Immediate: true}) + header(0), 540, "NOT_IMPLEMENTED - immediate=true", wire.BasicPublish},
	"flow":                 {opened + method(1, wire.Method{ID: wire.ChannelFlow}), 540, "NOT_IMPLEMENTED - active=false", wire.ChannelFlow},
	"prefetch size":        {opened + method(1, wire.Method{ID: wire.BasicQos, PrefetchSize: 5}), 540, "NOT_IMPLEMENTED - prefetch_size!=0 (5)", wire.BasicQos},
	"stray body":           {opened + frame(wire.FrameBody, 1, "a"), 505, "UNEXPECTED_FRAME - expected method frame, got non method frame instead", 0},
	"no header":            {opened + publishToQ + publishToQ, 505, "UNEXPECTED_FRAME - expected content header for class 60, got non content header frame instead", wire.BasicPublish},
	"no body":              {opened + publishToQ + header(3) + publishToQ, 505, "UNEXPECTED_FRAME - expected content body, got non content body frame instead", wire.BasicPublish},
	"header of a class":    {opened + publishToQ + string(wire.AppendHeader(nil, 1, wire.Header{Class: 50})), 505, "UNEXPECTED_FRAME - expected content header for class 60, got one for class 50 instead", wire.BasicPublish},
}

// unansweredViolations make RabbitMQ hang up, crash the channel, or carry on.
var unansweredViolations = map[string]violation{
	"unknown mechanism": {logIn("FOO", ""), 503, "COMMAND_INVALID - unknown authentication mechanism 'FOO'", wire.ConnectionStartOK},
	"bad PLAIN":         {logIn("PLAIN", "x"), 502, "SYNTAX_ERROR - the PLAIN response has no user and password", wire.ConnectionStartOK},
	"small frame_max":   {tuned(1, 4096, 0), 530, "NOT_ALLOWED - negotiated frame_max = 4096 is lower than the minimum allowed value (8192)", wire.ConnectionTuneOK},
	"no channel_max":    {tuned(0, 8192, 0), 530, "NOT_ALLOWED - negotiated channel_max = 0 (no limit) is higher than the maximum allowed value (2047)", wire.ConnectionTuneOK},
	"unknown method":    {opened + frame(wire.FrameMethod, 1, "\x00\x63\x00\x01"), 501, "FRAME_ERROR - unknown method {99,1}", 99<<16 | 1},
	"long body":         {opened + publishToQ + header(1) + frame(wire.FrameBody, 1, "abc"), 501, "FRAME_ERROR - the body is longer than the 1 bytes of its content header", wire.BasicPublish},
	"deep table":        {opened + method(1, wire.Method{ID: wire.QueueDeclare, Table: nestedTable(field.MaxDepth + 1)}), 501, "FRAME_ERROR - a table is nested more than 64 deep", wire.QueueDeclare},
}

func nestedTable(depth int) (t field.Table) {
	for range depth {
		t = field.Table{"k": t}
	}
	return t
}

func TestProtocolErrorsCloseOnlyThatConnection(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		_, bystander := r.channel("q")
		for _, violations := range []map[string]violation{answeredViolations, unansweredViolations} {
			for name, v := range violations {
				got := r.raw(v.input).until(wire.ConnectionClose)
				assert.Equal(t, wire.Method{ID: wire.ConnectionClose, Code: v.code, Text: v.text, Cause: v.cause}, got, name)
			}
		}
		require.NoError(t, bystander.Publish("", "q", false, false, text("fine")))
		assert.Equal(t, []string{"fine"}, r.bodies("q"))
	}, server.WithUser("guest", "guest"))
}

func TestOtherProtocolsAreRefused(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		for _, greeting := range []string{"AMQP\x00\x01\x00\x00", "AMQP\x03\x01\x00\x00", "GET / HTTP/1.1\r\n\r\n"} {
			answer, err := io.ReadAll(r.raw(greeting))
			require.NoError(t, err)
			assert.Equal(t, wire.ProtocolHeader, string(answer))
		}
	})
}

func TestFramesMayArriveAByteAtATime(t *testing.T) {
	r := inMemory(t)
	c := r.raw()
	for _, b := range []byte(opened + method(1, wire.Method{ID: wire.QueueDeclare, Queue: "q"}) +
		publishToQ + header(3) + frame(wire.FrameBody, 1, "a") + frame(wire.FrameBody, 1, "bc")) {
		c.send(string([]byte{b}))
	}
	assert.Equal(t, []string{"abc"}, r.bodies("q"))
}

func TestOversizedBodyClosesTheChannel(t *testing.T) {
	c := inMemory(t).raw(opened, publishToQ, header(message.MaxBody+1), frame(wire.FrameBody, 1, "ignored"), publishToQ)
	got := c.until(wire.ChannelClose)
	assert.Equal(t, "PRECONDITION_FAILED - message size 16777217 is larger than configured max size 16777216", got.Text)

	c.send(method(1, wire.Method{ID: wire.ChannelClose}))
	c.until(wire.ChannelCloseOK)
	c.send(method(1, wire.Method{ID: wire.ChannelCloseOK}), openChannel)
	c.until(wire.ChannelOpenOK)
}

func TestClaimedSizeIsNotAllocated(t *testing.T) {
	c := inMemory(t).raw(opened, publishToQ)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c.send(header(message.MaxBody), frame(wire.FrameBody, 1, "a"))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(message.MaxBody/16))
}

func TestNoWaitGetsNoReply(t *testing.T) {
	c := inMemory(t).raw(opened)
	c.until(wire.ChannelOpenOK)
	for _, id := range []wire.ID{
		wire.ConfirmSelect, wire.ExchangeDeclare, wire.QueueDeclare, wire.QueueBind, wire.ExchangeBind, wire.ExchangeUnbind,
		wire.BasicConsume, wire.BasicCancel, wire.QueuePurge, wire.QueueDelete, wire.ExchangeDelete,
	} {
		c.send(method(1, wire.Method{ID: id, NoWait: true, Queue: "q", Exchange: "x", ExchangeType: "direct", Destination: "amq.fanout", ConsumerTag: "c"}))
	}
	c.send(method(1, wire.Method{ID: wire.ChannelClose}))
	f, err := c.next()
	require.NoError(t, err)
	assert.Equal(t, method(1, wire.Method{ID: wire.ChannelCloseOK}), frame(f.Type, f.Channel, string(f.Payload)))
}

func TestStalledHandshakeIsDropped(t *testing.T) {
	for _, said := range []string{"", "AMQ", wire.ProtocolHeader, tuned(1, 8192, 1)} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			inMemory(t).raw(said).untilEOF()
			assert.Equal(t, 10*time.Second, time.Since(start))
		})
	}
}

func TestUnansweredCloseIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		inMemory(t).raw(opened, openChannel).untilEOF()
		assert.Equal(t, 30*time.Second, time.Since(start))
	})
}

func TestHeartbeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(t)
		c := r.raw(tuned(1, 8192, 10), openVHost)
		c.until(wire.ConnectionOpenOK)
		require.NoError(t, r.Advance(time.Hour), "the broker's clock has no bearing")
		for range 10 {
			f, err := c.next()
			require.NoError(t, err)
			require.Equal(t, wire.FrameHeartbeat, f.Type)
			c.send(frame(wire.FrameHeartbeat, 0, ""))
		}
		lastWord := time.Now()
		c.untilEOF()
		assert.Equal(t, 25*time.Second, time.Since(lastWord), "the first check after two silent intervals")
	})
}

func TestMemoryReadDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := inMemory(t).raw(), time.Now()
		require.NoError(t, c.SetDeadline(start.Add(time.Second)))
		require.NoError(t, c.SetDeadline(start.Add(3*time.Second)))
		_, err := c.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}

func TestBacklogOfAClientThatStopsReadingStaysQueued(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		const messages = 400 // 40 MB, more than sockets buffer
		_, other := r.channel("q", "other")
		c := r.raw(opened, method(1, wire.Method{ID: wire.BasicConsume, Queue: "q", NoAck: true}))
		c.until(wire.BasicConsumeOK)
		for range messages {
			_, err := r.Publish("", "q", sim.Message{Body: make([]byte, 100_000)})
			require.NoError(t, err)
		}
		q, err := other.QueueDeclarePassive("q", true, false, false, false, nil)
		require.NoError(t, err)
		assert.Greater(t, q.Messages, messages/2)

		for tag := range uint64(messages) {
			require.Equal(t, tag+1, c.until(wire.BasicDeliver).DeliveryTag)
		}
	})
}

func TestRequestsOfAClientThatStopsReadingWait(t *testing.T) {
	const messages = 20
	r := inMemory(t)
	require.NoError(t, r.DeclareQueue("q", nil))
	c := r.raw(opened)
	for range messages {
		_, err := r.Publish("", "q", sim.Message{Body: make([]byte, 4<<20)})
		require.NoError(t, err)
		c.send(method(1, wire.Method{ID: wire.BasicGet, Queue: "q", NoAck: true}))
	}
	info, err := r.Queue("q")
	require.NoError(t, err)
	assert.Equal(t, messages-16, info.Ready, "64 MiB of replies are waiting")
	for range messages {
		c.until(wire.BasicGetOK)
	}
}

// FuzzConnection sends anything at all on an open channel. The broker must go on serving others.
func FuzzConnection(f *testing.F) {
	for _, violations := range []map[string]violation{answeredViolations, unansweredViolations} {
		for _, v := range violations {
			f.Add(strings.TrimPrefix(v.input, opened))
		}
	}
	f.Add(method(1, wire.Method{ID: wire.QueueDeclare, Queue: "q", Table: field.Table{"x-max-length": int8(1), "x-dead-letter-exchange": ""}}) +
		method(1, wire.Method{ID: wire.BasicConsume, Queue: "q"}) + method(1, wire.Method{ID: wire.TxSelect}) +
		publishToQ + header(1) + frame(wire.FrameBody, 1, "a") + method(1, wire.Method{ID: wire.TxCommit}) +
		method(1, wire.Method{ID: wire.BasicNack, DeliveryTag: 1}) + method(1, wire.Method{ID: wire.QueueDelete, Queue: "q"}))
	f.Fuzz(func(t *testing.T, input string) {
		r := inMemory(t)
		c := r.raw(opened, input)
		require.NoError(t, c.Close())
		r.raw(opened).until(wire.ChannelOpenOK)
	})
}
