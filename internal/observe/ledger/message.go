package ledger

import (
	"bytes"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A Message is one publish, and what became of it.
type Message struct {
	// Msg is the message as it was first seen. Its number is 0 if it never reached the broker.
	Msg   *message.Message
	VHost string
	// Key is the same for each time that one message is sent.
	Key Key
	// Point is where a client published it, or nil if that is not known.
	Point *point.Point
	// CopyOf is the delivered message that a consumer seems to have copied to make this one, or nil.
	CopyOf *Message
	// Steps are its story, oldest first. Partial says that the beginning is missing.
	Steps   []Step
	Partial bool
	// Stays has an entry for each queue that it entered, or was kept out of.
	Stays []Stay
	// Cause says why it reached no queue, or is "".
	Cause Cause

	same *sameKey
}

// A Step is an event, or a point that a fault threw away.
type Step struct {
	// Event has only the time and the message where Dropped is set.
	engine.Event
	Dropped *point.Point
}

// A Stay is what became of a message in one queue.
type Stay struct {
	Queue string
	// Waiting counts its copies that are still there: ready, delayed or unsettled.
	Waiting int
	// Entered is 0 if the queue refused it. Received counts the deliveries that reached a consumer.
	Entered, Received int
	// Handled says that it was acknowledged, purged, or received with auto-ack.
	Handled bool
	// Answered says that a consumer has sent an acknowledgement, whether or not that arrived.
	Answered bool
	// Aged says that it left by a TTL or a limit, and PassedOn that it was dead-lettered into another queue.
	Aged, PassedOn bool
	// Cause says why it last left, or was kept out, without being handled.
	Cause Cause

	unsettled int
}

// A Cause is why a message did not reach its end. It reads as the rest of a sentence that begins "it was".
type Cause string

// The causes.
const (
	NeverStored   Cause = "written but never stored"
	Nacked        Cause = "nacked and never sent again"
	NeverReceived Cause = "auto-acked but never received"
	Transient     Cause = "transient at a restart"
	Dropped       Cause = "dropped"
	Expired       Cause = "dropped as it expired"
	Rejected      Cause = "rejected"
)

// Fate returns why the message, or a copy of it in some queue, did not reach its end, or "". The queue is "" if it reached none.
func (m *Message) Fate() (cause Cause, queue string) {
	for _, s := range m.Stays {
		if s.Cause != "" && !s.Handled && s.Waiting == 0 && (!s.Aged || !s.PassedOn) {
			return s.Cause, s.Queue
		}
	}
	return m.Cause, ""
}

// FailedCopy reports whether the message is a consumer's copy that came to nothing, with no word of its original since.
func (m *Message) FailedCopy() bool { return m.same.failed == m }

// IsLike reports whether the two have one key, or one body that is not empty.
func (m *Message) IsLike(other *Message) bool {
	return m.Key == other.Key || len(m.Msg.Body) > 0 && bytes.Equal(m.Msg.Body, other.Msg.Body)
}

// LivesOn reports whether the message, or a later one with its key, still waits in some queue.
func (m *Message) LivesOn() bool {
	waits := func(s Stay) bool { return s.Waiting > 0 }
	later := m.same.all[slices.Index(m.same.all, m):]
	return slices.ContainsFunc(later, func(other *Message) bool { return slices.ContainsFunc(other.Stays, waits) })
}

// HandledAsAnother reports whether a message with m's key was handled in the queue, and is neither m nor what m was copied from.
func (m *Message) HandledAsAnother(queue string) bool {
	return slices.ContainsFunc(m.same.all, func(other *Message) bool {
		for own := m; own != nil; own = own.CopyOf {
			if own == other {
				return false
			}
		}
		s := other.In(queue)
		return s != nil && (s.Handled || s.Answered)
	})
}

// In returns the message's stay in a queue, or nil.
func (m *Message) In(queue string) *Stay {
	for i := range m.Stays {
		if m.Stays[i].Queue == queue {
			return &m.Stays[i]
		}
	}
	return nil
}

func (m *Message) stay(queue string) *Stay {
	if s := m.In(queue); s != nil {
		return s
	}
	m.Stays = append(m.Stays, Stay{Queue: queue})
	return &m.Stays[len(m.Stays)-1]
}

// A Key tells one message from another: by its id or, if it has none, by its correlation id and its body.
// Keys can be compared within one process.
type Key uint64

var seed = maphash.MakeSeed()

// KeyOf returns a message's key.
func KeyOf(m *message.Message) Key {
	if id := m.ID(); id != "" {
		return Key(maphash.String(seed, id))
	}
	key := keyOfBody(m.Body)
	if m.Rest != nil && m.Rest.CorrelationID != "" {
		key += Key(31 * maphash.String(seed, m.Rest.CorrelationID))
	}
	return key
}

func keyOfBody(body []byte) Key { return Key(^maphash.Bytes(seed, body)) }

// Same reports whether two messages have one id and one body.
func Same(a, b *message.Message) bool { return a.ID() == b.ID() && bytes.Equal(a.Body, b.Body) }

// copies reports whether m looks like a consumer's copy of original, and not like a
// publisher's sending the same again: it is the same, with another address or other headers.
func copies(m, original *message.Message) bool { return Same(m, original) && !verbatim(m, original) }

func verbatim(m, original *message.Message) bool {
	return m.Exchange == original.Exchange && m.Key == original.Key && bytes.Equal(m.Body, original.Body) &&
		maps.EqualFunc(m.Properties().Headers, original.Properties().Headers, field.Equivalent)
}
