package stream

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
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
	if r := m.Rest; r != nil && (len(r.Headers) > 0 || isUUID(r.MessageID) || isUUID(r.CorrelationID)) {
		rest := *r
		rest.Headers, rest.MessageID, rest.CorrelationID = storedHeaders(m), storedID(r.MessageID), storedID(r.CorrelationID)
		s.Rest = &rest
		fillProperties(&s, r.Headers)
	}
	return &s
}

// headerFate follows the conversion to that form, which crashes on a decimal.
func headerFate(name string, value any) queue.HeaderFate {
	switch value.(type) {
	case field.Decimal:
		return queue.HeaderCrashes
	case []any, field.Table:
		if name != "CC" && !strings.HasPrefix(name, "x-") {
			return queue.HeaderDropped
		}
		if hasDecimal(value) {
			return queue.HeaderCrashes
		}
	}
	return queue.HeaderKept
}

func hasDecimal(value any) (found bool) {
	field.Rewrite(value, func(part any) any {
		_, isDecimal := part.(field.Decimal)
		found = found || isDecimal
		return part
	})
	return found
}

// storedHeaders also leaves out the names that RabbitMQ uses itself in that form, where CC is x-cc.
func storedHeaders(m *message.Message) field.Table {
	kept, history := make(field.Table, len(m.Rest.Headers)), m.Path != nil && m.Path.Claimed != nil
	for key, v := range m.Rest.Headers {
		own := strings.HasPrefix(key, "x-basic-") || key == "x-exchange" || key == "x-routing-key" || key == "x-death" && !history
		if !own && headerFate(key, v) == queue.HeaderKept {
			kept[key] = field.Rewrite(v, bytesAsString)
		}
	}
	if cc, set := kept["x-cc"]; set {
		kept["CC"] = cc
		delete(kept, "x-cc")
	}
	return kept
}

// fillProperties gives a message those that it lacks and that its x-basic- headers stand for.
func fillProperties(m *message.Message, headers field.Table) {
	if n, isInt := field.Int(headers["x-basic-priority"]); isInt && m.Flags&message.HasPriority == 0 {
		m.Priority, m.Flags = uint8(n), m.Flags|message.HasPriority
	}
	if text, isText := headers["x-basic-expiration"].(string); isText && m.Flags&message.HasExpiration == 0 {
		if ttl, err := strconv.ParseInt(text, 10, 64); err == nil {
			m.TTLMillis, m.Flags = ttl, m.Flags|message.HasExpiration
		}
	}
	if text, isText := headers["x-basic-type"].(string); isText && m.Flags&message.HasType == 0 && len(text) <= field.MaxShortString {
		p := m.Properties()
		p.Type, p.Headers = text, m.Rest.Headers
		m.Rest, m.Flags = message.NewRest(&p, nil), m.Flags|message.HasType
	}
}

var uuid = regexp.MustCompile(`^urn:uuid:[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

func isUUID(id string) bool { return strings.HasPrefix(id, "urn:") && uuid.MatchString(id) }

// storedID loses the case of a UUID, which is kept as a number.
func storedID(id string) string {
	if isUUID(id) {
		return strings.ToLower(id)
	}
	return id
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
