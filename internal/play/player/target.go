package player

import (
	"context"
	"errors"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// A Target is a broker that scenarios are played on.
type Target interface {
	// Open gives the client a new channel, on its connection if that is still open.
	Open(client string) (Channel, error)
	// Settle waits until the broker is quiet, and returns what clients have
	// heard since the last call, ordered by client.
	Settle() ([]News, error)
	Queues() ([]string, error)
	// SetPolicy and DeletePolicy return the status of the management API's answer.
	SetPolicy(operator bool, name string, p Policy) (status int, err error)
	DeletePolicy(operator bool, name string) (status int, err error)
	Advance(ctx context.Context, d time.Duration) error
}

// A FaultTarget is a target that can be made to fail.
type FaultTarget interface {
	Target
	DropConnections() error
	RefuseConnections(refuse bool) error
	BlockPublishers(block bool) error
	PublishersBlocked() bool
	NackNext(n int) error
	Restart() error
}

var (
	// ErrClosed is a [Channel]'s answer to a request that the broker refused.
	// The reason follows as [News].
	ErrClosed = errors.New("the broker closed the channel")
	// ErrRefused is a [Target]'s answer to Open while it takes no connections.
	ErrRefused = errors.New("connection refused")
)

// A Channel has one method for each AMQP request that a step can make.
type Channel interface {
	DeclareQueue(q Declaration) (name string, err error)
	InspectQueue(name string) (ready, consumers int, err error)
	PurgeQueue(name string) (purged int, err error)
	DeleteQueue(name string, ifUnused, ifEmpty bool) (messages int, err error)
	DeclareExchange(kind string, x Declaration) error
	DeleteExchange(name string, ifUnused bool) error
	Bind(b Binding) error
	Unbind(b Binding) error

	Confirm() error
	// Publish waits for the confirm, if the channel has confirms on.
	Publish(m Message, mandatory bool) (Outcome, error)
	TxSelect() error
	TxCommit() error
	TxRollback() error

	Get(queue string, autoAck bool) (d Delivery, found bool, err error)
	Prefetch(count int, global bool) error
	Consume(c Consumer) error
	Cancel(consumer string) error
	Ack(tag uint64, multiple bool) error
	Nack(tag uint64, multiple, requeue bool) error
	Reject(tag uint64, requeue bool) error
	Recover(requeue bool) error

	Close() error
	Disconnect() error
}

// A Declaration describes a queue or an exchange.
type Declaration struct {
	Name                string
	Durable, AutoDelete bool
	Exclusive, Internal bool // the first is for a queue, the second for an exchange
	Args                field.Table
}

// A Binding leads from an exchange to a queue or to another exchange.
type Binding struct {
	Destination, Source, Key string
	ToExchange               bool
	Args                     field.Table
}

// A Consumer is a subscription to a queue.
type Consumer struct {
	Name, Queue        string
	AutoAck, Exclusive bool
	Args               field.Table
}

// A Policy is the body of the management API's request to set one.
type Policy struct {
	Pattern    string      `json:"pattern"`
	ApplyTo    string      `json:"apply-to"`
	Priority   int64       `json:"priority"`
	Definition field.Table `json:"definition"`
}

// A Message is what is published. Neither side changes one that it has handed over.
type Message struct {
	Exchange, Key string
	Properties    *message.Properties // never nil
	Body          []byte
}

// An Outcome is what a publisher hears of one message, as result lines name it.
type Outcome string

// The outcomes of a publish.
const (
	Unconfirmed Outcome = ""
	Acked       Outcome = "ack"
	Nacked      Outcome = "nack"
	Returned    Outcome = "returned"
)

// A Delivery is a message as a client receives it.
type Delivery struct {
	Message
	Consumer    string
	Tag         uint64
	Redelivered bool
}

// News is what one client has heard without asking.
type News struct {
	Client     string
	Deliveries []Delivery
	Cancelled  []string // consumers
	Closed     bool     // the channel is gone
	Code       int      // 0 unless the broker closed it
	Reason     string   // empty if the client closed it
}
