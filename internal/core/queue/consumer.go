package queue

import (
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// A Channel is what a queue knows of an AMQP channel.
type Channel struct {
	// ID grows with each channel that is opened.
	ID uint64
	// Handle is the engine's own, by which it finds its side of the channel.
	Handle any
	// Limit is the prefetch that the channel's consumers share, or 0.
	Limit int
	// Volume is how much of Limit is used.
	Volume int
	// Window is that of the channel's connection.
	Window *Window
}

// AtLimit reports whether the shared prefetch is used up.
func (c *Channel) AtLimit() bool { return c.Limit > 0 && c.Volume >= c.Limit }

// CheckNoLimit refuses a consumer of a queue that cannot honour a shared prefetch.
func (c *Channel) CheckNoLimit(q Resource) error {
	if c.Limit > 0 {
		return Errorf(NotImplemented, "%s does not support global qos", q)
	}
	return nil
}

// A Window bounds the bytes that wait to be written to a client. What does not
// fit stays in the queue, where limits and TTLs apply to it.
type Window struct {
	// Size is 0 for no bound.
	Size, Used int
}

// Full reports whether deliveries must wait.
func (w *Window) Full() bool { return w.Size > 0 && w.Used >= w.Size }

// Add counts a delivery.
func (w *Window) Add(m *message.Message) {
	const framing = 128 // about what a delivery takes besides its body
	if w.Size > 0 {
		w.Used += len(m.Body) + framing
	}
}

// A Consumer is one subscription.
type Consumer struct {
	Channel            *Channel
	Tag                string
	Args               field.Table
	Priority           int64
	Prefetch           int
	AutoAck, Exclusive bool
	// Order grows with each subscription to the broker.
	Order uint64
	// Handle is the adapter's own, by which it can find its side of the subscription.
	Handle any
	// Held counts its unsettled deliveries. The channel keeps it, and a queue does not read it.
	Held int
	// Timeout is how long it may hold a delivery under Rules.TimeoutCancels.
	Timeout *Setting
	// Overdue counts the deliveries that have timed out and that it has yet to settle. The channel keeps it.
	Overdue int
	// Cancelled is set by the channel before Cancel and Release.
	Cancelled bool
	// Stalled says that it waits for its channel. The queue keeps it.
	Stalled bool

	// Credit is how many more deliveries it can take. The queue keeps it.
	Credit int
	// Out counts the deliveries that a quorum queue has sent it and not had back.
	Out int
	// Counted says that a quorum queue has it among its users.
	Counted bool

	// next and previous link it into a Ring, and are nil outside one.
	next, previous *Consumer
	turn           uint64
}
