// Package ledger knows which message is which, and what became of each. It takes
// in the engine's events and the points at the clients, and does not depend on the trace.
package ledger

import (
	"bytes"
	"iter"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

const (
	// MaxMessages is how many messages a ledger follows.
	MaxMessages = 500_000
	// maxBytes bounds the bodies and the steps that it keeps. Past that it keeps only what became of each message.
	maxBytes = 128 << 20
	stepSize = 96
)

// A Ledger follows the messages of a broker. The zero value is empty, and follows every virtual host.
type Ledger struct {
	// VHost, if set, is the only one that it follows.
	VHost string

	all      []*Message
	byNumber map[uint64]*Message
	byKey    map[Key]*sameKey
	queues   map[engine.Place]*Queue
	effects  []*point.Point
	// sent are the deliveries whose events have yet to come.
	sent  []sent
	bytes int
	full  bool
}

// sameKey is what is known of the messages with one key.
type sameKey struct {
	all []*Message
	// offered are the publishes that the broker has yet to report.
	offered []*point.Point
	// unsettled counts the deliveries that consumers hold. delivered is the last one's message, as it was delivered, and receiver its point if that is known.
	unsettled int
	delivered *Message
	version   *message.Message
	receiver  *point.Point
	// failed is a copy whose failure is the last that is known of the key, or nil.
	failed *Message
}

// A Queue is what is known of one that is temporary or takes replies, even once it is gone.
type Queue struct {
	// Flags may have Exclusive and AutoDelete.
	Flags op.Flags
	// Reply says that a message has named it in its reply-to.
	Reply bool
}

// Of returns the ledger of some events, such as those of the trace.
func Of(events iter.Seq[engine.Event]) *Ledger {
	l := &Ledger{bytes: -1 << 30} // whoever has the events holds their memory already
	for ev := range events {
		l.Add(&ev)
	}
	return l
}

// Observe takes in a report of the engine's.
func (l *Ledger) Observe(r *engine.Report) {
	for i := range r.Events {
		l.Add(&r.Events[i])
	}
	l.takeSent()
	for i := range r.Requests {
		if _, resets := r.Requests[i].Op.(op.Reset); resets {
			*l = Ledger{VHost: l.VHost}
		}
	}
}

// Full reports whether there have been more messages than it follows.
func (l *Ledger) Full() bool { return l.full }

// Whole reports whether it has every step of every message.
func (l *Ledger) Whole() bool { return !l.full && l.bytes <= maxBytes }

// Messages returns all, oldest first. The caller must not change them.
func (l *Ledger) Messages() []*Message { return l.all }

// Message returns the one with that number, or nil.
func (l *Ledger) Message(number uint64) *Message { return l.byNumber[number] }

// Named returns those that reached the broker and whose id or whole body is the text.
func (l *Ledger) Named(idOrBody string) []*Message {
	return slices.DeleteFunc(slices.Clone(l.all), func(m *Message) bool { return m.Msg.Number == 0 || !IsNamed(m.Msg, idOrBody) })
}

// IsNamed reports whether the text is a message's id or its whole body.
func IsNamed(m *message.Message, idOrBody string) bool {
	return string(m.Body) == idOrBody || idOrBody != "" && m.ID() == idOrBody
}

// Queue returns what is known of a queue.
func (l *Ledger) Queue(place engine.Place) Queue {
	if q := l.queues[place]; q != nil {
		return *q
	}
	return Queue{}
}

func (l *Ledger) queue(place engine.Place) *Queue {
	if l.queues == nil {
		l.queues = map[engine.Place]*Queue{}
	}
	if l.queues[place] == nil {
		l.queues[place] = &Queue{}
	}
	return l.queues[place]
}

// Effects returns those that have taken place, oldest first.
func (l *Ledger) Effects() []*point.Point { return l.effects }

func (l *Ledger) follows(vhost string) bool { return l.VHost == "" || l.VHost == vhost }

func (l *Ledger) withKey(key Key) *sameKey {
	same := l.byKey[key]
	if same == nil {
		if l.byKey == nil {
			l.byKey, l.byNumber = map[Key]*sameKey{}, map[uint64]*Message{}
		}
		same = &sameKey{}
		l.byKey[key] = same
	}
	return same
}

// begin adds a message, or returns nil if the ledger is full. p is nil unless it is known already.
func (l *Ledger) begin(msg *message.Message, vhost string, p *point.Point) *Message {
	if len(l.all) == MaxMessages {
		l.full = true
		return nil
	}
	m := &Message{Msg: msg, VHost: vhost, Key: KeyOf(msg), Point: p}
	same := l.withKey(m.Key)
	m.same, same.all = same, append(same.all, m)
	if p == nil && len(same.offered) > 0 {
		m.Point, same.offered = same.offered[0], same.offered[1:]
	}
	m.CopyOf = same.originalOf(m)
	if msg.Flags&message.HasReplyTo != 0 {
		l.queue(engine.Place{VHost: vhost, Name: msg.Properties().ReplyTo}).Reply = true
	}
	l.bytes += msg.Footprint()
	if !l.Whole() {
		m.forgetBody()
	}
	l.all = append(l.all, m)
	if msg.Number != 0 {
		l.byNumber[msg.Number] = m
	}
	return m
}

// originalOf is the one rule for "is this a copy?". From events alone it takes only a copy that is made while its
// original is the one unsettled delivery. With points it also knows a consumer that settles first, or changes nothing. A reply is no copy.
func (same *sameKey) originalOf(m *Message) *Message {
	switch {
	case same.version == nil, same.version.Flags&message.HasReplyTo != 0 && same.version.Properties().ReplyTo == m.Msg.Key:
		return nil
	case same.unsettled == 1 && copies(m.Msg, same.version):
	case m.Point == nil || same.receiver == nil:
		return nil
	case m.Point.Connection != same.receiver.Connection && verbatim(m.Msg, same.version):
		return nil
	}
	return same.delivered
}

// forgetBody keeps enough of the message to name it.
func (m *Message) forgetBody() {
	const kept = 64
	m.Msg = &message.Message{
		Body: bytes.Clone(m.Msg.Body[:min(len(m.Msg.Body), kept)]), Exchange: m.Msg.Exchange, Key: m.Msg.Key, Number: m.Msg.Number,
		Rest: message.NewRest(&message.Properties{MessageID: m.Msg.ID()}, nil),
	}
	if m.Point != nil {
		p := *m.Point
		p.Msg, m.Point = m.Msg, &p
	}
}

func (l *Ledger) step(m *Message, s Step) {
	l.bytes += stepSize
	if !l.Whole() {
		return
	}
	if m.Steps == nil {
		m.Steps = make([]Step, 0, 4) // published, entered, delivered and acknowledged
	}
	m.Steps = append(m.Steps, s)
}
