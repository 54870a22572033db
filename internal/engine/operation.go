package engine

import (
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A Result is the answer to an operation. Each fills in what its reply has.
type Result struct {
	// Name is that of a declared queue, or the tag of a new consumer.
	Name string
	// Messages counts those that are ready, or were purged or deleted. After a get it is those that remain.
	Messages, Consumers int
	Outcome
	// Delivery is what a get found; its Msg is nil if the queue was empty.
	Delivery Delivery
}

// A Request is an operation, and who asked for it where.
type Request struct {
	op.Op
	At Time
	// VHost is nil for an operation on the whole broker.
	VHost *VHost
	// Conn has the user. It is nil for the broker's own administration.
	Conn *Conn
	// Channel is nil for what no one channel of a client did.
	Channel *Channel
}

// note hands a request back. It takes the concrete type so that an operation
// goes to the heap only while someone follows the engine.
func note[T op.Op](ch *Channel, o T) T {
	if e := ch.e; e.verbose {
		r := Request{Op: o, At: e.Now(), VHost: ch.v, Conn: ch.conn}
		if ch.conn != nil {
			r.Channel = ch
		}
		e.report.Requests = append(e.report.Requests, r)
	}
	return o
}

// announceRefusal passes an operation's error on, and shows it to the observer if there is one.
func announceRefusal[T op.Op](ch *Channel, o T, err error) error {
	if err != nil {
		ch.e.announce(&Event{Kind: OpRefused, Place: &ch.v.place, Detail: &Detail{Op: o, Err: err}}, Involved{Channel: ch})
	}
	return err
}

func (e *Engine) note(v *VHost, c *Conn, o op.Op) {
	if e.verbose {
		e.report.Requests = append(e.report.Requests, Request{Op: o, At: e.Now(), VHost: v, Conn: c})
	}
}

// Do runs an operation on the channel. When it returns a *queue.Error, the channel
// or its connection has been closed with it, and the Outbox or Peer told.
func (ch *Channel) Do(o op.Op) (r Result, err error) {
	if p, publishes := o.(op.Publish); publishes {
		r.Outcome, err = ch.Publish(&p)
		return r, err
	}
	if ch.err != nil {
		switch o.(type) {
		case op.CloseChannel:
			return r, nil
		case op.Disconnect:
		default:
			return r, ch.err
		}
	}
	if ch.guarded() {
		if err := ch.authorize(o); err != nil {
			return r, err
		}
	}
	switch o := o.(type) {
	case op.Ack:
		o.Tag = ch.resolveZeroTag(o)
		err = ch.answer(note(ch, o).Tag, o.Flags, queue.Ack)
	case op.Nack:
		o.Tag = ch.resolveZeroTag(op.Ack(o))
		err = ch.answer(note(ch, o).Tag, o.Flags, refusal(o.Flags))
	case op.Reject:
		err = ch.answer(note(ch, o).Tag, o.Flags&^op.Multiple, ch.rejection(o.Flags))
	case op.Recover:
		err = ch.recover(note(ch, o))
	case op.Get:
		r.Delivery, r.Messages, err = ch.get(note(ch, o))
	case op.Qos:
		ch.qos(note(ch, o))
	case op.Consume:
		if o.Tag == "" {
			o.Tag = ch.e.generateName("amq.ctag-")
		}
		r.Name, err = o.Tag, announceRefusal(ch, o, ch.consume(note(ch, o)))
	case op.Cancel:
		ch.cancel(note(ch, o).Tag)
	case op.DeclareQueue:
		r, err = ch.declare(note(ch, o))
		err = announceRefusal(ch, o, err)
	case op.DeleteQueue:
		r.Messages, err = ch.deleteQueue(note(ch, o))
	case op.Purge:
		r.Messages, err = ch.purge(note(ch, o).Queue)
	case op.DeclareExchange:
		err = announceRefusal(ch, o, ch.declareExchange(note(ch, o)))
	case op.DeleteExchange:
		err = ch.v.deleteExchange(note(ch, o))
	case op.Bind:
		err = announceRefusal(ch, o, ch.binding(true, note(ch, o)))
	case op.Unbind:
		err = ch.binding(false, op.Bind(note(ch, o)))
	case op.Confirm:
		err = ch.confirm(note(ch, o))
	case op.TxSelect:
		err = ch.txSelect(note(ch, o))
	case op.TxCommit:
		err = ch.txCommit(note(ch, o))
	case op.TxRollback:
		err = ch.txRollback(note(ch, o))
	case op.CloseChannel:
		note(ch, o)
		ch.release(ErrClosed)
	case op.Disconnect:
		return r, ch.conn.Close()
	default:
		panic("engine: not an operation on a channel")
	}
	return r, ch.end(err)
}

// Publish is Do for the largest and most frequent operation, which it spares some copying.
// While publishers are blocked, it returns ErrBlocked and does nothing.
func (ch *Channel) Publish(o *op.Publish) (outcome Outcome, err error) {
	err = ch.err
	if err == nil && ch.guarded() {
		err = ch.authorizePublish(o)
	}
	switch {
	case err != nil:
		return outcome, err
	case ch.e.memory.alarm:
		return outcome, errLowMemory
	case ch.v.blocks(ch.conn):
		return outcome, ErrBlocked
	case ch.e.verbose:
		note(ch, *o)
	}
	outcome, err = ch.publish(o)
	if err == nil && ch.confirms && !outcome.Nacked {
		ch.count(nil, CountConfirm)
	}
	return outcome, ch.end(err)
}

// Do runs an operation of the broker's own administration. One on a channel uses
// a channel of v's that belongs to no client: it is in confirm mode, may use any
// queue, survives errors, and must neither consume nor hold a delivery. For an
// operation on the whole broker v is nil, unless it is a fault for v alone.
func (e *Engine) Do(v *VHost, o op.Op) (r Result, err error) {
	if o.Scope() == op.OnChannel {
		return v.admin().Do(o)
	}
	e.note(v, nil, o)
	switch o := o.(type) {
	case op.SetPolicy:
		err = v.setPolicy(o)
	case op.DeletePolicy:
		err = v.deletePolicy(o)
	case op.DeleteVHost:
		v.delete()
	case op.PutVHost:
		err = e.putVHost(o)
	case op.Reset:
		e.reset()
	default:
		e.fault(v, o)
	}
	return r, firstError(err, e.finish())
}
