package engine

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// An Outcome is what became of a publish. In a transaction it is the zero value.
type Outcome struct {
	// Nacked says that a queue refused the message; others may have kept a copy.
	Nacked bool
	// Returned says that the message was mandatory and reached no queue.
	Returned bool
	// Queues is how many queues accepted it.
	Queues int
}

// A publish is a valid message and where it was routed.
type publish struct {
	msg       *message.Message
	queues    []*Queue
	mandatory bool
	detail    *Detail
	detours
	// begun says that a delay has started before the commit, and its story with it.
	begun bool
}

func (ch *Channel) publish(o *op.Publish) (Outcome, error) {
	if len(o.Properties.Headers) > 0 && !ch.Framed {
		if err := checkHeaderFrame(&o.Properties); err != nil {
			return Outcome{}, ch.refusePublish(&message.Message{Body: o.Body, Exchange: o.Exchange, Key: o.Key}, err)
		}
	}
	if err := ch.CheckSize(uint64(len(o.Body))); err != nil {
		return Outcome{}, err
	}
	x, m := ch.v.exchanges[o.Exchange], new(message.Message)
	m.Body, m.Exchange, m.Key = o.Body, o.Exchange, o.Key
	var err error
	if o.Properties.Flags != 0 || len(o.Key) > field.MaxShortString {
		err = firstError(checkLength("routing key", o.Key), ch.setProperties(m, &o.Properties))
	}
	switch {
	case x == nil:
		err = notFound(ch.v.exchangeResource(o.Exchange))
	case x.Flags.Has(op.Internal):
		err = queue.Errorf(queue.AccessRefused, "cannot publish to internal %s", ch.v.exchangeResource(o.Exchange))
	}
	if err != nil {
		return Outcome{}, ch.refusePublish(m, err)
	}
	m.Exchange, m.Number = x.Name, ch.e.nextMessage() // messages share the exchange's copy of its name

	if ch.e.sparing.published != nil {
		ch.e.sparing.notePublish(ch, m)
	}

	routed := publish{msg: m, queues: ch.e.router.route(x, m), mandatory: o.Flags.Has(op.Mandatory)}
	if r := &ch.e.router; len(routed.queues) == 0 || r.via != nil || r.replies != nil {
		routed.detail, routed.detours = r.describe(), r.detours
		if len(routed.queues) == 0 {
			routed.detail = ch.e.withMiss(routed.detail)
		}
	} else if r.diverted {
		routed.detail = ch.e.diversion()
	}
	ch.countPublish(x, &routed)
	if ch.tx != nil { // it is routed now, and enqueued at the commit
		routed.queues = slices.Clone(routed.queues)
		routed.begun = len(routed.postponed) > 0
		if routed.begun { // no rollback stops a delay
			ch.e.record(&Event{Kind: Published, Place: &ch.v.place, Msg: m, Fate: Routed, Detail: routed.detail})
			ch.e.postpone(routed.postponed, m)
			routed.postponed = nil
		}
		ch.tx.publishes = append(growIfFull(ch.tx.publishes), routed)
		ch.e.countCopy(m, 1)
		ch.announceSent(&routed)
		return Outcome{}, nil
	}
	outcome := ch.send(&routed, 0)
	if !outcome.Nacked {
		ch.announceSent(&routed)
	} else if routed.crashes() {
		return Outcome{}, errCrashed()
	}
	return outcome, nil
}

// crashes reports whether one of its queues cannot store the message. The others get it all the same.
func (p *publish) crashes() bool {
	return slices.ContainsFunc(p.queues, func(q *Queue) bool {
		_, found := q.Type.FindHeader(p.msg, queue.HeaderCrashes)
		return found
	})
}

func errCrashed() error { return &queue.Error{Code: queue.InternalError, Text: "INTERNAL_ERROR"} }

func (e *Engine) nextMessage() uint64 {
	e.published++
	return e.published
}

// refusePublish gives a client's message a story, as its publish call has
// already returned by the time the channel closes.
func (ch *Channel) refusePublish(m *message.Message, err error) error {
	if ch.conn != nil && queue.AsError(err) != nil {
		m.Number = ch.e.nextMessage()
		ch.e.record(&Event{Kind: Published, Place: &ch.v.place, Msg: m, Fate: Invalid, Detail: &Detail{Err: err}})
	}
	return err
}

// CheckSize refuses a body that is larger than the broker takes.
func (ch *Channel) CheckSize(size uint64) *queue.Error {
	if most := ch.e.Profile().MaxBody; size > uint64(most) {
		return queue.Errorf(queue.PreconditionFailed, "message size %d is larger than configured max size %d", size, most)
	}
	return nil
}

// checkHeaderFrame refuses properties that do not fit in the largest frame: unlike a body, they cannot be split.
func checkHeaderFrame(p *message.Properties) error {
	const (
		frameMax, overhead = 131072, 8
		prefix             = 12   // the class, the weight and the body's size
		others             = 4096 // more than all but the headers can take
	)
	if field.Size(p.Headers)+others <= frameMax {
		return nil
	}
	if size := prefix + p.Size(); size > frameMax {
		return queue.Errorf(queue.FrameError, "type 2, all octets = <<>>: {frame_too_large,%d,%d}", size, frameMax-overhead)
	}
	return nil
}

// send enqueues a routed message; commit is 0 outside a transaction.
func (ch *Channel) send(p *publish, commit uint64) (o Outcome) {
	e, m := ch.e, p.msg
	if commit != 0 {
		e.countCopy(m, -1)
	}
	told := ch.confirms || commit != 0
	event := Event{Kind: Published, Place: &ch.v.place, Msg: m, Detail: p.detail}
	switch {
	case e.faults.takeNack() || ch.v.faults.takeNack():
		event.Fate, event.Lost, o.Nacked = Faulted, !told, true
	case len(p.queues)+len(p.replies) > 0:
		event.Fate = Routed
	case p.mandatory:
		event.Fate, o.Returned = Returned, true
	case len(p.postponed) > 0 || p.begun:
		event.Fate = Routed
	default:
		event.Fate, event.Lost = Unroutable, true
	}
	if !p.begun || event.Fate != Routed {
		e.record(&event)
	}
	if o.Returned && ch.out != nil {
		ch.out.Returned(m)
	}
	if event.Fate == Faulted {
		return o
	}
	if p.hasDetours() {
		p.take(ch.v, m)
	}
	ignored, gone := false, false
	var nackedBy []*Queue
	for _, q := range p.queues {
		if q.machine == nil { // deleted since a transaction routed to it
			successor := q.successor()
			if successor == nil {
				e.record(&Event{Kind: Discarded, Place: q.Place, Msg: m, Why: q.whyDeleted, Lost: true})
				gone = gone || !q.Type.Replicated || !e.Profile().CommitsToMissing
				continue
			}
			q = successor
		}
		if q.refusing || q.downFor(ch) {
			q.refuse(m, told)
			gone = true
			continue
		}
		if q.Type.Replicated {
			q.use(ch)
		}
		switch q.enqueue(queue.Publisher{Channel: &ch.forQueues, Burst: commit, Commit: commit != 0}, m, told) {
		case queue.Accepted:
			o.Queues++
		case queue.Nacked:
			nackedBy = append(nackedBy, q)
		case queue.Ignored:
			ignored = true
		}
	}
	// After one ignored refusal RabbitMQ no longer awaits the message, and so misses any other.
	o.Nacked = (len(nackedBy) > 0 || gone) && !ignored
	for _, q := range nackedBy {
		if ignored && q.Config.Get(queue.Overflow).Text() == queue.RejectPublish {
			e.record(&Event{Kind: Discarded, Place: q.Place, Msg: m, Why: NackHidden, Lost: true})
		}
	}
	return o
}

// enqueue offers a message to the queue. told says whether the sender would hear of a nack.
func (q *Queue) enqueue(from queue.Publisher, m *message.Message, told bool) queue.Verdict {
	e := q.v.e
	if name, found := q.Type.FindHeader(m, queue.HeaderCrashes); found {
		e.record(&Event{Kind: Discarded, Place: q.Place, Msg: m, Why: Unstorable, Lost: from.Channel == nil, Detail: &Detail{Header: name}})
		return queue.Nacked
	}
	verdict := q.machine.Enqueue(e.Now(), from, m, q.effects())
	if verdict == queue.Accepted {
		q.collect()
		return verdict
	}
	effects := e.fx.List // the refusal, then any death
	dies, told := len(effects) > 1, told && verdict == queue.Nacked
	event := Event{Kind: Refused, Place: q.Place, Msg: m, Cause: effects[0].Cause, Fate: Nacked}
	if effects[0].Stuck {
		event.Why = StillBlocked
	} else if effects[0].Draining {
		event.Why = Draining
	}
	if !told {
		event.Fate, event.Lost = Silent, !dies
	}
	e.record(&event)
	q.collect()
	if dies {
		e.dying.At(e.dying.Len() - 1).told = told
	}
	return verdict
}
