package engine

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A Consumer is a subscription of a channel to a queue.
type Consumer struct {
	queue.Consumer
	Queue   *Queue
	Channel *Channel

	slot int // its index in Queue.consumers, while it is subscribed
}

func (c *Consumer) order() uint64 { return c.Order }

// A consumerList holds a queue's consumers in no order.
type consumerList []*Consumer

func (l *consumerList) add(c *Consumer) {
	c.slot = len(*l)
	*l = append(*l, c)
}

func (l *consumerList) remove(c *Consumer) {
	n := len(*l) - 1
	last := (*l)[n]
	(*l)[c.slot], last.slot = last, c.slot
	*l = slices.Delete(*l, n, n+1)
}

// A stall is a consumer that its queue passes over until the channel can receive again.
type stall struct {
	queue    *Queue
	consumer *queue.Consumer
}

// Qos sets the prefetch of consumers started from now on or, with Global, the one
// that all of the channel's consumers share. The first kind ends the second.
func (ch *Channel) Qos(prefetch uint16, flags Flags) error {
	if err := ch.begin(Request{Verb: "prefetch", N: uint64(prefetch), Flags: flags}); err != nil {
		return err
	}
	if !flags.Has(Global) {
		ch.prefetch, prefetch = int(prefetch), 0
	}
	if ch.face.Limit == 0 {
		ch.face.Volume = ch.unacked.len
	}
	ch.face.Limit = int(prefetch)
	ch.resume()
	return ch.end(nil)
}

// Consume subscribes to a queue, and returns the consumer's tag, which is
// generated if it is "". It reads AutoAck and Exclusive.
func (ch *Channel) Consume(queueName, tag string, flags Flags, args field.Table) (string, error) {
	if tag == "" && ch.err == nil {
		tag = ch.e.generateName("amq.ctag-")
	}
	if err := ch.begin(Request{Verb: "consume", Words: [3]string{tag, queueName}, Flags: flags, Args: args}); err != nil {
		return "", err
	}
	switch old := ch.consumers[tag]; {
	case old != nil && !old.Cancelled, ch.reply.address != "" && tag == ch.reply.Tag && queueName != replyTo:
		return "", ch.end(queue.Errorf(queue.NotAllowed, "attempt to reuse consumer tag '%s'", tag))
	case queueName == replyTo:
		return tag, ch.end(ch.consumeReplies(tag, flags))
	}
	return tag, ch.end(ch.consume(queueName, tag, flags, args))
}

func (ch *Channel) consume(queueName, tag string, flags Flags, args field.Table) error {
	q, err := ch.findQueue(queueName)
	if err = firstError(err, checkLength("consumer tag", tag)); err != nil {
		return err
	}
	priority, err := Types.CheckConsumerArguments(q.resource(), q.Type, args)
	if err != nil {
		return err
	}
	// A queue knows a consumer by its tag, so one that comes back still holds what it held.
	c := ch.consumers[tag]
	if c == nil || c.Queue != q {
		c = &Consumer{Consumer: queue.Consumer{Channel: &ch.face, Tag: tag, Order: ch.e.nextSerial()}, Queue: q, Channel: ch}
	}
	c.Args, c.Priority, c.Prefetch = args, priority, ch.prefetch
	c.AutoAck, c.Exclusive, c.Cancelled = flags.Has(AutoAck), flags.Has(Exclusive), false
	if err := q.machine.Consume(ch.e.Now(), &c.Consumer, &ch.e.fx); err != nil {
		c.Cancelled = true
		return err
	}
	if ch.consumers == nil {
		ch.consumers = map[string]*Consumer{}
	}
	ch.consumers[tag] = c
	q.consumers.add(c)
	q.use(ch)
	ch.e.record(Event{Kind: ConsumerStarted, Place: q.Place, Text: tag})
	ch.out.Consuming(&c.Consumer)
	q.collect()
	return nil
}

// Cancel ends a subscription, if there is one. Its deliveries stay unsettled.
func (ch *Channel) Cancel(tag string) error {
	if err := ch.begin(Request{Verb: "cancel", Words: [3]string{tag}}); err != nil {
		return err
	}
	if c := ch.consumers[tag]; c != nil && !c.Cancelled {
		ch.unsubscribe(c, "")
		if q := c.Queue; !q.deleteIfAbandoned() {
			q.machine.Cancel(ch.e.Now(), &c.Consumer, &ch.e.fx)
			q.collect()
		}
	} else if tag == ch.reply.Tag {
		ch.stopReplies()
	}
	return ch.end(nil)
}

// cancelled is the broker's own cancelling of a consumer.
func (ch *Channel) cancelled(c *Consumer) {
	ch.unsubscribe(c, "its queue was deleted")
	ch.out.Cancelled(&c.Consumer)
}

func (ch *Channel) unsubscribe(c *Consumer, why string) {
	c.Cancelled = true
	c.Queue.consumers.remove(c)
	ch.forget(&c.Consumer)
	if why != "" {
		why = ": " + why
	}
	ch.e.record(Event{Kind: ConsumerCancelled, Place: c.Queue.Place, Text: fmt.Sprintf("consumer %q left %q%s", c.Tag, c.Queue.Name, why)})
}

// forget drops a cancelled consumer once it holds nothing.
func (ch *Channel) forget(c *queue.Consumer) {
	if c.Cancelled && c.Held == 0 {
		if known := ch.consumers[c.Tag]; known != nil && &known.Consumer == c {
			delete(ch.consumers, c.Tag)
		}
	}
}

// resume gives the stalled consumers back to their queues, if the channel can receive.
func (ch *Channel) resume() {
	if len(ch.stalled) == 0 || ch.face.Window.Full() {
		return
	}
	stalled := ch.stalled
	ch.stalled = nil
	slices.SortStableFunc(stalled, func(a, b stall) int { return byOrder(a.queue, b.queue) })
	var group []*queue.Consumer
	for i, s := range stalled {
		s.consumer.Stalled = false
		group = append(group, s.consumer)
		if q := s.queue; i+1 == len(stalled) || stalled[i+1].queue != q {
			if q.machine != nil {
				q.machine.Resume(ch.e.Now(), group, &ch.e.fx)
				q.collect()
			}
			group = group[:0]
		}
	}
}

// Get takes a queue's next message, if it has one. It reads AutoAck.
func (ch *Channel) Get(queueName string, flags Flags) (d Delivery, ok bool, err error) {
	if err := ch.begin(Request{Verb: "get", Words: [3]string{queueName}, Flags: flags}); err != nil {
		return d, false, err
	}
	q, err := ch.findQueue(queueName)
	if err != nil {
		return d, false, ch.end(err)
	}
	if d, ok, err = q.machine.Get(ch.e.Now(), &ch.face, flags.Has(AutoAck), &ch.e.fx); ok {
		ch.hand(q, &d, flags.Has(AutoAck))
		if ch.out != nil {
			ch.handing = d // a copy, so that d stays off the heap
			ch.out.Fetched(&ch.handing, q.Stats().Ready)
			ch.handing = Delivery{}
		}
	}
	q.collect()
	return d, ok, ch.end(err)
}

func (ch *Channel) deliver(q *Queue, d *Delivery) {
	ch.hand(q, d, d.Consumer.AutoAck)
	ch.out.Deliver(d)
}

// hand gives a delivery its tag, and holds it until it is settled.
func (ch *Channel) hand(q *Queue, d *Delivery, autoAck bool) {
	ch.lastTag++
	d.Tag = ch.lastTag
	event := Event{Kind: Delivered, Place: q.Place, Msg: d.Msg, Redelivered: d.Redelivered, AutoAck: autoAck}
	if d.Consumer != nil {
		event.Text = d.Consumer.Tag
	}
	ch.e.record(event)
	if autoAck {
		return
	}
	if d.Consumer != nil {
		d.Consumer.Held++
	}
	q.unacked++
	q.use(ch)
	if ch.unacked.push(pending{Delivery: *d, queue: q, since: ch.e.Now()}); ch.unacked.len == 1 {
		ch.watchTimeout()
	}
}
