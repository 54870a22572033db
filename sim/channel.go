package sim

import (
	"fmt"
	"math"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A Channel is a client: one connection with one channel.
//
// An [Error] closes it, as it would a real channel, and its unsettled deliveries
// are requeued. Every later operation returns the same error.
type Channel struct {
	b      *Broker
	engine *engine.Channel
	inbox  inbox
}

// Channel connects a new client, as the default user.
func (b *Broker) Channel() (*Channel, error) { return b.ChannelAs("") }

// do runs an operation on the channel.
func (ch *Channel) do(o op.Op) (r engine.Result, err error) {
	h := ch.b.host
	h.LockDrained()
	defer h.Unlock()
	r, err = h.Do(ch.engine, o)
	return r, publicError(err)
}

// run is do for an operation whose result says nothing.
func (ch *Channel) run(o op.Op) error {
	h := ch.b.host
	h.LockDrained()
	defer h.Unlock()
	return publicError(h.Run(ch.engine, o))
}

// Close closes the channel and its connection. Unsettled deliveries are
// requeued, and exclusive queues deleted. Closing twice is harmless.
func (ch *Channel) Close() error { return ch.run(op.Disconnect{}) }

// Err returns why the channel is closed, or nil while it is open. The broker may
// close it at any time, for a consumer timeout or a fault.
func (ch *Channel) Err() error {
	return ch.b.act(func(*engine.Engine) error { return ch.engine.Err() })
}

// DeclareQueue is [Broker.DeclareQueue] for a client. It also takes [Exclusive],
// and returns the queue's name, which is generated if name is "".
func (ch *Channel) DeclareQueue(name string, args Table, flags ...Flag) (string, error) {
	args, bits, err := readInput(args, flags, op.Durable|op.AutoDelete|op.Exclusive)
	if err != nil {
		return "", err
	}
	reply, err := ch.do(op.DeclareQueue{Name: name, Flags: bits, Args: args})
	return reply.Name, err
}

// Publish publishes a message and returns its confirm. It takes [Mandatory].
//
// The first publish outside a transaction turns confirms on. In a transaction
// the outcome is the zero value, and nothing is enqueued until the commit.
func (ch *Channel) Publish(exchange, key string, m Message, flags ...Flag) (o Outcome, err error) {
	var publish op.Publish
	if err := m.read(&publish, exchange, key, flags); err != nil {
		return o, err
	}
	h := ch.b.host
	h.LockDrained()
	defer h.Unlock()
	if !ch.engine.Confirming() && !ch.engine.Transactional() {
		if _, err := h.Do(ch.engine, op.Confirm{}); err != nil {
			return o, publicError(err)
		}
	}
	outcome, err := h.Publish(ch.engine, &publish)
	return Outcome(outcome), publicError(err)
}

// Get takes a queue's next message, if it has one. It takes [AutoAck].
func (ch *Channel) Get(queue string, flags ...Flag) (d Delivery, ok bool, err error) {
	bits, err := readFlags(flags, op.AutoAck)
	if err != nil {
		return d, false, err
	}
	r, err := ch.do(op.Get{Queue: queue, Flags: bits})
	ok = r.Delivery.Msg != nil
	if ok {
		d.set(&r.Delivery)
	}
	return d, ok, err
}

// Prefetch limits the unsettled deliveries of each consumer started from now on;
// 0 is no limit. With [Global] it limits those of all the channel's consumers together.
func (ch *Channel) Prefetch(n int, flags ...Flag) error {
	if n < 0 || n > math.MaxUint16 {
		return fmt.Errorf("a prefetch of %d is not from 0 to %d", n, math.MaxUint16)
	}
	bits, err := readFlags(flags, op.Global)
	if err != nil {
		return err
	}
	return ch.run(op.Qos{Prefetch: uint16(n), Flags: bits})
}

// Ack acknowledges a delivery. It takes [Multiple].
func (ch *Channel) Ack(tag uint64, flags ...Flag) error {
	bits, err := readFlags(flags, op.Multiple)
	if err != nil {
		return err
	}
	return ch.run(op.Ack{Tag: tag, Flags: bits})
}

// Nack rejects a delivery, which is dead-lettered or discarded unless it is
// requeued. It takes [Requeue] and [Multiple]; without Multiple it is AMQP's basic.reject,
// and with it basic.nack, which RabbitMQ 4.3 does not count towards a delivery limit.
func (ch *Channel) Nack(tag uint64, flags ...Flag) error {
	bits, err := readFlags(flags, op.Multiple|op.Requeue)
	if err != nil {
		return err
	}
	if !bits.Has(op.Multiple) {
		return ch.run(op.Reject{Tag: tag, Flags: bits})
	}
	return ch.run(op.Nack{Tag: tag, Flags: bits})
}

// Recover requeues all of the channel's unsettled deliveries.
func (ch *Channel) Recover() error { return ch.run(op.Recover{Flags: op.Requeue}) }

// TxSelect makes the channel's publishes and settlements wait for [Channel.TxCommit].
// It is refused once the channel has published with confirms.
func (ch *Channel) TxSelect() error { return ch.run(op.TxSelect{}) }

// TxCommit carries out the transaction, and begins the next. If a classic queue
// refuses a message the commit fails, and the others stay where they were accepted.
func (ch *Channel) TxCommit() error { return ch.run(op.TxCommit{}) }

// TxRollback forgets the transaction, and begins the next.
func (ch *Channel) TxRollback() error { return ch.run(op.TxRollback{}) }
