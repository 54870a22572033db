package wire_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

const frameMax = 1 << 17

var everyType = field.Table{
	"nil": nil, "bool": true, "int8": int8(-1), "uint8": uint8(255), "int16": int16(-2), "uint16": uint16(65535),
	"int32": int32(-3), "uint32": uint32(1 << 31), "int64": int64(-4), "float32": float32(1.5), "float64": 2.5,
	"decimal": field.Decimal{Scale: 2, Value: -5}, "string": "é", "bytes": []byte{0}, "time": time.Unix(6, 0).UTC(),
	"array": []any{int32(1), []any{}}, "table": field.Table{"empty": field.Table{}},
}

var everyProperty = &message.Properties{
	Shared:  message.Shared{ContentType: "a", ContentEncoding: "b", ReplyTo: "d", Type: "f", UserID: "g", AppID: "h", ClusterID: "i"},
	Headers: everyType, DeliveryMode: 2, Priority: 3, CorrelationID: "c", Expiration: "4", MessageID: "e", Timestamp: 5,
	Flags: 0xFFFC,
}

func payload(t testing.TB, frame []byte) []byte {
	t.Helper()
	f, n, err := wire.Cut(frame, math.MaxInt32)
	require.NoError(t, err)
	require.Equal(t, len(frame), n)
	return f.Payload
}

func declare(t testing.TB, args field.Table) []byte {
	return payload(t, wire.AppendMethod(nil, 1, &wire.Method{ID: wire.QueueDeclare, Queue: "q", Table: args}))
}

func nested(depth int) field.Table {
	t := field.Table{"k": true}
	for range depth - 1 {
		t = field.Table{"k": t}
	}
	return t
}

func TestEncodesAsRabbitMQDoes(t *testing.T) {
	got := wire.AppendMethod(nil, 1, &wire.Method{ID: wire.BasicDeliver, ConsumerTag: "c", DeliveryTag: 1, RoutingKey: "ord"})
	assert.Equal(t, "\x01\x00\x01\x00\x00\x00\x14\x00\x3c\x00\x3c\x01c\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x03ord\xce", string(got))
}

func TestContentSurvivesFraming(t *testing.T) {
	body := bytes.Repeat([]byte("0123456789"), 2000)
	data := wire.AppendContent(nil, 7, everyProperty, body, 8192)

	f, n, err := wire.Cut(data, 8192)
	require.NoError(t, err)
	h, err := new(wire.Decoder).Header(f.Payload)
	require.NoError(t, err)
	assert.Equal(t, wire.Header{Class: wire.ClassBasic, BodySize: 20000, Properties: everyProperty}, h)

	var got []byte
	for data = data[n:]; len(data) > 0; data = data[n:] {
		f, n, err = wire.Cut(data, 8192)
		require.NoError(t, err)
		require.LessOrEqual(t, n, 8192)
		got = append(got, f.Payload...)
	}
	assert.Equal(t, body, got)
}

func TestCutWaitsForAWholeFrame(t *testing.T) {
	frame := wire.AppendMethod(nil, 1, &wire.Method{ID: wire.BasicAck})
	for i := range frame {
		_, n, err := wire.Cut(frame[:i], frameMax)
		require.NoError(t, err)
		require.Zero(t, n)
	}
}

func TestNestingLimit(t *testing.T) {
	var m wire.Method
	require.NoError(t, new(wire.Decoder).Method(declare(t, nested(field.MaxDepth)), &m))
	_, err := field.CopyTable(m.Table)
	require.NoError(t, err, "the wire and the Go API have one limit")

	err = new(wire.Decoder).Method(declare(t, nested(field.MaxDepth+1)), &m)
	require.EqualError(t, err, "a table is nested more than 64 deep")
}

func TestMalformedMethods(t *testing.T) {
	const head = "\x00\x32\x00\x0a\x00\x00\x01q\x00"
	for data, want := range map[string]string{
		"\x00\x32\x00\x0a\x00":                            "cannot decode <<0>>",
		"\x00\x5a\x00\x0a\x00":                            "cannot decode <<0>>",
		"\x00\x63\x00\x01":                                "unknown method {99,1}",
		"\x00\x32\x00\x0a\x00\x00\x01\xff\x00":            "Malformed UTF-8 in shortstr",
		head + "\xff\xff\xff\xff":                         "cannot decode",
		head + "\x00\x00\x00\x07\x01kS\xff\xff\xff\xff":   "cannot decode",
		head + "\x00\x00\x00\x03\x01kZ":                   "unknown type 'Z'",
		string(declare(t, field.Table{"k": math.Inf(1)})): "NaN or an infinity",
	} {
		assert.ErrorContains(t, new(wire.Decoder).Method([]byte(data), new(wire.Method)), want, "%q", data)
	}
}

func TestLongTextIsCutBetweenCharacters(t *testing.T) {
	var m wire.Method
	frame := wire.AppendMethod(nil, 1, &wire.Method{ID: wire.ChannelClose, Text: "a" + strings.Repeat("é", 200)})
	require.NoError(t, new(wire.Decoder).Method(payload(t, frame), &m))
	assert.Equal(t, "a"+strings.Repeat("é", 125)+"...", m.Text)
}

func TestPublishAndDeliverAllocateNothing(t *testing.T) {
	publish := payload(t, wire.AppendMethod(nil, 1, &wire.Method{ID: wire.BasicPublish, Exchange: "shop", RoutingKey: "orders"}))
	var d wire.Decoder
	var m wire.Method
	out, body := make([]byte, 0, 1024), make([]byte, 128)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		_ = d.Method(publish, &m)
		b := wire.AppendMethod(out, 1, &wire.Method{ID: wire.BasicDeliver, RoutingKey: m.RoutingKey})
		wire.AppendContent(b, 1, nil, body, frameMax)
	}))
	assert.Equal(t, "orders", m.RoutingKey)
}

// FuzzMethod checks that whatever decodes means the same once encoded again.
func FuzzMethod(f *testing.F) {
	f.Add(declare(f, everyType))
	f.Add(declare(f, nested(field.MaxDepth+1)))
	for _, class := range []wire.ID{10, 20, 30, 40, 50, 60, 85, 90} {
		for number := range wire.ID(121) {
			m := wire.Method{ID: class<<16 | number, Queue: "q", Text: "t", NoWait: true}
			if frame := wire.AppendMethod(nil, 1, &m); new(wire.Decoder).Method(payload(f, frame), &m) == nil {
				f.Add(payload(f, frame))
			}
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var d wire.Decoder
		var first, second wire.Method
		if d.Method(data, &first) != nil {
			return
		}
		require.NoError(t, d.Method(payload(t, wire.AppendMethod(nil, 1, &first)), &second))
		require.Equal(t, first, second)
	})
}

// FuzzHeader does the same for content headers.
func FuzzHeader(f *testing.F) {
	f.Add(payload(f, wire.AppendHeader(nil, 1, wire.Header{Class: wire.ClassBasic, Properties: everyProperty})))
	f.Add(payload(f, wire.AppendHeader(nil, 1, wire.Header{BodySize: math.MaxUint64})))
	f.Fuzz(func(t *testing.T, data []byte) {
		var d wire.Decoder
		first, err := d.Header(data)
		if err != nil {
			return
		}
		second, err := d.Header(payload(t, wire.AppendHeader(nil, 1, first)))
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
}

// FuzzCut checks that a frame is exactly the bytes that it was cut from.
func FuzzCut(f *testing.F) {
	f.Add(wire.AppendFrame(nil, wire.Frame{Type: wire.FrameHeartbeat}))
	f.Add(wire.AppendContent(nil, 1, everyProperty, []byte("a"), frameMax))
	f.Add(binary.BigEndian.AppendUint32([]byte{1, 0, 1}, math.MaxUint32))
	f.Fuzz(func(t *testing.T, data []byte) {
		if frame, n, err := wire.Cut(data, frameMax); err == nil && n > 0 {
			require.Equal(t, data[:n], wire.AppendFrame(nil, frame))
		}
	})
}
