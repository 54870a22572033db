package camera

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// How many messages are shown at the head and the tail of a queue, and in a tray.
const (
	headChips = 12
	tailChips = 4
	trayChips = 8
)

func (c *Camera) inspectQueue(q *engine.Queue, n *node) scene.State {
	stats := q.Stats()
	s := scene.State{
		Detail: q.Type.Name, Count: stats.Ready, Bytes: stats.ReadyBytes, Unacked: q.UnackedCount(), Held: q.HeldCount(), Delayed: stats.Delayed,
		MaxCount: limit(q, queue.MaxLength), MaxBytes: limit(q, queue.MaxLengthBytes), ExpiresAt: c.deadline(q.ExpiresAt()),
	}
	s.Head, s.Tail = c.ends(q, stats.Ready)
	if c.film == nil {
		return s
	}
	s.Settings, s.Links = settings(q, s.MaxCount != nil || s.MaxBytes != nil), c.deadLetterLinks(q)
	for _, consumer := range q.Consumers() {
		c.consumerTray(n, &consumer.Consumer)
	}
	if s.Held > 0 {
		c.heldTray(n)
	}
	if s.Delayed > 0 {
		c.delayedTray(n)
	}
	return s
}

func limit(q *engine.Queue, key string) *int64 {
	if n := q.Config.Get(key).Int(-1); n >= 0 {
		return &n
	}
	return nil
}

func (c *Camera) deadline(t engine.Time) *int64 {
	if t == clock.Never {
		return nil
	}
	ms := c.since(t)
	return &ms
}

// ends returns the first and the last ready messages. The last take a walk through
// the whole queue, and are left out if that would cost much more than the frame's own events.
func (c *Camera) ends(q *engine.Queue, count int) (head, tail []scene.Chip) {
	affordable := 100 + c.pending.total
	if c.film != nil {
		affordable += 2000
	}
	i := 0
	for d := range q.Ready() {
		switch {
		case i < headChips:
			head = append(head, c.chip(q, &d))
		case count > affordable:
			return head, nil
		case i >= count-tailChips:
			tail = append(tail, c.chip(q, &d))
		}
		i++
	}
	return head, tail
}

func (c *Camera) chip(q *engine.Queue, d *engine.Delivery) scene.Chip {
	chip := scene.Chip{Message: c.delivery(d), Due: c.deadline(d.Deadline)}
	if log, ok := q.Machine().(interface{ SegmentOf(uint64) int }); ok {
		offset := int64(d.Seq)
		chip.Offset, chip.Segment = &offset, int64(log.SegmentOf(d.Seq))
	}
	return chip
}

func settings(q *engine.Queue, limited bool) (all []scene.Setting) {
	for _, s := range q.Config {
		shown := scene.Setting{Name: "x-" + s.Key, Value: scene.Text(queue.Show(s.Value), scene.LongestText)}
		switch s.Source {
		case queue.FromArgument:
		case queue.FromDefault:
			shown.Source = string(s.Source)
			shown.Minor = s.Key != queue.DeliveryLimit && (s.Key != queue.Overflow || !limited)
		default:
			source := fmt.Sprintf("%s %q", s.Source, s.Policy)
			if declared, overruled := q.Args[shown.Name]; overruled {
				source += ", over " + shown.Name + "=" + queue.Show(declared)
			}
			shown.Name, shown.Source = s.Key, scene.Text(source, scene.LongestText)
		}
		if slices.Contains([]string{queue.QueueType, queue.DeadLetterExchange, queue.DeadLetterRoutingKey}, s.Key) {
			shown.Minor = true
		}
		all = append(all, shown)
	}
	return all
}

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
	tray.count++
	tray.recent = append(tray.recent[max(len(tray.recent)-trayChips+1, 0):], d)
	c.touch(tray)
	return tray
}

// takeBack removes a message that a consumer has given back.
func (n *node) takeBack(number uint64) {
	n.count--
	if i := slices.IndexFunc(n.recent, func(d *engine.Delivery) bool { return d.Msg.Number == number }); i >= 0 {
		n.recent = slices.Delete(n.recent, i, i+1)
	}
}

// inspectTray shows the last messages that a tray has had, and after them those
// that it still holds. q is nil for the publisher and for a deleted queue.
func (c *Camera) inspectTray(q *engine.Queue, n *node) scene.State {
	s := scene.State{Count: n.count}
	var holds []*engine.Delivery
	switch {
	case n.kind == scene.Held && q != nil && n.name == delayedName:
		for due, e := range q.Delayed() {
			if len(s.Tail) == trayChips {
				break
			}
			s.Tail = append(s.Tail, scene.Chip{Message: c.message(e.Msg), Due: c.deadline(due)})
		}
		s.Count = q.Stats().Delayed
		return s
	case n.kind == scene.Held && q != nil:
		for m := range q.Held() {
			holds = append(holds, bare(m))
		}
		s.Count = len(holds)
	case n.kind == scene.Consumer:
		holds = unacked(q, n)
		s.Count = max(s.Count, len(holds))
		s.Detail, s.Gone = describeConsumer(q, n, len(holds))
	}
	for _, d := range n.recent {
		if !slices.ContainsFunc(holds, func(held *engine.Delivery) bool { return held.Msg == d.Msg }) && len(holds) < s.Count {
			s.Tail = append(s.Tail, scene.Chip{Message: c.delivery(d), Done: n.kind == scene.Consumer})
		}
	}
	for _, d := range holds[max(len(holds)-trayChips, 0):] {
		s.Tail = append(s.Tail, scene.Chip{Message: c.delivery(d)})
	}
	s.Tail = s.Tail[max(len(s.Tail)-min(trayChips, s.Count), 0):]
	return s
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
