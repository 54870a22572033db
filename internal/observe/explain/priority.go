package explain

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A priorityRun is what has lately entered a queue. The zero value is not stored.
type priorityRun struct {
	priority uint8
	// urgent counts the latest entries that wait behind one of lower priority.
	urgent int
}

// followPriority counts a message that waits behind one of lower priority, as the queue ranks them alike.
func (w *Warnings) followPriority(q *engine.Queue, m *message.Message) {
	last, run := w.priorities[q.Place], priorityRun{priority: m.Priority}
	urgent := 1
	if m.Priority == last.priority {
		urgent += last.urgent
	}
	overtakes := m.Priority > last.priority || urgent > 1
	if overtakes && !m.Dead() && ranksAlike(q, m.Priority, last.priority) && q.Stats().Ready > urgent {
		run.urgent = urgent
		t := w.tallies.of(CodePriorityIgnored, q)
		if t.count == 0 {
			t.words = func(n int) (cause, fix string) { return priorityWords(q, m, n) }
		}
		t.count++
	}
	if m.Priority > last.priority && q.Stats().Ready == 0 && q.Rank(m.Priority) > q.Rank(last.priority) {
		w.overtaker = m
	}
	switch run {
	case last:
	case priorityRun{}:
		delete(w.priorities, q.Place)
	default:
		put(&w.priorities, q.Place, run)
	}
}

// checkEager is for the delivery of the overtaker. One message in hand is as it should be, and more could have waited for it.
func (w *Warnings) checkEager(ev *engine.Event, ch *engine.Channel, q *engine.Queue) {
	w.overtaker = nil
	c := ch.Consumer(ev.Consumer)
	if c == nil || ev.Redelivered || !w.isNew(CodePriorityIgnored, *q.Place, "prefetch") {
		return
	}
	why := "has no prefetch"
	if c.AutoAck {
		why = "has auto-ack, to which no prefetch applies"
	}
	if c.AutoAck && q.Counts[engine.CountDeliverNoAck] > 2 || c.Prefetch == 0 && ch.Stats().GlobalPrefetch == 0 && c.Held > 1 {
		w.add(CodePriorityIgnored, *q.Place, "prefetch",
			fmt.Sprintf("in queue %q, message %s with priority %d overtook nothing: consumer %q %s, so no message waits in the queue", q.Name, Label(ev.Msg), ev.Msg.Priority, c.Tag, why),
			"set a small prefetch before the consumer starts, and acknowledge by hand")
	}
}

// checkDeadline finds a message that has gone to the head of a classic queue, whose timer is set for a later one.
func (w *Warnings) checkDeadline(ev *engine.Event, q *engine.Queue) {
	if s := q.Stats(); ev.Deadline < s.Deadline && s.Ready > 1 && ev.Why != engine.Behind && !q.Type.Replicated && q.Outranks(ev.Msg.Priority) &&
		w.isNew(CodeBlockedTTL, *q.Place, "priority") {
		w.add(CodeBlockedTTL, *q.Place, "priority",
			fmt.Sprintf("message %s in %q does not expire at %v, though its priority puts it first: that does not bring the queue's next expiry forward", Label(ev.Msg), q.Name, ev.Deadline),
			"use one queue for each delay, with x-message-ttl")
	}
}

// checkDropped finds a full queue that drops a message and keeps one of lower priority.
func (w *Warnings) checkDropped(ev *engine.Event, q *engine.Queue) {
	if m := ev.Msg; m.Priority > 0 && q.Outranks(m.Priority) && w.isNew(CodeUrgentDropped, *q.Place, "") {
		w.add(CodeUrgentDropped, *q.Place, "",
			fmt.Sprintf("at %v, full queue %q (%s) dropped message %s with priority %d, and kept less urgent ones: drop-head takes what would be delivered next",
				ev.At, q.Name, ev.Cause, Label(m), m.Priority),
			"use x-overflow=reject-publish and handle the nacks, or give each priority a queue of its own")
	}
}

// ranksAlike leaves out a queue with strict priorities, whose levels are more than anyone needs.
func ranksAlike(q *engine.Queue, a, b uint8) bool {
	strict := q.Type.Replicated && !q.Type.Log && q.Host().Rules().Priorities == queue.StrictPriorities
	return !strict && q.Rank(a) == q.Rank(b)
}

func priorityWords(q *engine.Queue, first *message.Message, n int) (cause, fix string) {
	if ranksElsewhere(q, first) {
		return "", ""
	}
	why, fix := whyAlike(q)
	return fmt.Sprintf("in queue %q, %s waited behind one of lower priority, first %s with priority %d: %s",
		q.Name, count(n, "message"), Label(first), first.Priority, why), fix
}

// ranksElsewhere reports whether the message's priority is meant for another queue:
// one that a delay queue leads to, or one that gets it besides a stream.
func ranksElsewhere(q *engine.Queue, m *message.Message) bool {
	x := q.Host().Exchange(m.Exchange)
	if !q.Type.Log {
		if !delays(q, m) {
			return false
		}
		x, m = deadLetterExchange(q), asLetter(q, m)
	}
	return x != nil && slices.ContainsFunc(x.Reaches(m), func(other *engine.Queue) bool {
		return other.Config.Get(queue.MaxPriority) != nil || q.Type.Log && other.Type.Replicated && !other.Type.Log
	})
}

// whyAlike says why a queue ranks two priorities alike.
func whyAlike(q *engine.Queue) (why, fix string) {
	switch most := q.Config.Get(queue.MaxPriority); {
	case most != nil:
		return fmt.Sprintf("all priorities from its maximum up rank alike (%s)", most), "keep priorities within the maximum; a higher one takes a new queue"
	case q.Type.Has(queue.MaxPriority):
		return "it has no x-max-priority, so it ignores priorities", "declare a new queue with x-max-priority, which neither a policy nor a redeclare can add"
	case q.Type.Log || q.Host().Rules().Priorities == queue.NoPriorities:
		return "a " + q.Type.Name + " queue ignores priorities", "use a classic queue with x-max-priority, or a queue for each priority"
	}
	return "a " + q.Type.Name + " queue has only two levels, 0 to 4 and 5 up", "give urgent messages 5 or more, and the rest 4 or less"
}
