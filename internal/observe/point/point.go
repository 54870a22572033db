// Package point names what happens at an application's edge: a publish, a confirm, a
// delivery, an ack, a step of set-up or an effect. Faults, lock-step, the ledger and
// the search see only points, and never a protocol's frames.
package point

import (
	"fmt"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// The points that have plain names. The rest go by their protocol's.
const (
	Publish  = "publish"
	Confirm  = "confirm"
	Return   = "return"
	Delivery = "delivery"
	Ack      = "ack"
	Nack     = "nack"
	Reject   = "reject"
	Commit   = "commit"
	CommitOK = "commit-ok"
	// Effect is something that the application does to the world beside the broker.
	Effect = "effect"
)

// The steps of set-up that others than the protocol need to know.
const (
	Greeting    = "connection.start"
	Tuned       = "connection.tune-ok"
	Connected   = "connection.open-ok"
	Declare     = "queue.declare"
	Declared    = "queue.declare-ok"
	Subscribe   = "basic.consume"
	Subscribed  = "basic.consume-ok"
	Get         = "basic.get"
	GetEmpty    = "basic.get-empty"
	RefusedDial = "refused dial"
)

// A Point is one thing that happens, as plain data.
type Point struct {
	Name string
	// Subject is the queue, exchange, routing key or effect concerned, or "". Preposition leads to it: "to", "from", "on" or "of".
	Subject, Preposition string
	// FromClient is false for what the broker sends.
	FromClient bool

	VHost string
	// Connection is the broker's name for it, and ClientName the client's own.
	Connection, ClientName string
	Channel                uint16
	Exchange               string
	// Queues are those that a message is routed to, or the one that is acted on.
	Queues []string
	// Msg is the message concerned, or nil. It has no number before the broker has taken it.
	Msg *message.Message
	// Key tells one effect from another of its name.
	Key string

	// Confirmed says that a publisher is told of a nack, and AutoAck that a delivery needs no answer.
	Confirmed, AutoAck bool
	// Replicated says that the queue outlives the loss of a node.
	Replicated bool
	// Cancellable says that the consumer's queue can be down while its connection is up, and that it is then told.
	Cancellable bool
	// Temporary says that each of the queues is exclusive or auto-delete.
	Temporary bool
	// Heartbeat is the connection's interval, or 0.
	Heartbeat time.Duration

	// The rest is filled in by whoever counts the points.

	// At is the broker's time.
	At time.Duration
	// App is the application's name, or "".
	App string
	// Target is the preposition and the subject, as they read in every run.
	Target string
	// Nth counts the points of the application that have this name and target.
	Nth int
}

// Title names the point by what happens there: publish 2 to orders.
func (p *Point) Title() string {
	title := strings.TrimSpace(fmt.Sprintf("%s %d %s", p.Name, p.Nth, p.Target))
	if p.App != "" {
		title += " in " + p.App
	}
	return title
}

// A Phase is a part of an application's life.
type Phase string

// The phases.
const (
	SetUp Phase = "set-up"
	// Work is the points that move or settle a message, and the effects.
	Work    Phase = "work"
	Closing Phase = "closing"
)

// PhaseOf returns the phase of the points with that name.
func PhaseOf(name string) Phase {
	switch name {
	case Publish, Confirm, Return, Delivery, Ack, Nack, Reject, Commit, CommitOK, Effect:
		return Work
	}
	if strings.Contains(name, ".close") || strings.HasPrefix(name, "basic.cancel") {
		return Closing
	}
	return SetUp
}
