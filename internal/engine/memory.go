package engine

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

// largeMessage is the footprint from which it pays to know that copies share a message.
const largeMessage = 1 << 10

// A ledger counts the bytes of large messages, each once however often it is added.
type ledger struct {
	bytes    int
	messages map[uint64]share // by their numbers
}

type share struct{ copies, bytes int }

// change adds a copy of m if by is 1, and takes one away if it is -1.
func (l *ledger) change(m *message.Message, by int) {
	s := l.messages[m.Number]
	if s.copies == 0 {
		s.bytes = m.Footprint()
		l.bytes += s.bytes
	}
	if s.copies += by; s.copies == 0 {
		l.bytes -= s.bytes
		delete(l.messages, m.Number)
	} else {
		put(&l.messages, m.Number, s)
	}
}

// memory counts the messages that the broker holds, and only while it has a limit.
type memory struct {
	ledger
	alarm bool
}

var errLowMemory = fmt.Errorf("%w: the messages that the broker holds have reached its memory limit", ErrBlocked)

// hold counts a copy that the broker takes on if by is 1, or lets go of if it is -1.
func (e *Engine) hold(m *message.Message, by int) {
	if e.options.MemoryLimit > 0 {
		e.memory.count(m, by)
	}
}

func (mem *memory) count(m *message.Message, by int) {
	const entry, deaths = 64, 256 // its place in a queue, and a short history
	size := m.Footprint()
	if size >= largeMessage {
		mem.change(m, by)
		size = 0
	}
	if m.Dead() {
		size += deaths
	}
	mem.bytes += by * (entry + size)
}

// HeldBytes returns what counts towards Options.MemoryLimit, or 0 if there is none.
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
		q.v.e.hold(m, -1)
	}
}
