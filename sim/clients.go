package sim

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// ConnectionInfo describes an open connection.
type ConnectionInfo struct {
	// Name is the broker's for it, and ClientName the connection_name that its client gave, if any.
	Name, ClientName string
	User             string
	Channels         int
}

// Connections describes the virtual host's connections, oldest first.
func (b *Broker) Connections() []ConnectionInfo {
	return describeAll(b, (*engine.VHost).Connections, func(c *engine.Conn) ConnectionInfo {
		return ConnectionInfo{c.Name, c.ClientName, c.User, len(c.Channels())}
	})
}

// ConsumerInfo describes a subscription.
type ConsumerInfo struct {
	Queue, Tag string
	// Connection is the Name of its connection.
	Connection         string
	AutoAck, Exclusive bool
	// Prefetch is 0 for no limit.
	Prefetch, Unacked int
	Arguments         Table
}

// Consumers describes the virtual host's consumers, by queue and then oldest first.
func (b *Broker) Consumers() []ConsumerInfo {
	return slices.Concat(describeAll(b, (*engine.VHost).Queues, func(q *engine.Queue) (all []ConsumerInfo) {
		for _, c := range q.Consumers() {
			all = append(all, ConsumerInfo{q.Name, c.Tag, c.Channel.Conn().Name, c.AutoAck, c.Exclusive, c.Prefetch, c.Held, field.Clone(c.Args)})
		}
		return all
	})...)
}
