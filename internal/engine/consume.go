package engine

import (
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A Consumer is a subscription of a channel to a queue.
type Consumer struct {
	queue.Consumer
	Queue   *Queue
	Channel *Channel
}

func (c *Consumer) order() uint64 { return c.Order }

// Consumer returns the channel's consumer with that tag, or nil.
func (ch *Channel) Consumer(tag string) *Consumer {
	if c := ch.consumers[tag]; c != nil && !c.Cancelled {
		return c
	}
	return nil
}

func (ch *Channel) qos(o op.Qos) {
	if !o.Flags.Has(op.Global) || ch.e.Profile().NoGlobalPrefetch {
		ch.prefetch, o.Prefetch = int(o.Prefetch), 0
		ch.e.announce(&Event{Kind: PrefetchSet, Place: &ch.v.place}, Involved{Channel: ch})
	}
	if ch.forQueues.Limit == 0 {
		ch.forQueues.Volume = ch.unacked.len
	}
	ch.forQueues.Limit = int(o.Prefetch)
	ch.resume()
}

func (ch *Channel) consume(o op.Consume) error {
	tag, flags, args := o.Tag, o.Flags, o.Args
	switch old := ch.consumers[tag]; {
	case old != nil && !old.Cancelled, ch.reply.address != "" && tag == ch.reply.Tag && o.Queue != replyTo:
		return queue.Errorf(queue.NotAllowed, "attempt to reuse consumer tag '%s'", tag)
	case o.Queue == replyTo:
		return ch.consumeReplies(tag, flags)
	}
	q, err := ch.findQueue(o.Queue)
	err = firstError(err, checkLength("consumer tag", tag))
	if err != nil {
		return err
	}
	priority, err := ch.e.Types().CheckConsumerArguments(q.resource(), q.Type, args)
	if err != nil {
		return err
	}
	// A queue knows a consumer by its tag, so one that comes back still holds what it held.
	c := ch.consumers[tag]
	if c == nil || c.Queue != q || c.Overdue > 0 {
		c = &Consumer{Consumer: queue.Consumer{Channel: &ch.forQueues, Tag: tag, Order: ch.e.nextSerial()}, Queue: q, Channel: ch}
	}
	c.Args, c.Priority, c.Prefetch, c.Timeout = args, priority, ch.prefetch, q.timeoutFor(args)
	c.AutoAck, c.Exclusive, c.Cancelled = flags.Has(op.AutoAck), flags.Has(op.Exclusive), false
	if err := q.machine.Consume(ch.e.Now(), &c.Consumer, q.effects()); err != nil {
		c.Cancelled = true
		return err
	}
	put(&ch.consumers, tag, c)
	q.consumers.add(c)
	q.use(ch)
	ch.e.recordIn(&Event{Kind: ConsumerStarted, Place: q.Place, Consumer: tag}, ch, q)
	ch.out.Consuming(&c.Consumer)
	q.collect()
	return nil
}

func (ch *Channel) cancel(tag string) {
	if c := ch.consumers[tag]; c != nil && !c.Cancelled {
		ch.unsubscribe(c, 0)
		q := c.Queue
		deleted := q.deleteIfAbandoned()
		if !deleted {
			q.machine.Cancel(ch.e.Now(), &c.Consumer, q.effects())
			q.collect()
		}
	} else if tag == ch.reply.Tag {
		ch.stopReplies()
	}
}

func (ch *Channel) unsubscribe(c *Consumer, why Why) {
	c.Cancelled = true
	delete(c.Queue.consumers, c)
	ch.forget(&c.Consumer)
	ch.e.recordIn(&Event{Kind: ConsumerCancelled, Place: c.Queue.Place, Consumer: c.Tag, Why: why}, nil, c.Queue)
}

// forget drops a cancelled consumer once it holds nothing.
func (ch *Channel) forget(c *queue.Consumer) {
	if c.Cancelled && c.Held == 0 {
		if known := ch.consumers[c.Tag]; known != nil && &known.Consumer == c {
			delete(ch.consumers, c.Tag)
		}
	}
}

func (ch *Channel) get(o op.Get) (d Delivery, remaining int, err error) {
	q, err := ch.findQueue(o.Queue)
	if err != nil {
		return d, 0, err
	}
	d, found, err := q.machine.Get(ch.e.Now(), &ch.forQueues, o.Flags.Has(op.AutoAck), q.effects())
	if found {
		ch.assignTag(q, &d, o.Flags.Has(op.AutoAck))
		remaining = q.Stats().Ready
		if ch.out != nil {
			ch.handing = d // a copy, so that d stays off the heap
			ch.out.Fetched(&ch.handing, remaining)
			ch.handing = Delivery{}
		}
	} else if err == nil {
		ch.count(q, CountGetEmpty)
	}
	q.collect()
	return d, remaining, err
}

func (ch *Channel) deliver(q *Queue, d *Delivery) {
	ch.stalls.serve(q)
	ch.assignTag(q, d, d.Consumer.AutoAck)
	ch.out.Deliver(d)
}

// assignTag gives a delivery its tag, and holds it until it is settled.
func (ch *Channel) assignTag(q *Queue, d *Delivery, autoAck bool) {
	ch.lastTag++
	d.Tag = ch.lastTag
	ch.countDelivery(q, d, autoAck)
	event := Event{Kind: Delivered, Place: q.Place, Msg: d.Msg, Redelivered: d.Redelivered, AutoAck: autoAck}
	if d.Consumer != nil {
		event.Consumer = d.Consumer.Tag
	}
	if d.FromStream {
		event.nextOffset = d.Seq + 1
	}
	if ch.e.router.reporting || d.DeliveryCount > 0 {
		handed := *d
		if !ch.e.router.reporting { // or the trace would keep a closed connection and its buffers alive
			handed.Consumer = nil
		}
		event.Detail = &Detail{Delivery: &handed}
	}
	ch.e.recordIn(&event, ch, q)
	if autoAck {
		q.consumed(d.Msg)
		if ch.e.remembersAcks {
			q.rememberAck(ch, d.Entry)
		}
		return
	}
	p := ch.unacked.add()
	p.Delivery, p.queue, p.since = *d, q, ch.e.Now()
	if d.Consumer != nil {
		d.Consumer.Held++
		p.timeout = d.Consumer.Timeout
	} else {
		p.timeout = q.timeoutFor(nil)
	}
	if p.timeout != nil {
		q.watch(p)
	}
	q.unacked++
	q.use(ch)
	if ch.unacked.len == 1 {
		ch.watchTimeout()
	}
}
