// Package message defines a message as the broker holds it.
package message

import "github.com/rabbitsim/rabbitsim/internal/core/field"

// MaxBody is the largest body that RabbitMQ takes by default.
const MaxBody = 16 << 20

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

// Properties are AMQP's basic properties. A nil *Properties means none.
type Properties struct {
	ContentType     string
	ContentEncoding string
	Headers         field.Table
	CorrelationID   string
	ReplyTo         string
	Expiration      string
	MessageID       string
	Type            string
	UserID          string
	AppID           string
	ClusterID       string
	Timestamp       int64 // seconds since 1970
	DeliveryMode    uint8
	Priority        uint8
	Flags           Flags
}

// FlagNonZero sets the flag of each property that is not empty, as amqp091-go does.
func (p *Properties) FlagNonZero() {
	for i, present := range [...]bool{
		p.ContentType != "", p.ContentEncoding != "", len(p.Headers) > 0, p.DeliveryMode != 0, p.Priority != 0,
		p.CorrelationID != "", p.ReplyTo != "", p.Expiration != "", p.MessageID != "", p.Timestamp != 0,
		p.Type != "", p.UserID != "", p.AppID != "", p.ClusterID != "",
	} {
		if present {
			p.Flags |= HasContentType >> i
		}
	}
}
