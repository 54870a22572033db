package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

func ExampleServer_Dial() {
	b := sim.New()
	s := server.New(b)
	defer func() { _ = s.Close() }()

	conn, _ := amqp.DialConfig("amqp://guest:guest@rabbitsim/", amqp.Config{Dial: s.Dial})
	ch, _ := conn.Channel()
	_, _ = ch.QueueDeclare("quotes", true, false, false, false, amqp.Table{"x-message-ttl": 500})
	_ = ch.Publish("", "quotes", false, false, amqp.Publishing{Body: []byte("bid")})

	_ = b.Advance(500 * time.Millisecond)
	_, found, _ := ch.Get("quotes", true)
	fmt.Println("found:", found)
	// Output: found: false
}

func TestLogin(t *testing.T) {
	try := func(r *rig, auth amqp.Authentication) error {
		conn, err := amqp.DialConfig("amqp://rabbitsim/", amqp.Config{Dial: r.dial, SASL: []amqp.Authentication{auth}})
		if err == nil {
			assert.Equal(t, "RabbitMQ", conn.Properties["product"])
			assert.Equal(t, "rabbitsim", conn.Properties["platform"])
			assert.NoError(t, conn.UpdateSecret("new", "rotation"))
		}
		return err
	}
	assert.NoError(t, try(inMemory(t), &amqp.PlainAuth{Username: "any", Password: "thing"}))

	r := inMemory(t, server.WithUser("ann", "secret"))
	assert.NoError(t, try(r, &amqp.PlainAuth{Username: "ann", Password: "secret"}))
	assert.ErrorIs(t, try(r, &amqp.PlainAuth{Username: "ann", Password: "wrong"}), amqp.ErrCredentials)
	assert.ErrorIs(t, try(r, &amqp.PlainAuth{Username: "bob"}), amqp.ErrCredentials)
	r.raw(logIn("AMQPLAIN", "\x05LOGINS\x00\x00\x00\x03ann\x08PASSWORDS\x00\x00\x00\x06secret")).until(wire.ConnectionTune)
	r.raw(logIn("AMQPLAIN", "\x05LOGINS\x00\x00\x00\x03ann\x08PASSWORDS\x00\x00\x00\x01x")).until(wire.ConnectionClose)
}

func TestMessageArrivesAsItWasSent(t *testing.T) {
	sent := amqp.Publishing{
		ContentType: "a", ContentEncoding: "b", DeliveryMode: 2, Priority: 3, CorrelationId: "c", ReplyTo: "d", Expiration: "4",
		MessageId: "e", Timestamp: time.Unix(5, 0), Type: "f", UserId: "guest", AppId: "g",
		Headers: amqp.Table{
			"nil": nil, "bool": true, "int8": int8(-1), "uint8": uint8(2), "int16": int16(3), "uint16": uint16(4), "int32": int32(5),
			"uint32": uint32(6), "int64": int64(7), "float32": float32(1.5), "float64": 2.5, "decimal": amqp.Decimal{Scale: 1, Value: 8},
			"string": "é", "bytes": []byte{9}, "time": time.Unix(10, 0), "array": []any{"x"}, "table": amqp.Table{"k": "v"},
		},
		Body: bytes.Repeat([]byte("0123456789abcdef"), message.MaxBody/16),
	}
	if (amqp.Table{"": uint16(0)}).Validate() != nil { // an early amqp091-go
		delete(sent.Headers, "uint16")
		delete(sent.Headers, "uint32")
	}
	eachTransport(t, func(t *testing.T, r *rig) {
		_, ch := r.channel("q")
		require.NoError(t, ch.Publish("", "q", false, false, sent))
		d, _, err := ch.Get("q", true)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(sent.Body, d.Body))
		want := sent
		want.Body = nil
		assert.Equal(t, want, amqp.Publishing{
			ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode, Priority: d.Priority,
			CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageId: d.MessageId,
			Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Headers: d.Headers,
		})
	})
}

func TestALookSeesWhatTheClientHasWritten(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		if runtime.GOOS != "linux" && t.Name() == "TestALookSeesWhatTheClientHasWritten/tcp" {
			t.Skip("only Linux is known to deliver to a loopback socket before the write returns")
		}
		_, ch := r.channel("q")
		for i := range 500 {
			require.NoError(t, ch.Publish("", "q", false, false, text(strconv.Itoa(i))))
			require.Equal(t, []string{strconv.Itoa(i)}, r.bodies("q"))
			d, _, err := ch.Get("q", false)
			require.NoError(t, err)
			require.NoError(t, d.Ack(false))
			info, err := r.Queue("q")
			require.NoError(t, err)
			require.Zero(t, info.Unacked)
		}
	})
}

func TestConfirmsReturnsAndCancels(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		_, ch := r.channel("q")
		require.NoError(t, ch.Confirm(false))
		confirms := ch.NotifyPublish(make(chan amqp.Confirmation, 3))
		returns, cancels := ch.NotifyReturn(make(chan amqp.Return, 1)), ch.NotifyCancel(make(chan string, 1))

		r.NackNext(1)
		for _, key := range []string{"q", "q", "nowhere"} {
			require.NoError(t, ch.Publish("", key, true, false, text(key)))
		}
		for i, ack := range []bool{false, true, true} {
			assert.Equal(t, amqp.Confirmation{DeliveryTag: uint64(i + 1), Ack: ack}, receive(t, confirms))
		}
		assert.Equal(t, "NO_ROUTE", receive(t, returns).ReplyText)
		assert.Equal(t, []string{"q"}, r.bodies("q"))

		_, err := ch.Consume("q", "worker", false, false, false, false, nil)
		require.NoError(t, err)
		_, err = ch.QueueDelete("q", false, false, false)
		require.NoError(t, err)
		assert.Equal(t, "worker", receive(t, cancels))
	})
}

func TestChannelErrorThatCrossesPublishes(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		conn, ch := r.channel("q")
		closes := ch.NotifyClose(make(chan *amqp.Error, 1))
		require.NoError(t, ch.Publish("missing", "", false, false, text("a")))
		for ch.Publish("", "q", false, false, text("too late")) == nil {
			runtime.Gosched()
		}
		assert.Equal(t, "NOT_FOUND - no exchange 'missing' in vhost '/'", receive(t, closes).Reason)
		assert.Empty(t, r.bodies("q"))
		_, err := conn.Channel()
		assert.NoError(t, err)
	})
}

func TestDirectReplyTo(t *testing.T) {
	const replyTo = "amq.rabbitmq.reply-to"
	r := inMemory(t)
	_, responder := r.channel("rpc")
	_, caller := r.channel()
	replies, err := caller.Consume(replyTo, "", true, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, caller.Publish("", "rpc", false, false, amqp.Publishing{ReplyTo: replyTo}))

	request, _, err := responder.Get("rpc", true)
	require.NoError(t, err)
	_, err = responder.QueueDeclarePassive(request.ReplyTo, false, false, false, false, nil)
	require.NoError(t, err, "the caller is there")
	for range 5 { // each is more than the connection's window
		require.NoError(t, responder.Publish("", request.ReplyTo, false, false, amqp.Publishing{Body: make([]byte, 2<<20)}))
	}
	for range 5 {
		assert.Equal(t, 2<<20, len(receive(t, replies).Body))
	}

	returns := responder.NotifyReturn(make(chan amqp.Return, 1))
	require.NoError(t, responder.Publish("", replyTo+".made.up", true, false, text("a")))
	assert.Equal(t, replyTo+".made.up", receive(t, returns).RoutingKey)

	require.NoError(t, caller.Close())
	_, err = responder.QueueDeclarePassive(request.ReplyTo, false, false, false, false, nil)
	assert.ErrorContains(t, err, "NOT_FOUND")
	_, ch := r.channel()
	_, err = ch.Consume(replyTo, "", false, false, false, false, nil)
	assert.ErrorContains(t, err, "reply consumer cannot acknowledge")
}

func TestCloseTellsClientsAndKeepsTheBroker(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		conn, ch := r.channel("q")
		closes := conn.NotifyClose(make(chan *amqp.Error, 1))
		require.NoError(t, ch.Publish("", "q", false, false, text("a")))
		_, _, err := ch.Get("q", false)
		require.NoError(t, err)
		_, other := r.channel()
		_, err = other.Consume("q", "", true, false, false, false, nil)
		require.NoError(t, err)

		require.NoError(t, r.server.Close())
		assert.NotNil(t, receive(t, closes))
		assert.Equal(t, []string{"a"}, r.bodies("q"), "it is not handed to a client that is going too")
		_, err = r.connect()
		assert.Error(t, err)
	})
}

func TestServeReportsItsListenersError(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, l.Close())
	assert.ErrorIs(t, inMemory(t).server.Serve(l), net.ErrClosed)
}

// wrappedListener hides its sockets, as TLS does.
type wrappedListener struct{ net.Listener }

func (l wrappedListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return struct{ net.Conn }{c}, err
}

func TestServesAnyListener(t *testing.T) {
	r := inMemory(t)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- r.server.Serve(wrappedListener{l}) }()
	r.dial = func(string, string) (net.Conn, error) { return net.Dial("tcp", l.Addr().String()) }

	conn, ch := r.channel("q")
	require.NoError(t, errors.Join(ch.Publish("", "q", false, false, text("a")), conn.Close()))
	assert.Equal(t, []string{"a"}, r.bodies("q"))
	r.channel()
	require.NoError(t, r.server.Close())
	assert.NoError(t, receive(t, served))
}

func TestTenThousandConnectionsLeaveMemoryFlat(t *testing.T) {
	session := opened + method(1, wire.Method{ID: wire.QueueDeclare, Exclusive: true}) +
		method(1, wire.Method{ID: wire.QueueBind, Exchange: "amq.fanout"}) + method(1, wire.Method{ID: wire.BasicConsume}) +
		method(1, wire.Method{ID: wire.BasicPublish, Exchange: "amq.fanout"}) + header(0) +
		method(0, wire.Method{ID: wire.ConnectionClose}) + method(0, wire.Method{ID: wire.ConnectionCloseOK}) // has the server hang up
	measure := func(t *testing.T, r *rig, connections int) {
		heapAfter := func(connections int) int64 {
			buf := make([]byte, 4096)
			for range connections {
				c, err := r.dial("", "")
				require.NoError(t, err)
				for _, err = c.Write([]byte(session)); err == nil; {
					_, err = c.Read(buf)
				}
				require.NoError(t, c.Close())
			}
			runtime.GC()
			runtime.GC() // the second empties the pools
			var m runtime.MemStats
			runtime.ReadMemStats(&m)
			return int64(m.HeapAlloc)
		}
		before := heapAfter(100)
		assert.Less(t, heapAfter(connections)-before, int64(200_000), "bytes")
	}
	t.Run("memory", func(t *testing.T) { measure(t, rigFor(t, sim.New(sim.WithTraceLimit(100))), 10_000) })
	t.Run("tcp", func(t *testing.T) {
		connections := 1000 // sockets are slow, and use up ports
		if *stressFor > 0 {
			connections = 10_000
		}
		measure(t, rigFor(t, sim.New(sim.WithTraceLimit(100))).listening(), connections)
	})
}

// amqp091-go reports the end of the socket as a failure if it comes before Close has returned.
func TestClientsOwnCloseIsNoError(t *testing.T) {
	eachTransport(t, func(t *testing.T, r *rig) {
		for range 200 {
			conn, _ := r.channel()
			closes := conn.NotifyClose(make(chan *amqp.Error, 1))
			require.NoError(t, conn.Close())
			require.Nil(t, receive(t, closes))
		}
	})
}
