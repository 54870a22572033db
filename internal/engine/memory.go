package engine

import (
	"fmt"
	"math"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

// DefaultMemoryLimit is that of a broker whose options give none. Tests lower it.
var DefaultMemoryLimit = 1 << 30

// NoMemoryLimit is a value of Options.MemoryLimit.
const NoMemoryLimit = math.MaxInt

const (
	// largeMessage is the footprint from which it pays to know that copies share a message.
	largeMessage = 1 << 10
	// entryBytes is a copy's place in a queue, and historyBytes a short x-death.
	entryBytes, historyBytes = 64, 256
	// smallLetterBytes is about what a dead letter with no body takes.
	smallLetterBytes = entryBytes + historyBytes + 96
)

// A byteCount counts the bytes of large messages, each once however often it is added.
type byteCount struct {
	bytes    int
	messages map[uint64]share // by their numbers
}

type share struct{ copies, bytes int }

// change adds a copy of m if by is 1, and takes one away if it is -1.
func (c *byteCount) change(m *message.Message, by int) {
	s := c.messages[m.Number]
	if s.copies == 0 {
		s.bytes = m.Footprint()
		c.bytes += s.bytes
	}
	s.copies += by
	if s.copies == 0 {
		c.bytes -= s.bytes
		delete(c.messages, m.Number)
	} else {
		put(&c.messages, m.Number, s)
	}
}

// memory counts the messages that the broker holds.
type memory struct {
	byteCount
	alarm bool
}

var errLowMemory = fmt.Errorf("%w: the messages that the broker holds have reached its memory limit", ErrBlocked)

// countCopy counts a copy that the broker takes on if by is 1, or lets go of if it is -1.
func (e *Engine) countCopy(m *message.Message, by int) {
	size := m.Footprint()
	if size >= largeMessage {
		e.memory.change(m, by)
		size = 0
	}
	if m.Dead() {
		size += historyBytes
	}
	e.memory.bytes += by * (entryBytes + size)
}

// HeldBytes returns what counts towards Options.MemoryLimit.
func (e *Engine) HeldBytes() int { return e.memory.bytes }

// watchMemory raises the alarm at the limit. It clears it a tenth below, or a
// publisher that outruns its consumer would be stopped and started at every message.
func (e *Engine) watchMemory() {
	limit := e.options.MemoryLimit
	if e.memory.alarm {
		limit -= limit / 10
	}
	if alarm := e.memory.bytes >= limit; alarm != e.memory.alarm {
		e.memory.alarm = alarm
		e.record(&Event{Kind: Fault, Place: &Place{}, Why: MemoryLimit, Detail: &Detail{Op: op.BlockPublishers{On: alarm}}})
		e.releasePublishers()
	}
}

// consumed follows a delivery's acknowledgement. A stream keeps the message, and a direct reply had no queue.
func (q *Queue) consumed(m *message.Message) {
	if q.Type != nil && !q.Type.Log {
		q.v.e.countCopy(m, -1)
	}
}
