// Package message defines a message as the broker holds it.
package message

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// MaxBody is the largest body that RabbitMQ 4 takes by default.
const MaxBody = 16 << 20

// LargestBody is the largest that a broker can be configured to take.
const LargestBody = 512 << 20

// Persistent is the delivery mode of a message that a classic queue keeps over a restart.
const Persistent = 2

// Flags says which properties a message has, in the bits of AMQP's content
// header. Clients can tell an absent property from an empty one.
type Flags uint16

// The flag of each property.
const (
	HasContentType Flags = 1 << (15 - iota)
	HasContentEncoding
	HasHeaders
	HasDeliveryMode
	HasPriority
	HasCorrelationID
	HasReplyTo
	HasExpiration
	HasMessageID
	HasTimestamp
	HasType
	HasUserID
	HasAppID
	HasClusterID
)

// Properties are AMQP's basic properties. The zero value has none.
type Properties struct {
	Shared
	Headers       field.Table
	CorrelationID string
	Expiration    string
	MessageID     string
	Timestamp     int64 // seconds since 1970
	DeliveryMode  uint8
	Priority      uint8
	Flags         Flags
}

// Shared are the properties that a publisher tends to repeat in every message.
type Shared struct{ ContentType, ContentEncoding, ReplyTo, Type, UserID, AppID, ClusterID string }

// A Property is one of a message's.
type Property struct {
	// Name is as AMQP and scenarios spell it.
	Name string
	Flag Flags
	// Value is a *string, a *uint8, an *int64 or, for the headers, a *field.Table.
	Value any
	// rank is its place where people read properties, which recordings have fixed, or 0 if they do not.
	rank uint8
}

// All is the table of the properties, in the order of a content header.
func (p *Properties) All() [14]Property {
	return [...]Property{
		{"content-type", HasContentType, &p.ContentType, 4},
		{"content-encoding", HasContentEncoding, &p.ContentEncoding, 9},
		{"headers", HasHeaders, &p.Headers, 0},
		{"delivery-mode", HasDeliveryMode, &p.DeliveryMode, 3},
		{"priority", HasPriority, &p.Priority, 2},
		{"correlation-id", HasCorrelationID, &p.CorrelationID, 5},
		{"reply-to", HasReplyTo, &p.ReplyTo, 7},
		{"expiration", HasExpiration, &p.Expiration, 1},
		{"message-id", HasMessageID, &p.MessageID, 6},
		{"timestamp", HasTimestamp, &p.Timestamp, 12},
		{"type", HasType, &p.Type, 11},
		{"user-id", HasUserID, &p.UserID, 8},
		{"app-id", HasAppID, &p.AppID, 10},
		{"cluster-id", HasClusterID, &p.ClusterID, 0},
	}
}

// Shown returns the properties that scenarios and pages have, apart from the headers, in their order.
func (p *Properties) Shown() []Property {
	all := p.All()
	shown := slices.DeleteFunc(all[:], func(p Property) bool { return p.rank == 0 })
	slices.SortFunc(shown, func(a, b Property) int { return cmp.Compare(a.rank, b.rank) })
	return shown
}

// Text returns a string or a number as text, and "" for 0.
func (p Property) Text() string {
	switch v := p.Value.(type) {
	case *string:
		return *v
	case *uint8:
		return strings.TrimPrefix(strconv.Itoa(int(*v)), "0")
	case *int64:
		return strings.TrimPrefix(strconv.FormatInt(*v, 10), "0")
	}
	return ""
}

// FlagNonZero sets the flag of each property that is not empty, as amqp091-go does.
// It does without All, which would add a tenth to the cost of a publish.
func (p *Properties) FlagNonZero() {
	flags, flag := p.Flags, HasContentType
	next := func(present bool) {
		if present {
			flags |= flag
		}
		flag >>= 1
	}
	next(p.ContentType != "")
	next(p.ContentEncoding != "")
	next(len(p.Headers) > 0)
	next(p.DeliveryMode != 0)
	next(p.Priority != 0)
	next(p.CorrelationID != "")
	next(p.ReplyTo != "")
	next(p.Expiration != "")
	next(p.MessageID != "")
	next(p.Timestamp != 0)
	next(p.Type != "")
	next(p.UserID != "")
	next(p.AppID != "")
	next(p.ClusterID != "")
	p.Flags = flags
}
