package engine

import (
	"cmp"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A Deadline is something that the clock will bring about with no client's doing.
type Deadline struct {
	At    Time
	Kind  DeadlineKind
	Place *Place
}

// A DeadlineKind says what is due.
type DeadlineKind uint8

// The kinds of deadline. A consumer timeout is not among them: it is due only to a client that fails.
const (
	MessagesDue DeadlineKind = iota
	RetryDue
	// DelayDue has an exchange as its place.
	DelayDue
	// RetentionDue and ExpiryDue come about because nothing else happens.
	RetentionDue
	ExpiryDue
)

// NextDeadline returns the earliest deadline that may change something, or one at clock.Never.
func (e *Engine) NextDeadline() Deadline { return e.NextDeadlineIn(func(string) bool { return true }) }

// Delays counts the times that a message has begun to wait for a deadline.
func (e *Engine) Delays() uint64 { return e.delays }

// beginsDelay reports whether the event is of a message that now waits for a deadline.
func (ev *Event) beginsDelay() bool {
	return ev.Kind == Enqueued && ev.Deadline != clock.Never || ev.Kind == Postponed || ev.Why == Delayed
}

// NextDeadlineIn is NextDeadline for some of the virtual hosts.
func (e *Engine) NextDeadlineIn(in func(vhost string) bool) Deadline {
	return e.nextDeadline(in, func(*Queue, DeadlineKind) bool { return true })
}

// NextRetry is NextDeadline for those at which a message comes out of a delay. An expiry counts unless the queue is read, or has no dead-letter exchange.
func (e *Engine) NextRetry(isRead func(*Queue) bool) Deadline {
	return e.nextDeadline(func(string) bool { return true }, func(q *Queue, kind DeadlineKind) bool {
		return kind == MessagesDue && (q.Stats().Delayed > 0 || q.Stats().Ready > 0 && q.DeadLetters() && !isRead(q))
	})
}

// DeadLetters reports whether the queue has a dead-letter exchange.
func (q *Queue) DeadLetters() bool { return q.Config.Get(queue.DeadLetterExchange) != nil }

func (e *Engine) nextDeadline(in func(vhost string) bool, counts func(*Queue, DeadlineKind) bool) Deadline {
	next, serial := Deadline{At: clock.Never}, uint64(0)
	for _, v := range e.vhosts {
		if !in(v.Name) {
			continue
		}
		for _, q := range v.queues {
			offer := func(at Time, kind DeadlineKind) {
				if at <= Horizon && counts(q, kind) && cmp.Or(cmp.Compare(at, next.At), cmp.Compare(kind, next.Kind), cmp.Compare(q.serial, serial)) < 0 {
					next, serial = Deadline{at, kind, q.Place}, q.serial
				}
			}
			if q.Type.Log {
				offer(q.wake.When(), RetentionDue)
			} else if q.Type.Replicated || q.Stats().Ready > 0 { // a classic queue keeps its timer when it empties
				offer(q.wake.When(), MessagesDue)
			}
			if q.forwarder != nil {
				offer(q.forwarder.timer.When(), RetryDue)
			}
			offer(q.expiry.When(), ExpiryDue)
		}
	}
	for _, r := range e.waiting {
		first := r.messages[0]
		if in(r.place.VHost) && first.Due <= Horizon && cmp.Or(cmp.Compare(first.Due, next.At), cmp.Compare(DelayDue, next.Kind), cmp.Compare(first.serial, serial)) < 0 {
			next, serial = Deadline{first.Due, DelayDue, &r.place}, first.serial
		}
	}
	return next
}

// Unsettled returns the oldest of the queues that have unsettled deliveries, or nil.
func (e *Engine) Unsettled() (oldest *Queue) {
	for _, c := range e.conns {
		for ch := range c.channels {
			for q := range ch.queues {
				if q.unacked > 0 && (oldest == nil || q.serial < oldest.serial) {
					oldest = q
				}
			}
		}
	}
	return oldest
}
