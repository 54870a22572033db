// Package op defines what can be asked of a broker, as one typed value for each
// operation. The engine runs them, and a scenario reads and writes them.
//
// Tables and bodies must be canonical, and must not change once handed over.
package op

import (
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// An Op is one operation, as it was asked for and before it is checked.
type Op interface{ Scope() Scope }

// A Scope is what an operation is done to.
type Scope uint8

// The scopes.
const (
	OnChannel Scope = iota
	OnVHost
	OnBroker
)

type (
	channel struct{}
	vhost   struct{}
	broker  struct{}
)

func (channel) Scope() Scope { return OnChannel }
func (vhost) Scope() Scope   { return OnVHost }
func (broker) Scope() Scope  { return OnBroker }

// DeclareQueue makes a queue, or checks that the existing one is alike. It reads
// Durable, AutoDelete, Exclusive, Passive and NoWait. The name "" asks for a generated one.
type DeclareQueue struct {
	channel
	Name  string
	Flags Flags
	Args  field.Table
}

// DeleteQueue removes a queue, if there is one. It reads IfUnused and IfEmpty.
type DeleteQueue struct {
	channel
	Name  string
	Flags Flags
}

// Purge discards a queue's ready messages.
type Purge struct {
	channel
	Queue string
}

// DeclareExchange makes an exchange, or checks that the existing one is alike.
// It reads Durable, AutoDelete, Internal and Passive.
type DeclareExchange struct {
	channel
	Name, Kind string
	Flags      Flags
	Args       field.Table
}

// DeleteExchange removes an exchange and its bindings. It reads IfUnused.
type DeleteExchange struct {
	channel
	Name  string
	Flags Flags
}

// Bind leads from an exchange to a queue, or to another exchange.
type Bind struct {
	channel
	Destination, Source, Key string
	ToExchange               bool
	Args                     field.Table
}

// Unbind removes a binding, if there is one.
type Unbind Bind

// Publish routes a message. It reads Mandatory.
type Publish struct {
	channel
	Exchange, Key string
	Flags         Flags
	Properties    message.Properties
	Body          []byte
}

// Get takes a queue's next message, if it has one. It reads AutoAck.
type Get struct {
	channel
	Queue string
	Flags Flags
}

// Qos sets the prefetch of consumers started from now on or, with Global, the one
// that all of the channel's consumers share. The first kind ends the second.
type Qos struct {
	channel
	Prefetch uint16
	Flags    Flags
}

// Consume subscribes to a queue. It reads AutoAck and Exclusive. The tag "" asks for a generated one.
type Consume struct {
	channel
	Queue, Tag string
	Flags      Flags
	Args       field.Table
}

// Cancel ends a subscription, if there is one. Its deliveries stay unsettled.
type Cancel struct {
	channel
	Tag string
}

// Ack acknowledges a delivery. It reads Multiple, with which the tag 0 means all.
type Ack struct {
	channel
	Tag   uint64
	Flags Flags
}

// Nack is basic.nack. It reads Multiple and Requeue.
type Nack Ack

// Reject is basic.reject. It reads Requeue.
type Reject Ack

// Recover requeues every unsettled delivery. RabbitMQ refuses it without Requeue.
type Recover struct {
	channel
	Flags Flags
}

type (
	// Confirm puts the channel in confirm mode.
	Confirm struct{ channel }
	// TxSelect puts the channel in transaction mode.
	TxSelect struct{ channel }
	// TxCommit carries out the publishes, then the settlements. It is not atomic:
	// what a queue accepted stays, even if the commit fails.
	TxCommit struct{ channel }
	// TxRollback forgets the publishes. Settled deliveries become unsettled again, and are not requeued.
	TxRollback struct{ channel }
	// CloseChannel is the client's own closing of the channel.
	CloseChannel struct{ channel }
	// Disconnect is the client's own closing of the channel's connection.
	Disconnect struct{ channel }
)

// SetPolicy adds or replaces a policy or an operator policy.
type SetPolicy struct {
	vhost
	Name, Pattern string
	ApplyTo       string
	Priority      int64
	Definition    field.Table
	// Foreign has the keys of plugins, which hold the policy's place in the order and do nothing else.
	Foreign  field.Table
	Operator bool
}

// DeletePolicy removes a policy or an operator policy. It is a 404 if there is none.
type DeletePolicy struct {
	vhost
	Name     string
	Operator bool
}

// DeleteVHost removes the virtual host with all that is in it, and closes its connections.
type DeleteVHost struct{ vhost }

// PutVHost makes a virtual host if there is none, and replaces its settings.
type PutVHost struct {
	broker
	Name string
	// DefaultQueueType is for queues that name none; "" is classic.
	DefaultQueueType string
	Description      string
	Tags             []string
}

type (
	// DropConnections cuts every connection without a word, as a network failure would.
	DropConnections struct{ broker }
	// Reset closes every connection and makes the broker as new, at time 0.
	Reset struct{ broker }
)

// Restart stops the broker and starts it again, in no time.
type Restart struct {
	broker
	// Killed is for a stop that is not clean. Sparing leaves the test's own input and connections alone.
	Killed, Sparing bool
}

// QueueOutage takes a classic queue of a virtual host down, or brings it back.
type QueueOutage struct {
	broker
	Queue string
	On    bool
}

// RefuseConnections starts or stops refusing new connections.
type RefuseConnections struct {
	broker
	On bool
}

// BlockPublishers raises or clears a resource alarm.
type BlockPublishers struct {
	broker
	On bool
	// Sparing lets the test's own publishes through.
	Sparing bool
}

// NackNext has the next publishes refused, in place of any number set before.
type NackNext struct {
	broker
	Count uint64
}

// Mark puts a fault in the trace that struck outside the engine, and changes nothing.
type Mark struct {
	broker
	Text string
}
