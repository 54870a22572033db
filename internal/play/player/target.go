package player

import (
	"context"
	"errors"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

// A Target is a broker that scenarios are played on.
type Target interface {
	// Open gives the client a new channel, on its connection if that is still open.
	Open(client string) (Channel, error)
	// Collect waits until the broker is quiet, and returns what clients have
	// heard since the last call, ordered by client.
	Collect() ([]News, error)
	Queues() ([]string, error)
	// Admin changes a policy or raises a fault, and returns the status of the management API's answer.
	Admin(o op.Op) (status int, err error)
	Advance(ctx context.Context, d time.Duration) error
}

var (
	// ErrClosed is a [Channel]'s answer to a request that the broker refused.
	// The reason follows as [News].
	ErrClosed = errors.New("the broker closed the channel")
	// ErrRefused is a [Target]'s answer to Open while it takes no connections.
	ErrRefused = errors.New("connection refused")
)

// A Channel is a client's.
type Channel interface {
	// Do makes a request, and waits for its reply: for a publish the confirm, if the channel has confirms on.
	Do(o op.Op) (Reply, error)
	// Waits reports whether the next request would have to wait for an alarm to end.
	Waits(publishes bool) bool
}

// A Reply has the parts that its request is answered with.
type Reply struct {
	Name                string
	Messages, Consumers int
	Outcome             Outcome
	// Delivery is what a get found, or nil.
	Delivery *Delivery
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
	Exchange, Key string
	Properties    message.Properties
	Body          []byte
	Consumer      string
	Tag           uint64
	Redelivered   bool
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
