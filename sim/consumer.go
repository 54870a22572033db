package sim

import (
	"github.com/rabbitsim/rabbitsim/internal/core/deque"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A Consumer is a subscription to a queue. The broker sends it messages as soon
// as it may, and they wait here, as in a client's buffer, until they are taken.
type Consumer struct {
	ch        *Channel
	tag       string
	received  deque.Deque[engine.Delivery]
	cancelled bool
}

// Consume subscribes to a queue. The tag names the consumer in the trace, and is
// generated if it is "". It takes [AutoAck] and [Exclusive], and arguments such as
// x-priority and x-stream-offset.
func (ch *Channel) Consume(queue, tag string, args Table, flags ...Flag) (*Consumer, error) {
	args, bits, err := readInput(args, flags, op.AutoAck|op.Exclusive)
	if err != nil {
		return nil, err
	}
	c := &Consumer{ch: ch}
	err = ch.b.act(func(*engine.Engine) error {
		ch.inbox.starting = c
		return errorOf(ch.b.host.Do(ch.engine, op.Consume{Queue: queue, Tag: tag, Flags: bits, Args: args}))
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Tag returns the consumer's tag.
func (c *Consumer) Tag() string { return c.tag }

// Next takes the oldest delivery that the consumer has been sent, if there is
// one. It never waits. What was sent before a cancel or a close can still be taken.
func (c *Consumer) Next() (d Delivery, ok bool) {
	c.ch.b.host.LockDrained()
	defer c.ch.b.host.Unlock()
	ok = c.received.Len() > 0
	if ok {
		d.set(c.received.At(0))
		c.received.Drop()
	}
	return d, ok
}

// Cancel ends the subscription. Its deliveries stay unsettled, with the channel.
func (c *Consumer) Cancel() error {
	return c.ch.b.act(func(*engine.Engine) error {
		if known := c.ch.engine.Consumer(c.tag); known == nil || known.Handle != c { // one that has timed out is still known
			return c.ch.engine.Err()
		}
		c.cancelled = true
		return errorOf(c.ch.b.host.Do(c.ch.engine, op.Cancel{Tag: c.tag}))
	})
}

// Cancelled reports whether the subscription has ended: by Cancel, with its
// channel, or because its queue was deleted.
func (c *Consumer) Cancelled() bool {
	c.ch.b.host.LockDrained()
	defer c.ch.b.host.Unlock()
	return c.cancelled || c.ch.engine.Err() != nil
}

// An inbox is a channel's engine.Outbox. It sorts deliveries by consumer; the
// rest of what it hears, the channel's methods return anyway.
type inbox struct {
	engine.NopOutbox
	starting *Consumer
}

func (in *inbox) Consuming(c *queue.Consumer) { c.Handle, in.starting.tag = in.starting, c.Tag }

func (*inbox) Deliver(d *engine.Delivery) { *d.Consumer.Handle.(*Consumer).received.Add() = *d }

func (*inbox) Cancelled(c *queue.Consumer) { c.Handle.(*Consumer).cancelled = true }
