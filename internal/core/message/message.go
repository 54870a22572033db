package message

import (
	"maps"
	"slices"
	"strconv"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/xdeath"
)

// A Message is immutable, and shared by every queue that holds a copy. What few
// messages have sits behind pointers, so that a queued one stays small.
type Message struct {
	Body          []byte
	Exchange, Key string
	// Number counts publishes from 1. A dead letter keeps its message's number.
	Number uint64
	// TTLMillis is the expiration property, if Flags has HasExpiration.
	TTLMillis int64
	// Rest holds the properties that have no field here. It may be nil or shared.
	Rest *Rest
	// Path is nil for a message with one routing key that has never died or been delayed.
	Path *Path
	// Failures counts rejections, and channels that closed while holding it, as
	// far as the broker's version counts them. It travels with a dead letter.
	Failures     uint32
	Flags        Flags
	Priority     uint8
	DeliveryMode uint8
}

// Rest is the properties that tend to differ from one message to the next, and
// a pointer to those that do not.
type Rest struct {
	Headers                  field.Table
	MessageID, CorrelationID string
	Timestamp                int64
	shared                   *Shared
	footprint                int
}

// NewRest returns the Rest of p. A publisher mostly repeats itself, so it shares
// what it can with that of the previous message, which may be nil.
func NewRest(p *Properties, previous *Rest) *Rest {
	r := Rest{p.Headers, p.MessageID, p.CorrelationID, p.Timestamp, nil, 64 + len(p.MessageID) + len(p.CorrelationID)}
	if len(p.Headers) > 0 {
		r.footprint += field.Footprint(p.Headers)
	}
	switch u := &p.Shared; {
	case previous == nil || *previous.shared != *u:
		own := *u
		r.shared = &own
		r.footprint += 112 + len(u.ContentType) + len(u.ContentEncoding) + len(u.ReplyTo) + len(u.Type) + len(u.UserID) + len(u.AppID) + len(u.ClusterID)
	case len(p.Headers)+len(previous.Headers) == 0 && p.MessageID == previous.MessageID &&
		p.CorrelationID == previous.CorrelationID && p.Timestamp == previous.Timestamp:
		return previous
	default:
		r.shared = previous.shared
	}
	own := r // so that r stays off the heap when previous will do
	return &own
}

// Footprint returns about how much memory the message takes, apart from its deaths.
func (m *Message) Footprint() int {
	size := 96 + len(m.Body) + len(m.Key)
	if m.Rest != nil {
		size += m.Rest.footprint
	}
	if m.Path != nil {
		for _, key := range m.Path.Blind { // those of CC are in the headers
			size += 16 + len(key)
		}
	}
	return size
}

// A Path is what routing knows of a message besides its exchange and key.
type Path struct {
	// Extra are further routing keys, from the CC and BCC headers.
	Extra []string
	// Blind are the BCC keys, which x-death must not show.
	Blind []string
	// Deaths is the zero History until the message is dead-lettered.
	Deaths xdeath.History
	// Claimed is the history in a publisher's x-death, where the broker carries that on. It may be nil.
	Claimed *xdeath.History
	// lap is nil until lapLength, which counts the deaths since the last rejection, shows a need for it.
	lap       *lap
	lapLength uint8
	// Failed says that Deaths may have a rejection, or a delivery limit.
	Failed bool
	// Released says that it has waited in a delayed-message exchange.
	Released bool
	// expirationSize is what the expiration property took, before a death removed it.
	expirationSize uint8
}

// Dead reports whether m is a dead letter.
func (m *Message) Dead() bool { return m.Path != nil && m.Path.Deaths != xdeath.History{} }

// Keys is an iterator over the routing keys: Key, then those from CC and BCC.
func (m *Message) Keys(yield func(string) bool) {
	if yield(m.Key) && m.Path != nil {
		slices.Values(m.Path.Extra)(yield)
	}
}

// ID returns the message-id property.
func (m *Message) ID() string {
	if m.Rest == nil {
		return ""
	}
	return m.Rest.MessageID
}

// Properties returns the properties as a consumer sees them, death history
// included. The caller must not change the headers.
func (m *Message) Properties() Properties {
	p := m.own()
	if m.Dead() {
		p.SetHeaders(m.Path.Deaths.Headers())
	}
	return p
}

// own returns the properties without the death history.
func (m *Message) own() Properties {
	var p Properties
	if r := m.Rest; r != nil {
		p = Properties{Shared: *r.shared, Headers: r.Headers, MessageID: r.MessageID, CorrelationID: r.CorrelationID, Timestamp: r.Timestamp}
	}
	p.Flags, p.Priority, p.DeliveryMode = m.Flags, m.Priority, m.DeliveryMode
	p.Expiration = m.expiration()
	return p
}

// PropertySize returns the bytes that the properties took in the content header
// when the message was published. Dead-lettering does not change that.
func (m *Message) PropertySize() int {
	size := 2 // the flags
	if m.Flags != 0 {
		p := m.own()
		size = p.Size()
	}
	if m.Path != nil {
		size += int(m.Path.expirationSize)
	}
	return size
}

// Size returns the bytes that the properties take in a content header.
func (p *Properties) Size() int {
	size := 2 // the flags
	for _, property := range p.All() {
		if p.Flags&property.Flag == 0 {
			continue
		}
		switch v := property.Value.(type) {
		case *string:
			size += 1 + len(*v)
		case *uint8:
			size++
		case *int64:
			size += 8
		case *field.Table:
			size += field.Size(*v)
		}
	}
	return size
}

// SetHeaders lays headers over those of p, in a new table.
func (p *Properties) SetHeaders(headers field.Table) {
	merged := make(field.Table, len(p.Headers)+len(headers))
	maps.Copy(merged, p.Headers)
	maps.Copy(merged, headers)
	p.Headers = merged
	p.Flags |= HasHeaders
}

func (m *Message) expiration() string {
	if m.Flags&HasExpiration == 0 {
		return ""
	}
	return strconv.FormatInt(m.TTLMillis, 10)
}
