package ledger

import (
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// Add takes in one event.
func (l *Ledger) Add(ev *engine.Event) {
	if !l.follows(ev.Place.VHost) {
		return
	}
	if ev.Kind > engine.Discarded {
		l.addOther(ev)
		return
	}
	m := l.byNumber[ev.Msg.Number]
	if m == nil {
		m = l.begin(ev.Msg, ev.Place.VHost, nil)
		if m == nil {
			return
		}
		m.Partial = ev.Kind != engine.Published
	}
	l.step(m, Step{Event: *ev})
	switch ev.Kind {
	case engine.Published, engine.Released:
		m.Cause = routingCauses[ev.Fate]
	case engine.Postponed:
	default:
		l.move(m, m.stay(ev.Place.Name), ev)
	}
	switch {
	case ev.Kind == engine.Enqueued, ev.Kind == engine.Delivered, ev.Kind == engine.Requeued, ev.Kind == engine.Postponed:
		m.same.failed = nil
	case m.CopyOf != nil && (ev.Lost || ev.Kind == engine.Refused):
		m.same.failed = m
	}
}

// addOther takes in an event that has no message.
func (l *Ledger) addOther(ev *engine.Event) {
	switch ev.Kind {
	case engine.ChannelClosed:
		if note := ev.Detail.Note; note != nil && note.Msg != nil && l.byNumber[note.Msg.Number] != nil { // someone tried to settle it there
			l.step(l.byNumber[note.Msg.Number], Step{Event: *ev})
		}
	case engine.QueueDeclared:
		if flags := ev.Detail.Op.(op.DeclareQueue).Flags & (op.Exclusive | op.AutoDelete); flags != 0 {
			l.queue(*ev.Place).Flags = flags
		}
	}
}

var routingCauses = map[engine.Fate]Cause{
	engine.Unroutable: Dropped, engine.Returned: Dropped, engine.MissingExchange: Dropped,
	engine.Faulted: Nacked, engine.Invalid: NeverStored, engine.Uncommitted: NeverStored,
}

// move follows a message into, within and out of a queue.
func (l *Ledger) move(m *Message, s *Stay, ev *engine.Event) {
	if ev.Kind != engine.Delivered && ev.Kind != engine.Enqueued && s.unsettled > 0 {
		s.unsettled--
		m.same.unsettled--
	}
	switch ev.Kind {
	case engine.Enqueued:
		s.Waiting++
		if ev.Why != engine.Restored {
			s.Entered++
		}
	case engine.Refused:
		s.Cause = Dropped
		if ev.Fate == engine.Nacked {
			s.Cause = Nacked
		}
	case engine.Delivered:
		l.deliver(m, s, ev)
	case engine.Acked, engine.Purged:
		if ev.Why == engine.NotRequeued { // a stream takes a requeue for an ack
			s.leave(Rejected)
			break
		}
		s.Handled = true
		s.leave(s.Cause)
	case engine.Died:
		s.PassedOn, s.Aged = ev.Fate == engine.Routed, leavingCause(ev.Why) != Rejected
		switch {
		case ev.Why == engine.KeptOut:
		case ev.Fate == engine.Held:
			s.Cause = leavingCause(ev.Why)
		default:
			s.leave(leavingCause(ev.Why))
		}
	case engine.Retried:
		if ev.Fate != engine.Held {
			s.PassedOn = ev.Fate == engine.Routed
			s.leave(s.Cause)
		}
	case engine.CycleDropped:
		s.Cause = Dropped
	case engine.Trimmed:
		s.Aged = true
		s.leave(Expired)
	case engine.Discarded:
		s.Aged = ev.Why == engine.Unused
		s.leave(leavingCause(ev.Why))
	}
}

func (l *Ledger) deliver(m *Message, s *Stay, ev *engine.Event) {
	same := m.same
	if l.Whole() {
		same.delivered, same.version = m, ev.Msg
	}
	if !l.takeDelivery(m, ev) {
		s.receive(ev.AutoAck)
	}
	if ev.AutoAck && !s.Handled {
		s.Cause = NeverReceived
	}
	if ev.AutoAck {
		s.leave(s.Cause)
		return
	}
	s.unsettled++
	same.unsettled++
}

func (s *Stay) receive(autoAck bool) {
	s.Received++
	s.Handled = s.Handled || autoAck
}

func (s *Stay) leave(cause Cause) { s.Waiting, s.Cause = max(s.Waiting-1, 0), cause }

func leavingCause(why engine.Why) Cause {
	switch why {
	case engine.Rejected, engine.ReturnedTooOften:
		return Rejected
	case engine.Expired:
		return Expired
	case engine.NotPersistent, engine.NotDurable:
		return Transient
	}
	return Dropped
}
