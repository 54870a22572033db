package ledger

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A sent is a delivery, a confirm or a return, and what its gate did with it. It is offered in
// the middle of an operation, so it waits here until the engine has reported that operation.
type sent struct {
	point  *point.Point
	at     engine.Time
	action point.Action
}

// Note takes in a point, and what was done with it at that time. One that was held is noted again when it passes or is dropped.
func (l *Ledger) Note(p *point.Point, action point.Action, at engine.Time) {
	switch {
	case p.Name == point.Effect && len(l.effects) == MaxMessages:
		l.full = true
	case p.Name == point.Effect:
		l.effects = append(l.effects, p)
	case p.Msg == nil || l.full || !l.follows(p.VHost):
	case p.Name == point.Publish && action == point.Pass:
		same := l.withKey(KeyOf(p.Msg))
		same.offered = append(same.offered, p)
	case p.Name == point.Publish:
		if m := l.begin(p.Msg, p.VHost, p); m != nil {
			m.Cause = NeverStored
			l.step(m, Step{Event: engine.Event{At: at, Msg: m.Msg}, Dropped: p})
			if m.CopyOf != nil {
				m.same.failed = m
			}
		}
	case p.Name == point.Ack:
		l.takeAck(p, action, at)
	case p.Name == point.Delivery || action == point.Drop:
		l.sent = append(l.sent, sent{p, at, action})
	}
}

func (l *Ledger) takeAck(p *point.Point, action point.Action, at engine.Time) {
	m := l.byNumber[p.Msg.Number]
	if m == nil {
		return
	}
	m.stay(p.Subject).Answered = true
	if action == point.Drop {
		l.step(m, Step{Event: engine.Event{At: at, Msg: m.Msg}, Dropped: p})
	}
}

// takeDelivery takes the point of the delivery that is the message's latest event, and reports whether there was one.
func (l *Ledger) takeDelivery(m *Message, ev *engine.Event) bool {
	// Deliveries are offered in the order of their events, so the one sought is the first if it is there at all.
	for len(l.sent) > 0 && l.sent[0].point.Name != point.Delivery {
		l.take(l.sent[0])
		l.sent = l.sent[1:]
	}
	if len(l.sent) == 0 || l.sent[0].point.Msg != ev.Msg || !slices.Contains(l.sent[0].point.Queues, ev.Place.Name) {
		return false
	}
	if app := l.sent[0].point.App; app != "" && ev.Consumer != "" && l.Whole() { // a client's tag is often random
		m.Steps[len(m.Steps)-1].Consumer = app
	}
	l.take(l.sent[0])
	l.sent = l.sent[1:]
	return true
}

func (l *Ledger) takeSent() {
	for _, s := range l.sent {
		l.take(s)
	}
	l.sent = l.sent[:0]
}

func (l *Ledger) take(s sent) {
	p := s.point
	m := l.byNumber[p.Msg.Number]
	if p.Msg.Number == 0 { // a confirm has its publish's message
		const recent = 1000
		m = l.published(p, recent)
	}
	switch {
	case m == nil:
	case s.action == point.Drop:
		l.step(m, Step{Event: engine.Event{At: s.at, Msg: m.Msg}, Dropped: p})
	case s.action == point.Pass && len(p.Queues) > 0:
		m.stay(p.Queues[0]).receive(p.AutoAck)
		if l.Whole() {
			m.same.receiver = p
		}
	}
}

// published returns the message that a point's own publish brought, if it is among so many recent ones, or nil.
func (l *Ledger) published(p *point.Point, recent int) *Message {
	for _, m := range slices.Backward(l.all[max(len(l.all)-recent, 0):]) {
		if m.Point != nil && m.Point.Msg == p.Msg {
			return m
		}
	}
	return nil
}

// At returns the message of a point, or nil.
func (l *Ledger) At(p *point.Point) *Message {
	if p.Msg.Number != 0 {
		return l.byNumber[p.Msg.Number]
	}
	return l.published(p, len(l.all))
}

// Arrivals are the messages that have reached their end in a queue, or may yet.
type Arrivals map[arrival]bool

type arrival struct {
	key   Key
	queue string
}

// Arrivals returns them as they stand.
func (l *Ledger) Arrivals() Arrivals {
	arrived := Arrivals{}
	for _, m := range l.all {
		for _, s := range m.Stays {
			if s.Handled || s.Answered || s.Waiting > 0 || s.Aged && s.PassedOn {
				arrived.add(m, s.Queue)
			}
		}
	}
	return arrived
}

func (a Arrivals) add(m *Message, queue string) {
	a[arrival{m.Key, queue}] = true
	if len(m.Msg.Body) > 0 {
		a[arrival{keyOfBody(m.Msg.Body), queue}] = true
	}
}

// Has reports whether a message with that one's key or body is among them, for the queue.
func (a Arrivals) Has(m *Message, queue string) bool {
	return a[arrival{m.Key, queue}] || a[arrival{keyOfBody(m.Msg.Body), queue}]
}

// LostInFlight returns the messages that a fault lost between a client and the broker, where no event
// shows a loss: each was never stored, nacked or never received, and no other has made up for it.
func (l *Ledger) LostInFlight() (lost []*Message) {
	arrived := l.Arrivals()
	for _, m := range l.all {
		for _, s := range m.Stays {
			if s.Entered > 0 && s.Cause != NeverReceived { // what became of it then, the events show
				arrived.add(m, s.Queue)
			}
		}
	}
	for _, m := range l.all {
		for _, queue := range m.missedInFlight() {
			if m.FailedCopy() || m.CopyOf == nil && !arrived.Has(m, queue) {
				arrived.add(m, queue) // each message is lost once, however often it was sent
				lost = append(lost, m)
				break
			}
		}
	}
	return lost
}

// missedInFlight returns the queues that a fault kept the message from, or whose consumer it kept it from.
// The nack of a full queue does not count, as it is what that queue is meant to do.
func (m *Message) missedInFlight() (queues []string) {
	if m.Msg.Number == 0 {
		return m.Point.Queues
	}
	for _, s := range m.Stays {
		byFault := func(step Step) bool {
			return step.Kind == engine.Refused && step.Why == engine.Unavailable && step.Place.Name == s.Queue
		}
		if s.Cause == NeverReceived && !s.Handled || s.Cause == Nacked && slices.ContainsFunc(m.Steps, byFault) {
			queues = append(queues, s.Queue)
		}
	}
	return queues
}
