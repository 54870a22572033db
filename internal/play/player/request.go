package player

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// administer plays a step that acts on the broker from outside, and needs no client.
func (p *Player) administer(ctx context.Context, o op.Op) error {
	switch o := o.(type) {
	case script.Advance:
		return p.target.Advance(ctx, o.By)
	case script.ListQueues:
		names, err := p.target.Queues()
		slices.Sort(names)
		p.say(cmp.Or(strings.Join(names, " "), "none"))
		return err
	}
	status, err := p.target.Admin(o)
	if status >= 300 {
		p.say("error " + strconv.Itoa(status))
	}
	return err
}

// A request is a step in the hands of its client.
type request struct {
	ctx context.Context
	*Player
	*client
	*script.Step
}

func (r request) full() bool { return script.Option(r.Step, "full", false) }

func (r request) play(o op.Op) error {
	switch o := o.(type) {
	case op.Publish:
		size := int(script.Option(r.Step, "size", int64(0)))
		return r.publish(o, func(label string) []byte { return pad(label, size) })
	case script.Republish: // with its headers, as a retrying consumer does
		d, ok := r.oldest(r.Words[1])
		if !ok {
			return fmt.Errorf("the client holds no unsettled delivery %.60q to republish", r.Words[1])
		}
		o.Properties.Headers = d.Properties.Headers
		return r.publish(o.Publish, func(string) []byte { return d.Body })
	case op.Get:
		return r.get(o, false)
	case script.Drain:
		return r.get(o.Get, true)
	case op.Ack:
		return settle(r, o)
	case op.Nack:
		return settle(r, o)
	case op.Reject:
		o.Flags &^= op.Multiple // basic.reject has no such bit, so older deliveries stay unsettled
		return settle(r, o)
	case op.Consume:
		r.consumers[o.Tag] = consumer{autoAck: o.Flags.Has(op.AutoAck), full: r.full()}
	case op.Recover:
		r.unsettled = nil
	case op.TxSelect:
		r.confirmsOrTx = true
	}
	reply, err := r.ch.Do(o)
	if err == nil {
		r.sayReply(o, reply)
	}
	return err
}

func (r request) sayReply(o op.Op, reply Reply) {
	switch o := o.(type) {
	case op.DeclareQueue:
		if o.Flags.Has(op.Passive) {
			r.say(fmt.Sprintf("ready=%d consumers=%d", reply.Messages, reply.Consumers))
		} else if strings.HasPrefix(reply.Name, "amq.gen-") {
			r.say("named amq.gen-*")
		}
	case op.Purge:
		r.say(fmt.Sprintf("purged %d", reply.Messages))
	case op.DeleteQueue:
		r.say(fmt.Sprintf("deleted with %d", reply.Messages))
	}
}

func (r request) publish(o op.Publish, body func(label string) []byte) error {
	if !r.confirmsOrTx {
		r.confirmsOrTx = true
		if _, err := r.ch.Do(op.Confirm{}); err != nil {
			return err
		}
	}
	o.Properties.FlagNonZero()
	var outcomes []Outcome
	defer func() { // those before a refusal still count
		if len(outcomes) > 0 {
			r.say(condense(outcomes))
		}
	}()
	for _, label := range r.Words[1:] {
		if r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		}
		o.Body = body(label)
		reply, err := r.ch.Do(o)
		if err != nil {
			return err
		}
		if reply.Outcome != Unconfirmed {
			outcomes = append(outcomes, reply.Outcome)
		}
	}
	return nil
}

func (r request) get(o op.Get, untilEmpty bool) error {
	for first := true; r.ctx.Err() == nil; first = false {
		reply, err := r.ch.Do(o)
		if err != nil || reply.Delivery == nil {
			if err == nil && first {
				r.say("empty")
			}
			return err
		}
		if !o.Flags.Has(op.AutoAck) {
			r.hold(*reply.Delivery)
		}
		line, err := r.describe(*reply.Delivery, r.full())
		if err != nil {
			return err
		}
		if r.say(line); !untilEmpty {
			return nil
		}
	}
	return context.Cause(r.ctx)
}

func settle[T interface {
	op.Op
	op.Ack | op.Nack | op.Reject
}](r request, o T) error {
	answer := op.Ack(o)
	if answer.Tag == 0 {
		d, ok := r.oldest(r.Words...)
		if !ok {
			r.say("nothing to settle")
			return nil
		}
		answer.Tag = d.Tag
	}
	r.forget(answer.Tag, answer.Flags.Has(op.Multiple))
	_, err := r.ch.Do(T(answer))
	return err
}
