package camera

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

func (c *Camera) tray(owner *node, kind scene.Kind, name string) *node {
	return c.node(nodeKey{kind: kind, name: name, owner: owner})
}

// consumerTray takes nil for a get.
func (c *Camera) consumerTray(q *node, consumer *queue.Consumer) *node {
	return c.node(consumerKey(q, consumer))
}

func consumerKey(q *node, consumer *queue.Consumer) nodeKey {
	if consumer == nil {
		return nodeKey{kind: scene.Consumer, owner: q}
	}
	return nodeKey{scene.Consumer, consumer.Tag, q, consumer.Channel}
}

func (c *Camera) heldTray(q *node) *node { return c.tray(q, scene.Held, "held for a retry") }

const delayedName = "delayed"

func (c *Camera) delayedTray(q *node) *node { return c.tray(q, scene.Held, delayedName) }

// put adds a message to a tray, and returns the tray.
func (c *Camera) put(tray *node, d *engine.Delivery) *node {
	tray.had = append(tray.had, d)
	c.touch(tray)
	return tray
}

// takeBack removes a message that a consumer has given back.
func (n *node) takeBack(number uint64) {
	for i, d := range slices.Backward(n.had) {
		if d.Msg.Number == number {
			n.had = slices.Delete(n.had, i, i+1)
			return
		}
	}
}

// waits reports whether a tray's messages wait for a time, so that its first matter more than its last.
func (n *node) waits() bool {
	return n.kind == scene.Held && (n.name == delayedName || n.owner.kind == scene.Publisher)
}

func (c *Camera) inspectTray(v *engine.VHost, n *node) (s scene.State) {
	chips, count := c.inTray(v, n, trayChips)
	if s.Count = count; n.waits() {
		s.Head = slices.Collect(chips)
	} else {
		s.Tail = slices.Collect(chips)
	}
	if q := v.Queue(n.owner.name); n.kind == scene.Consumer {
		s.Detail, s.Gone = describeConsumer(q, n, len(unacked(q, n)))
	}
	return s
}

// inTray counts a tray's messages, and lists at most so many: the first if it waits,
// and otherwise the last that it has had, followed by those that it still holds.
func (c *Camera) inTray(v *engine.VHost, n *node, most int) (chips iter.Seq[scene.Chip], count int) {
	q := v.Queue(n.owner.name) // nil for the publisher and for a deleted queue
	var holds []*engine.Delivery
	switch {
	case n.waits() && n.owner.kind == scene.Publisher:
		return c.waiting(v, n, most)
	case n.waits() && q != nil:
		return c.delayed(q, most), q.Stats().Delayed
	case n.kind == scene.Held && q != nil:
		for m := range q.Held() {
			holds = append(holds, bare(m))
		}
	case n.kind == scene.Consumer:
		holds = unacked(q, n)
	}
	count = max(len(n.had), len(holds))
	most = min(most, count)
	held := map[*message.Message]bool{}
	for _, d := range holds {
		held[d.Msg] = true
	}
	var over []*engine.Delivery
	for _, d := range slices.Backward(n.had) {
		if len(over)+len(holds) >= most {
			break
		} else if !held[d.Msg] {
			over = append(over, d)
		}
	}
	slices.Reverse(over)
	return func(yield func(scene.Chip) bool) {
		for i, d := range slices.Concat(over, holds[max(len(holds)-most, 0):]) {
			if !yield(scene.Chip{Message: c.delivery(d), Done: i < len(over) && n.kind == scene.Consumer}) {
				return
			}
		}
	}, count
}

func (c *Camera) delayed(q *engine.Queue, most int) iter.Seq[scene.Chip] {
	return func(yield func(scene.Chip) bool) {
		left := most
		for due, e := range q.Delayed() {
			if left--; left < 0 || !yield(scene.Chip{Message: c.message(e.Msg), Due: c.deadline(due)}) {
				return
			}
		}
	}
}

// unacked lists what the consumer of a tray has yet to settle.
func unacked(q *engine.Queue, tray *node) (held []*engine.Delivery) {
	if q == nil {
		return nil
	}
	for _, d := range q.Unacked() {
		if consumerKey(tray.owner, d.Consumer) == tray.nodeKey {
			held = append(held, &d)
		}
	}
	return held
}

func describeConsumer(q *engine.Queue, tray *node, unacked int) (detail string, gone bool) {
	var consumers []*engine.Consumer
	if q != nil {
		consumers = q.Consumers()
	}
	var parts []string
	switch i := slices.IndexFunc(consumers, func(c *engine.Consumer) bool { return consumerKey(tray.owner, &c.Consumer) == tray.nodeKey }); {
	case tray.name == "":
	case i < 0:
		parts, gone = append(parts, "cancelled"), true
	case consumers[i].Overdue > 0:
		parts = append(parts, "timed out")
	case consumers[i].AutoAck:
		parts = append(parts, "auto-ack")
	case consumers[i].Prefetch > 0:
		parts = append(parts, fmt.Sprintf("prefetch %d", consumers[i].Prefetch))
	case unacked == 0:
		parts = append(parts, "consumer")
	}
	if unacked > 0 {
		parts = append(parts, scene.Count(unacked)+" unacked")
	}
	return strings.Join(parts, ", "), gone
}
