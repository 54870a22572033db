package engine

import (
	"errors"
	"fmt"
)

// Blocking publishers does not stop dead letters, which multiply where a dead-letter exchange
// leads to several queues. Two things stop them, and only a letter for several queues is ever dropped.
// Only tests change these values.
var (
	// LoopCopies is how many copies one message may make in a loop of queues. Cycle detection
	// does end such a loop, but only after a number of copies that is factorial in the queues.
	LoopCopies = 200_000
	// LeastCeiling keeps a small memory limit, which is set to provoke the alarm, from losing messages.
	LeastCeiling = 256 << 20
)

// ErrRunaway is the error of an operation in which dead letters were stopped.
var ErrRunaway = errors.New("dead letters multiplied")

type runaway struct {
	// looped counts the copies that each message has made in a loop, by its number.
	looped map[uint64]int
	// err is that of the current operation.
	err error
}

// MemoryCeiling returns the size of the messages held at which dead letters stop multiplying.
func (e *Engine) MemoryCeiling() int {
	limit := e.options.MemoryLimit
	return max(limit+min(limit, NoMemoryLimit-limit), LeastCeiling)
}

// checkRunaway returns the fate of a dead letter that must not go to its targets, or 0.
// cycles counts the queues that it has come round to again.
func (e *Engine) checkRunaway(d *death, targets, cycles int) Fate {
	const remembered = 100_000 // nothing says when a message's last copy is gone
	r, number := &e.runaway, d.entry.Msg.Number
	if d.why == Rejected && r.looped != nil { // a consumer has begun a new lap
		delete(r.looped, number)
	}
	if targets < 2 {
		return 0
	}
	if cycles > 0 {
		if len(r.looped) >= remembered {
			clear(r.looped)
		}
		put(&r.looped, number, r.looped[number]+targets-1)
		if r.looped[number] > LoopCopies {
			r.stop("in a loop of queues, into more than %d copies of one message", LoopCopies)
			return Looping
		}
	}
	if e.memory.bytes+e.dying.Len()*smallLetterBytes < e.MemoryCeiling() {
		return 0
	}
	if cycles > 0 { // or it would fill the memory again with each lap
		r.looped[number] = LoopCopies
	}
	r.stop("past the memory limit, until the messages held took %d bytes", e.MemoryCeiling())
	return OutOfMemory
}

func (r *runaway) stop(format string, limit int) {
	if r.err == nil {
		r.err = fmt.Errorf("%w %s, and the rest were dropped: look for dead-letter exchanges that lead to several queues", ErrRunaway, fmt.Sprintf(format, limit))
	}
}

// take ends the operation.
func (r *runaway) take() error {
	err := r.err
	r.err = nil
	return err
}
