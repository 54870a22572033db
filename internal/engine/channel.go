package engine

import (
	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A Delivery is a message on its way to a client.
type Delivery = queue.Delivery

// An Outbox hears what the broker has to say to a channel, in the order that the
// client must get it. Its methods run under the lock, and must neither block nor
// call the engine. A *Delivery is valid during the call.
type Outbox interface {
	// Consuming is called when a Consume succeeds, before the first delivery.
	Consuming(c *queue.Consumer)
	// Deliver hands a message to the consumer d.Consumer.
	Deliver(d *Delivery)
	// Fetched is called when a Get finds a message.
	Fetched(d *Delivery, remaining int)
	// Returned gives back a mandatory message that reached no queue.
	Returned(m *message.Message)
	// Cancelled says that the consumer's queue has been deleted, or that it has timed out.
	Cancelled(c *queue.Consumer)
	// Closed is called when the broker closes this channel alone: for a failed
	// operation, or at any time for a consumer timeout.
	Closed(err *queue.Error)
}

// NopOutbox is an Outbox that does nothing, to be embedded by one that needs only part.
type NopOutbox struct{}

func (NopOutbox) Consuming(*queue.Consumer) {} //nolint:revive // as in Outbox
func (NopOutbox) Deliver(*Delivery)         {} //nolint:revive
func (NopOutbox) Fetched(*Delivery, int)    {} //nolint:revive
func (NopOutbox) Returned(*message.Message) {} //nolint:revive
func (NopOutbox) Cancelled(*queue.Consumer) {} //nolint:revive
func (NopOutbox) Closed(*queue.Error)       {} //nolint:revive

// A Channel is an AMQP channel.
type Channel struct {
	// Number is the client's number for it.
	Number uint16
	// IgnoresCancel says that the client has not asked to hear when the broker cancels a consumer.
	IgnoresCancel bool
	// Framed says that its publishes have come in frames, whose size was checked on the way.
	Framed bool
	// Counts are its message_stats.
	Counts Counts

	numbered
	e    *Engine
	v    *VHost
	conn *Conn // nil for the admin channel
	out  Outbox
	err  error // why it is closed, or nil
	// forQueues is how queues know the channel.
	forQueues queue.Channel
	queues    set[*Queue]
	lastQueue string

	confirms bool
	tx       *transaction
	lastRest *message.Rest
	reply    replyConsumer

	refused op.Op

	prefetch int
	// consumers has the subscribed ones by tag, and cancelled ones that still hold deliveries.
	consumers map[string]*Consumer
	stalls    stalls
	lastTag   uint64
	unacked   unackedList
	inTransit set[*transit]
	timeout   clock.Timer[task]
	// settling and group are scratch space.
	settling []pending
	group    []Delivery
	handing  Delivery
}

// OpenChannel opens a channel.
func (c *Conn) OpenChannel(number uint16, out Outbox) (*Channel, error) {
	if c.err != nil {
		return nil, c.err
	}
	e := c.v.e
	ch := &Channel{Number: number, numbered: numbered{e.nextSerial()}, e: e, v: c.v, conn: c, out: out}
	ch.forQueues = queue.Channel{ID: ch.serial, Handle: ch, Window: &c.window}
	ch.timeout = clock.Timer[task]{Value: timeoutTask{ch}, Rank: rankTimeout + ch.serial}
	c.channels.add(ch)
	return ch, nil
}

// Conn returns the channel's connection, or nil for the admin channel.
func (ch *Channel) Conn() *Conn { return ch.conn }

// VHost returns the channel's virtual host.
func (ch *Channel) VHost() *VHost { return ch.v }

// Err returns why the channel is closed, or nil.
func (ch *Channel) Err() error { return ch.err }

// Refused returns the operation that has closed the channel, if that was a redeclare
// or, as an op.Ack, the settlement of an unknown tag. Otherwise it returns nil.
func (ch *Channel) Refused() op.Op { return ch.refused }

// Confirming reports whether the channel is in confirm mode.
func (ch *Channel) Confirming() bool { return ch.confirms }

// Transactional reports whether the channel is in transaction mode.
func (ch *Channel) Transactional() bool { return ch.tx != nil }

// end ends every operation, with its own result.
func (ch *Channel) end(err error) error {
	if err == nil {
		return ch.e.finish()
	}
	if refusal := queue.AsError(err); refusal != nil && ch.conn != nil {
		ch.abort(refusal, nil)
	}
	return firstError(err, ch.e.finish())
}

// Fail closes the channel, or its connection, for a mistake that an adapter found.
func (ch *Channel) Fail(err *queue.Error) {
	if ch.err == nil {
		note(ch, op.CloseChannel{})
		_ = ch.end(err)
	}
}

func (ch *Channel) abort(err *queue.Error, cause *queue.Setting) {
	if err.ClosesConnection() {
		ch.conn.abort(err)
		return
	}
	ch.e.recordIn(&Event{Kind: ChannelClosed, Place: &ch.v.place, Cause: cause, Detail: &Detail{Err: err, Conn: ch.conn.Name, Channel: ch.Number}}, ch, nil)
	ch.out.Closed(err)
	ch.release(err)
}

// release ends the channel's consumers, and gives back what it holds.
func (ch *Channel) release(reason error) {
	e := ch.e
	ch.err = reason
	// What one queue dead-letters meanwhile must not come back through another.
	ch.forQueues.Window = &queue.Window{Size: 1, Used: 1}
	ch.rollback()
	for _, r := range ch.inTransit.list() {
		r.fire(e)
	}
	e.announce(&Event{Kind: ChannelEnded, Place: &ch.v.place}, Involved{Channel: ch})
	consumers, held := map[*Queue][]*queue.Consumer{}, map[*Queue][]Delivery{}
	for _, c := range oldestFirst(ch.consumers) {
		if !c.Cancelled {
			consumers[c.Queue] = append(consumers[c.Queue], &c.Consumer)
			ch.unsubscribe(c, ChannelGone)
		}
	}
	for p := range ch.unacked.all() {
		if !p.timedOut {
			held[p.queue] = append(held[p.queue], p.Delivery)
			p.queue.unacked--
		}
	}
	for _, q := range ch.queues.list() {
		delete(q.channels, ch)
		q.lastChannel = nil
		if len(consumers[q]) == 0 || !q.deleteIfAbandoned() {
			q.machine.Release(e.Now(), &ch.forQueues, consumers[q], held[q], q.effects())
			q.collect()
		}
	}
	for p := range ch.unacked.all() {
		if p.queue.machine == nil && !p.queue.Type.Log && !p.timedOut {
			p.queue.discard(&p.Entry, nil)
		}
	}
	ch.stopReplies()
	e.clock.Set(&ch.timeout, clock.Never)
	delete(ch.conn.channels, ch)
	ch.unacked, ch.consumers, ch.queues, ch.stalls, ch.tx = unackedList{}, nil, nil, stalls{}, nil
}
