package explain

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// addSymptom words a queue's tally as it stands.
func (w *Warnings) addSymptom(ev *engine.Event) {
	q, t := ev.Detail.Queue, ev.Detail.Tally
	if t.Count == 0 {
		return
	}
	raise := func(code, fix, format string, args ...any) {
		w.add(code, *q.Place, "", fmt.Sprintf(format, args...), fix)
	}
	switch t.Symptom {
	case engine.HeldUnrouted:
		raise(CodeHeldLetter, "bind a queue that the key reaches, and declare the exchange if it is missing; the letters go at the next retry",
			"queue %q has held %s with no route, first %s for %s: under at-least-once a letter waits, not counted as ready, until something binds it",
			q.Name, count(t.Count, "dead letter"), Label(t.Msg), address(t.Msg))
	case engine.PriorityIgnored:
		why, fix := whyAlike(q)
		raise(CodePriorityIgnored, fix, "in queue %q, %s waited behind one of lower priority, first %s with priority %d: %s",
			q.Name, count(t.Count, "message"), Label(t.Msg), t.Msg.Priority, why)
	case engine.PrefetchLate:
		raise(CodePrefetchLate, "set the prefetch before the consumer starts",
			"consumer %q of queue %q got %s beyond the prefetch of %d: a prefetch applies only to consumers that start after it",
			t.Consumer, q.Name, count(t.Count, "message"), t.Prefetch)
	case engine.RequeueUnlimited:
		why, fix := "a "+q.Type.Name+" queue has no delivery limit", "reject it without requeue after some tries, or use a quorum queue with x-delivery-limit"
		if limit := q.Config.Get(queue.DeliveryLimit); limit.Int(-1) >= 0 {
			why, fix = fmt.Sprintf("a nack does not count towards the limit (%s)", limit), "give it back with basic.reject, which counts"
		} else if q.Type.Has(queue.DeliveryLimit) {
			why, fix = "the queue has no delivery limit", "reject it without requeue after some tries, or set a delivery limit"
		}
		raise(CodeRequeueUnlimited, fix, "message %s was requeued to %q %d times, and may keep others waiting: a requeue never dead-letters, and %s",
			Label(t.Msg), q.Name, t.Count, why)
	case engine.RetrySpread:
		others := fmt.Sprintf("%q", t.Others[0])
		if len(t.Others) > 1 {
			others += " and " + count(len(t.Others)-1, "other")
		}
		raise(CodeRetrySpread, fmt.Sprintf(`send it straight back: give %q x-dead-letter-exchange="" and x-dead-letter-routing-key=%s`, q.Name, queue.Show(t.Failed)),
			"queue %q dead-letters to %s, which feeds %s too: %s that had failed only in %q went there again, first %s",
			q.Name, exchangeLabel(t.Msg.Exchange), others, count(t.Count, "message"), t.Failed, Label(t.Msg))
	}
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
