package engine

import (
	"cmp"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

func refusal(flags op.Flags) queue.Settlement {
	if flags.Has(op.Requeue) {
		return queue.Requeue
	}
	return queue.Reject
}

// rejection is the settlement of a basic.reject.
func (ch *Channel) rejection(flags op.Flags) queue.Settlement {
	switch {
	case ch.e.Profile().Rules.Counting != queue.CountFailures:
		return refusal(flags)
	case flags.Has(op.Requeue):
		return queue.RequeueFailed
	}
	return queue.RejectFailed
}

// resolveZeroTag reads the tag 0 with Multiple as that of the newest unsettled delivery, if there is one.
func (ch *Channel) resolveZeroTag(o op.Ack) uint64 {
	if o.Tag == 0 && o.Flags.Has(op.Multiple) {
		return ch.unacked.newest()
	}
	return o.Tag
}

func (ch *Channel) recover(o op.Recover) error {
	if !o.Flags.Has(op.Requeue) {
		return queue.Errorf(queue.NotImplemented, "requeue=false")
	}
	ch.sendSettlement(ch.unacked.takeAll(nil), queue.Requeue)
	return nil
}

// UnackedCount returns how many deliveries the client has yet to answer.
func (ch *Channel) UnackedCount() int { return ch.unacked.len }

// Unacked returns an unsettled delivery's queue and message, or nils.
func (ch *Channel) Unacked(tag uint64) (*Queue, *message.Message) {
	i := ch.unacked.find(tag)
	if i < 0 {
		return nil, nil
	}
	return ch.unacked.items.At(i).queue, ch.unacked.items.At(i).Msg
}

// UnackedAfter reports whether the client has yet to answer a delivery with a higher tag.
func (ch *Channel) UnackedAfter(tag uint64) bool { return ch.unacked.newest() > tag }

func (ch *Channel) answer(tag uint64, flags op.Flags, how queue.Settlement) error {
	switch i := ch.unacked.find(tag); {
	case tag == 0 && flags.Has(op.Multiple): // there is nothing to settle
	case i < 0:
		ch.refused = op.Ack{Tag: tag}
		return queue.Errorf(queue.PreconditionFailed, "unknown delivery tag %d", tag)
	case flags.Has(op.Multiple):
		ch.settling = ch.unacked.take(ch.settling, 0, i)
	default:
		ch.settling = ch.unacked.take(ch.settling, i, i)
	}
	if ch.tx != nil {
		ch.tx.answer(ch.settling, how)
		ch.watchTimeout()
	} else {
		ch.sendSettlement(ch.settling, how)
	}
	ch.settling = reuse(ch.settling)
	return nil
}

// settle hands deliveries back to their queues, in RabbitMQ's groups: by queue
// name, then each get by its tag, then each consumer by its tag.
func (ch *Channel) settle(batch []pending, how queue.Settlement) {
	if len(batch) > 1 {
		slices.SortFunc(batch, func(a, b pending) int {
			return cmp.Or(cmp.Compare(a.queue.Name, b.queue.Name), cmp.Compare(a.consumerTag(), b.consumerTag()), cmp.Compare(a.Tag, b.Tag))
		})
	}
	pushed, first := 0, 0
	for i := range batch {
		p := &batch[i]
		if !p.timedOut {
			ch.group = append(ch.group, p.Delivery)
		}
		if p.Consumer != nil {
			pushed++
		}
		if p.Consumer != nil && i+1 < len(batch) && batch[i+1].Consumer == p.Consumer {
			continue
		}
		if len(ch.group) > 0 {
			ch.settleGroup(p.queue, ch.group, how)
			ch.group = reuse(ch.group)
		}
		for ; first <= i; first++ {
			if batch[first].timedOut {
				ch.settleLate(&batch[first])
			}
		}
	}
	// The shared prefetch is freed last, so a requeue goes to other channels first.
	if ch.forQueues.Limit > 0 {
		ch.forQueues.Volume = max(0, ch.forQueues.Volume-pushed)
		if !ch.forQueues.AtLimit() {
			ch.resume()
		}
	}
	ch.watchTimeout()
}

func (p *pending) consumerTag() string {
	if p.Consumer == nil {
		return ""
	}
	return p.Consumer.Tag
}

func (ch *Channel) settleGroup(q *Queue, group []Delivery, how queue.Settlement) {
	q.unacked -= len(group)
	if c := group[0].Consumer; c != nil {
		c.Held -= len(group)
		ch.forget(c)
	}
	for i := range group {
		switch {
		case how == queue.Ack:
			ch.count(q, CountAck)
			q.consumed(group[i].Msg)
			if ch.e.remembersAcks {
				q.rememberAck(ch, group[i].Entry)
			}
			ch.e.recordIn(&Event{Kind: Acked, Place: q.Place, Msg: group[i].Msg}, ch, q)
		case q.machine == nil && !q.Type.Log:
			q.discard(&group[i].Entry, nil)
		case how == queue.Requeue || how == queue.RequeueFailed:
			ch.e.announce(&Event{Kind: GivenBack, Place: q.Place, Msg: group[i].Msg}, Involved{Channel: ch, Queue: q})
			if q.Type.Log {
				ch.e.recordIn(&Event{Kind: Acked, Place: q.Place, Msg: group[i].Msg, Why: NotRequeued}, ch, q)
			}
		default:
			ch.e.announce(&Event{Kind: GivenBack, Place: q.Place, Msg: group[i].Msg, Why: Rejected}, Involved{Channel: ch, Queue: q})
		}
	}
	if q.machine != nil {
		q.machine.Settle(ch.e.Now(), group, how, q.effects())
		q.collect()
	}
}
