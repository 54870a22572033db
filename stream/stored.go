package stream

import (
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// stored returns the message as it comes back from a stream, which keeps it in
// AMQP 1.0 form. That form always has a delivery mode, gives bytes back as strings,
// and has no place for an array or table in a header, unless it is CC or its
// name begins with "x-".
func stored(m *message.Message) *message.Message {
	s := *m
	s.Flags |= message.HasDeliveryMode
	if s.DeliveryMode != message.Persistent {
		s.DeliveryMode = 1
	}
	if m.Dead() { // it is converted from the properties as published, expiration included
		deaths, _ := dlx.Deaths(m.Path.Deaths.Headers())
		for _, d := range deaths {
			if ttl, err := strconv.ParseInt(d.OriginalExpiration, 10, 64); err == nil {
				s.TTLMillis, s.Flags = ttl, s.Flags|message.HasExpiration
			}
		}
	}
	if m.Rest != nil && len(m.Rest.Headers) > 0 {
		rest := *m.Rest
		rest.Headers = make(field.Table, len(m.Rest.Headers))
		for key, v := range m.Rest.Headers {
			if kind := field.TypeName(v); kind != "array" && kind != "table" || key == "CC" || strings.HasPrefix(key, "x-") {
				rest.Headers[key] = field.Rewrite(v, bytesAsString)
			}
		}
		s.Rest = &rest
	}
	return &s
}

func bytesAsString(v any) any {
	if b, ok := v.([]byte); ok {
		return string(b)
	}
	return v
}

// overhead is about what a message with no properties takes on disk besides its body.
const overhead = 160

// diskSize estimates what a stored message adds to its segment. The true size
// also depends on how RabbitMQ happens to batch its writes.
func diskSize(m *message.Message) int64 {
	size := len(m.Body) + overhead
	if m.Rest != nil || m.Dead() {
		p := m.Properties()
		for _, text := range [...]string{p.ContentType, p.ContentEncoding, p.CorrelationID, p.ReplyTo, p.MessageID, p.Type, p.UserID, p.AppID} {
			if text != "" {
				size += encodedSize(text)
			}
		}
		size += encodedSize(p.Headers)
	}
	return int64(size)
}

// encodedSize is about what a value takes in AMQP 1.0: a type code, a length or count, and the content.
func encodedSize(v any) int {
	size := 3
	switch v := v.(type) {
	case string:
		return 2 + len(v)
	case []any:
		for _, item := range v {
			size += encodedSize(item)
		}
	case field.Table:
		for key, item := range v {
			size += encodedSize(key) + encodedSize(item)
		}
	default:
		return 9
	}
	return size
}
