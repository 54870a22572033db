package explain

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A tally counts the cases of one warning in one queue. It is put into words only
// when the warnings are asked for, since the count goes on, and may go back to 0.
type tally struct {
	tallyKey
	count int
	// words describes the first case. It returns no cause if there is nothing to warn of any more.
	words func(count int) (cause, fix string)
	// first is the message of that case, for CodeRequeueUnlimited.
	first *message.Message
	// source is the exchange of that case, for CodeBindingLost.
	source string
	// held has the numbers of the letters that have been counted and are still held, for CodeHeldLetter.
	held map[uint64]bool
}

type tallyKey struct {
	code  string
	queue *engine.Queue
}

type tallies struct {
	list  []*tally
	byKey map[tallyKey]*tally
}

// find returns nil if the queue has had no case.
func (ts *tallies) find(code string, q *engine.Queue) *tally { return ts.byKey[tallyKey{code, q}] }

// of returns the queue's tally. If its count is 0, the caller sets its words.
func (ts *tallies) of(code string, q *engine.Queue) *tally {
	if t := ts.find(code, q); t != nil {
		return t
	}
	t := &tally{tallyKey: tallyKey{code, q}}
	if len(ts.list) < MaxWarnings {
		ts.list = append(ts.list, t)
		put(&ts.byKey, t.tallyKey, t)
	}
	return t
}

func (ts *tallies) forget(vhost string) {
	ts.list = slices.DeleteFunc(ts.list, func(t *tally) bool {
		if t.queue.VHost == vhost {
			delete(ts.byKey, t.tallyKey)
		}
		return t.queue.VHost == vhost
	})
}
