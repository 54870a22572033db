package explain

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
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
		if q.HeldCount() == 0 && q.Host().Queue(q.Name) == q { // they have found a route since
			return
		}
		raise(CodeHeldLetter, "bind a queue that the key reaches, and declare the exchange if it is missing; the letters go at the next retry",
			"queue %q has held %s with no route, first %s for %s: under at-least-once a letter waits, not counted as ready, until something binds it",
			q.Name, count(t.Count, "dead letter"), Label(t.Msg), address(t.Msg))
	case engine.PriorityIgnored:
		if ranksElsewhere(q, t.Msg) {
			return
		}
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
		how := fmt.Sprintf("queue %q dead-letters to", q.Name)
		fix := fmt.Sprintf(`send it straight back: give %q x-dead-letter-exchange="" and x-dead-letter-routing-key=%s, and share it with no other queue`, q.Name, queue.Show(t.Failed))
		if !t.Msg.Dead() {
			how = fmt.Sprintf("a consumer of queue %q publishes its delivery again to", q.Name)
			fix = fmt.Sprintf("publish the copy to that queue alone: to the default exchange with the key %q, or to a delay that leads only there", q.Name)
		} else if q.Name == t.Failed {
			fix = "dead-letter it to a retry queue of its own, which expires into it through the default exchange"
		}
		raise(CodeRetrySpread, fix, "%s %s, which feeds %s too: %s that had failed only in %q went there again, first %s",
			how, exchangeLabel(t.Msg.Exchange), others, count(t.Count, "message"), t.Failed, Label(t.Msg))
	}
}

// ranksElsewhere reports whether the message's priority is meant for another queue:
// one that a delay queue leads to, or one that gets it besides a stream.
func ranksElsewhere(q *engine.Queue, m *message.Message) bool {
	x, onward := q.Host().Exchange(m.Exchange), *m
	if onward.Number = 0; !q.Type.Log { // with no number it is a probe
		if q.Config.Get(queue.MessageTTL) == nil && m.Flags&message.HasExpiration == 0 {
			return false
		}
		x = deadLetterExchange(q)
		if key := q.Config.Get(queue.DeadLetterRoutingKey); key != nil {
			onward.Key = key.Text()
		}
	}
	return x != nil && slices.ContainsFunc(x.Reaches(&onward), func(other *engine.Queue) bool {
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
