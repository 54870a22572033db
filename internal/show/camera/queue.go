package camera

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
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
	s.Facts = facts(q)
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

func facts(q *engine.Queue) []scene.Field {
	flag := func(name string, f op.Flags) scene.Field {
		return scene.Field{Name: name, Value: strconv.FormatBool(q.Flags.Has(f))}
	}
	return []scene.Field{
		flag("durable", op.Durable), flag("auto-delete", op.AutoDelete), flag("exclusive", op.Exclusive),
		{Name: "consumers", Value: scene.Count(len(q.Consumers()))},
	}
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

// listMiddle adds to a state at most so many of the messages that are not drawn, as far as there is room.
func (c *Camera) listMiddle(s *scene.State, most int) {
	const chipBytes = 24 // about
	most = min(most, s.Count-len(s.Head)-len(s.Tail))
	if most <= 0 {
		return
	}
	c.extra(func() {
		skip := len(s.Head)
		for chip := range c.contents(c.all[s.Node], s.Count) {
			if skip--; skip >= 0 {
				continue
			}
			s.Middle = append(s.Middle, chip)
			if c.film.extraBytes += chipBytes; len(s.Middle) == most || c.film.extraBytes > MaxExtraBytes {
				return
			}
		}
	})
}

// contents lists all count messages of a queue or a tray.
func (c *Camera) contents(n *node, count int) iter.Seq[scene.Chip] {
	v := c.engine.VHost(c.vhost)
	if n.kind != scene.Queue {
		chips, _ := c.inTray(v, n, count)
		return chips
	}
	return func(yield func(scene.Chip) bool) {
		q := v.Queue(n.name)
		for d := range q.Ready() {
			if !yield(c.chip(q, &d)) {
				return
			}
		}
	}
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
		shown := scene.Setting{Name: "x-" + s.Key, Value: scene.Prose(queue.Show(s.Value), scene.LongestText)}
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
			shown.Name, shown.Source = s.Key, scene.Prose(source, scene.LongestText)
		}
		if slices.Contains([]string{queue.QueueType, queue.DeadLetterExchange, queue.DeadLetterRoutingKey}, s.Key) {
			shown.Minor = true
		}
		all = append(all, shown)
	}
	return all
}
