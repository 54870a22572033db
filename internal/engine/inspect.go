package engine

import (
	"iter"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// ChannelStats are a channel's settings, and what it holds.
type ChannelStats struct {
	Prefetch, GlobalPrefetch              int
	Unacked                               int
	UncommittedPublishes, UncommittedAcks int
}

// Stats returns the channel's as they stand.
func (ch *Channel) Stats() ChannelStats {
	s := ChannelStats{Prefetch: ch.prefetch, GlobalPrefetch: ch.forQueues.Limit, Unacked: ch.unacked.len}
	if ch.tx != nil {
		s.UncommittedPublishes = len(ch.tx.publishes)
		for _, a := range ch.tx.settlements {
			s.UncommittedAcks += len(a.batch)
		}
	}
	return s
}

// LastTag returns the highest delivery tag that the channel has given out.
func (ch *Channel) LastTag() uint64 { return ch.lastTag }

// An Unsettled is a delivery that a client has yet to answer.
type Unsettled struct {
	Tag   uint64
	Queue *Queue
	Msg   *message.Message
	// TimedOut says that the queue has taken the message back.
	TimedOut bool
}

// Unsettled lists the channel's, oldest first.
func (ch *Channel) Unsettled() iter.Seq[Unsettled] {
	return func(yield func(Unsettled) bool) {
		for p := range ch.unacked.all() {
			if !yield(Unsettled{p.Tag, p.queue, p.Msg, p.timedOut}) {
				return
			}
		}
	}
}

// Consumers returns the channel's subscribed consumers, oldest first.
func (ch *Channel) Consumers() (list []*Consumer) {
	for _, c := range oldestFirst(ch.consumers) {
		if !c.Cancelled {
			list = append(list, c)
		}
	}
	return list
}

// SingleActive reports whether the queue serves one consumer at a time, and returns that one, or nil.
func (q *Queue) SingleActive() (active *queue.Consumer, single bool) {
	if m, can := q.machine.(interface {
		SingleActive() (*queue.Consumer, bool)
	}); can {
		return m.SingleActive()
	}
	return nil, false
}

// Locked returns the error that any connection but its owner gets for using an exclusive queue, or nil for another queue.
func (q *Queue) Locked() error {
	if q.Owner == nil {
		return nil
	}
	return q.errLocked()
}
