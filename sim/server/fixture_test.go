package server_test

import (
	"io"
	"net"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

// hang is how long a test waits for what should come at once.
const hang = 30 * time.Second

// A rig is a broker, its server and a way to reach it.
type rig struct {
	*sim.Broker
	t      testing.TB
	server *server.Server
	dial   func(network, address string) (net.Conn, error)
}

func inMemory(t testing.TB, options ...server.Option) *rig {
	return rigFor(t, sim.New(), options...)
}

func rigFor(t testing.TB, b *sim.Broker, options ...server.Option) *rig {
	s := server.New(b, options...)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return &rig{b, t, s, s.Dial}
}

func overTCP(t testing.TB, options ...server.Option) *rig { return inMemory(t, options...).listening() }

func (r *rig) listening() *rig {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	go func() { _ = r.server.Serve(l) }()
	r.dial = func(string, string) (net.Conn, error) { return net.Dial("tcp", l.Addr().String()) }
	return r
}

func eachTransport(t *testing.T, test func(t *testing.T, r *rig), options ...server.Option) {
	t.Run("memory", func(t *testing.T) { test(t, inMemory(t, options...)) })
	t.Run("tcp", func(t *testing.T) { test(t, overTCP(t, options...)) })
}

func (r *rig) connect() (*amqp.Connection, error) {
	return amqp.DialConfig("amqp://guest:guest@rabbitsim/", amqp.Config{Dial: r.dial})
}

// channel opens a connection and a channel, and declares durable queues.
func (r *rig) channel(queues ...string) (*amqp.Connection, *amqp.Channel) {
	conn, err := r.connect()
	require.NoError(r.t, err)
	ch, err := conn.Channel()
	require.NoError(r.t, err)
	for _, name := range queues {
		_, err := ch.QueueDeclare(name, true, false, false, false, nil)
		require.NoError(r.t, err)
	}
	return conn, ch
}

func (r *rig) bodies(queue string) (bodies []string) {
	ready, err := r.Peek(queue)
	require.NoError(r.t, err)
	for _, d := range ready {
		bodies = append(bodies, string(d.Body))
	}
	return bodies
}

func text(body string) amqp.Publishing { return amqp.Publishing{Body: []byte(body)} }

func receive[T any](t testing.TB, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(hang):
		t.Fatal("nothing arrived")
	}
	return v
}

// rawClient sends whatever frames it is told to.
type rawClient struct {
	net.Conn
	t     testing.TB
	input []byte
}

func (r *rig) raw(first ...string) *rawClient {
	nc, err := r.dial("", "")
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = nc.Close() })
	c := &rawClient{Conn: nc, t: r.t}
	c.send(first...)
	return c
}

func method(channel uint16, m wire.Method) string { return string(wire.AppendMethod(nil, channel, &m)) }

func frame(t wire.FrameType, channel uint16, payload string) string {
	return string(wire.AppendFrame(nil, wire.Frame{Type: t, Channel: channel, Payload: []byte(payload)}))
}

func header(size uint64) string {
	return string(wire.AppendHeader(nil, 1, wire.Header{Class: wire.ClassBasic, BodySize: size}))
}

func logIn(mechanism, response string) string {
	return wire.ProtocolHeader + method(0, wire.Method{
		ID: wire.ConnectionStartOK, Mechanism: mechanism, Secret: response,
		Table: field.Table{"capabilities": field.Table{"authentication_failure_close": true}},
	})
}

func tuned(channels uint16, frameMax uint32, heartbeat uint16) string {
	return logIn("PLAIN", "\x00guest\x00guest") +
		method(0, wire.Method{ID: wire.ConnectionTuneOK, ChannelMax: channels, FrameMax: frameMax, Heartbeat: heartbeat})
}

var (
	openVHost   = method(0, wire.Method{ID: wire.ConnectionOpen, VHost: "/"})
	openChannel = method(1, wire.Method{ID: wire.ChannelOpen})
	// opened is all that a client says to get to an open channel 1.
	opened = tuned(2047, 131072, 0) + openVHost + openChannel
)

func (c *rawClient) send(parts ...string) {
	for _, part := range parts {
		_, err := io.WriteString(c, part)
		require.NoError(c.t, err)
	}
}

func (c *rawClient) next() (wire.Frame, error) {
	require.NoError(c.t, c.SetReadDeadline(time.Now().Add(2*hang)))
	for {
		f, n, err := wire.Cut(c.input, 131072)
		if n > 0 || err != nil {
			c.input = c.input[n:]
			return f, err
		}
		buf := make([]byte, 64<<10)
		if n, err = c.Read(buf); err != nil {
			return f, err
		}
		c.input = append(c.input, buf[:n]...)
	}
}

// until skips to the next method with that ID.
func (c *rawClient) until(id wire.ID) (m wire.Method) {
	c.t.Helper()
	for m.ID != id {
		f, err := c.next()
		require.NoError(c.t, err, "waiting for %v after %+v", id, m)
		if f.Type == wire.FrameMethod {
			require.NoError(c.t, new(wire.Decoder).Method(f.Payload, &m))
		}
	}
	return m
}

// untilEOF returns the types of the frames that come before the end.
func (c *rawClient) untilEOF() (types []wire.FrameType) {
	c.t.Helper()
	for {
		f, err := c.next()
		if err != nil {
			require.ErrorIs(c.t, err, io.EOF)
			return types
		}
		types = append(types, f.Type)
	}
}
