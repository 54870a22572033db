package server_test

import (
	"encoding/binary"
	"net"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// A responder is the least that a broker in memory can cost. It answers the frames of the
// benchmarks with canned bytes, on channel 1, and keeps only the counts that clients insist on.
type responder struct {
	mu                sync.Mutex
	consumer          *cannedConn
	delivery          canned
	ready, out, limit int
}

// canned are frames with a place for a delivery tag.
type canned struct {
	frames []byte
	tagAt  int
}

func can(m wire.Method, tagAt int, content bool) canned {
	frames := wire.AppendMethod(nil, 1, &m)
	if content {
		frames = wire.AppendContent(frames, 1, &message.Properties{}, benchMessage.Body, 1<<17)
	}
	return canned{frames, 11 + tagAt}
}

const cannedQueue = "amq.gen-0123456789012345678901"

var (
	cannedAck = can(wire.Method{ID: wire.BasicAck}, 0, false)
	cannedGet = can(wire.Method{ID: wire.BasicGetOK, RoutingKey: cannedQueue}, 0, true)
)

type cannedConn struct {
	net.Conn   // nil: clients call none of the rest
	r          *responder
	input      []byte
	confirming bool
	confirms   uint64
	deliveries uint64

	mu      sync.Mutex
	changed sync.Cond
	output  []byte
	read    int
	closed  bool
}

func (r *responder) connect() (*amqp.Connection, error) {
	return amqp.DialConfig("amqp://guest:guest@responder/", amqp.Config{Dial: func(string, string) (net.Conn, error) {
		c := &cannedConn{r: r}
		c.changed.L = &c.mu
		return c, nil
	}})
}

func (c *cannedConn) Write(p []byte) (int, error) {
	c.r.mu.Lock()
	defer c.r.mu.Unlock()
	if string(p) == wire.ProtocolHeader {
		c.reply(0, wire.Method{ID: wire.ConnectionStart, Mechanism: "PLAIN", Locale: "en_US"})
		return len(p), nil
	}
	data := p
	if len(c.input) > 0 {
		data = append(c.input, p...)
	}
	for f, n, _ := wire.Cut(data, 1<<17); n > 0; f, n, _ = wire.Cut(data, 1<<17) {
		c.handle(f)
		data = data[n:]
	}
	c.input = append(c.input[:0], data...)
	return len(p), nil
}

func (c *cannedConn) handle(f wire.Frame) {
	r := c.r
	var id wire.ID
	if f.Type == wire.FrameMethod {
		id = wire.ID(binary.BigEndian.Uint32(f.Payload))
	}
	switch {
	case f.Type == wire.FrameBody && c.confirming:
		c.send(cannedAck, &c.confirms)
	case f.Type == wire.FrameBody:
		r.ready++
	case id == wire.BasicGet:
		c.send(cannedGet, &c.deliveries)
	case id == wire.BasicAck:
		r.out--
	case id == 0, id == wire.BasicPublish, id == wire.ConnectionTuneOK:
	case id == wire.ConnectionStartOK:
		c.reply(0, wire.Method{ID: wire.ConnectionTune, ChannelMax: 2047, FrameMax: 1 << 17, Heartbeat: 60})
	default:
		var m wire.Method
		_ = new(wire.Decoder).Method(f.Payload, &m)
		c.confirming, r.limit = c.confirming || id == wire.ConfirmSelect, max(r.limit, int(m.PrefetchCount))
		if tag := m.ConsumerTag; id == wire.BasicConsume {
			r.consumer, r.delivery = c, can(wire.Method{ID: wire.BasicDeliver, ConsumerTag: tag, RoutingKey: cannedQueue}, 1+len(tag), true)
		}
		c.reply(f.Channel, wire.Method{ID: id + 1, Queue: cannedQueue, ConsumerTag: m.ConsumerTag})
	}
	for ; r.consumer != nil && r.ready > 0 && r.out < r.limit; r.ready, r.out = r.ready-1, r.out+1 {
		r.consumer.send(r.delivery, &r.consumer.deliveries)
	}
}

func (c *cannedConn) reply(channel uint16, m wire.Method) {
	c.send(canned{frames: wire.AppendMethod(nil, channel, &m)}, nil)
}

func (c *cannedConn) send(reply canned, tags *uint64) {
	c.mu.Lock()
	at := len(c.output) + reply.tagAt
	if c.output = append(c.output, reply.frames...); tags != nil {
		*tags++
		binary.BigEndian.PutUint64(c.output[at:], *tags)
	}
	c.mu.Unlock()
	c.changed.Signal()
}

func (c *cannedConn) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.output) == 0 {
		if c.closed {
			return 0, net.ErrClosed
		}
		c.changed.Wait()
	}
	n := copy(p, c.output[c.read:])
	if c.read += n; c.read == len(c.output) {
		c.output, c.read = c.output[:0], 0
	}
	return n, nil
}

func (c *cannedConn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.changed.Broadcast()
	return nil
}

func (*cannedConn) SetDeadline(time.Time) error      { return nil }
func (*cannedConn) SetReadDeadline(time.Time) error  { return nil }
func (*cannedConn) SetWriteDeadline(time.Time) error { return nil }

// BenchmarkAgainstTheResponder takes turns, so that a change in the machine's load falls on both.
func BenchmarkAgainstTheResponder(b *testing.B) {
	for _, w := range []struct {
		name    string
		work    workload
		perTurn int
	}{{"RoundTrip", roundTrip, 1000}, {"Pipeline", pipeline, 1}} {
		b.Run(w.name, func(b *testing.B) {
			ops := [2]func(){w.work(b, inMemory(b).connect), w.work(b, new(responder).connect)}
			var spent [2]time.Duration
			for b.Loop() {
				for i, op := range ops {
					start := time.Now()
					for range w.perTurn {
						op()
					}
					spent[i] += time.Since(start)
				}
			}
			b.ReportMetric(float64(spent[0].Nanoseconds())/float64(b.N*w.perTurn), "ns/op")
			b.ReportMetric(float64(spent[0])/float64(spent[1]), "x-responder")
		})
	}
}
