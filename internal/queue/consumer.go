package queue

import (
	"cmp"
	"container/heap"

	"github.com/rabbitsim/rabbitsim/internal/field"
	"github.com/rabbitsim/rabbitsim/internal/message"
)

// A Channel is what a queue knows of an AMQP channel.
type Channel struct {
	ID uint64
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
	// Held counts its unsettled deliveries. The channel keeps it, and a queue does not read it.
	Held int
	// Cancelled is set by the channel before Cancel and Release.
	Cancelled bool
	// Stalled is set from a Stalled effect until just before Resume.
	Stalled bool

	// Credit is how many more deliveries it can take. The queue keeps it.
	Credit int

	turn uint64
	slot int // 1 + its index in a Ring, or 0
}

// A Ring serves consumers by priority, and in turn within one priority. The
// zero value is empty.
type Ring struct {
	order turns
	next  uint64
}

// Front returns the consumer whose turn it is, or nil.
func (r *Ring) Front() *Consumer {
	if len(r.order) == 0 {
		return nil
	}
	return r.order[0]
}

// Join adds c at the back, unless it has a place already.
func (r *Ring) Join(c *Consumer) {
	if c.slot == 0 {
		r.next++
		c.turn = r.next
		heap.Push(&r.order, c)
	}
}

// Leave removes c if it is there.
func (r *Ring) Leave(c *Consumer) {
	if c.slot != 0 {
		heap.Remove(&r.order, c.slot-1)
	}
}

// Has reports whether c has a place.
func (r *Ring) Has(c *Consumer) bool { return c.slot != 0 }

// ByTurn orders consumers that have left a ring by the places they last had in it.
func ByTurn(a, b *Consumer) int { return cmp.Compare(a.turn, b.turn) }

// Rotate moves the front consumer to the back.
func (r *Ring) Rotate() {
	if len(r.order) > 1 {
		r.next++
		r.order[0].turn = r.next
		heap.Fix(&r.order, 0)
	}
}

type turns []*Consumer

func (t turns) Len() int { return len(t) }

func (t turns) Less(i, j int) bool {
	if t[i].Priority != t[j].Priority {
		return t[i].Priority > t[j].Priority
	}
	return t[i].turn < t[j].turn
}

func (t turns) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].slot, t[j].slot = i+1, j+1
}

func (t *turns) Push(x any) {
	c := x.(*Consumer)
	*t = append(*t, c)
	c.slot = len(*t)
}

func (t *turns) Pop() any {
	last := len(*t) - 1
	c := (*t)[last]
	(*t)[last], c.slot = nil, 0
	*t = (*t)[:last]
	return c
}
