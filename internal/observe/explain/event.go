// Package explain has the words for the engine's events, and the warnings that
// they and the topology call for. It changes nothing.
package explain

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// Event says what happened and why, in printable text. It leaves out the time
// and which message it was, so that a story does not repeat them.
func Event(ev *engine.Event) string {
	text := field.Prose(explain(ev))
	if ev.Lost {
		text += ": lost"
	}
	return text
}

// Label names a message briefly, by its id or else the start of its body.
func Label(m *message.Message) string {
	const longest = 40
	if id := m.ID(); id != "" {
		return strconv.Quote(id)
	}
	if len(m.Body) > longest {
		return strconv.Quote(strings.ToValidUTF8(string(m.Body[:longest]), "")) + "…"
	}
	return strconv.Quote(string(m.Body))
}

// ownTTL is the cause of an expiry that no setting gave.
const ownTTL = " (its own expiration)"

func explain(ev *engine.Event) string {
	q, cause := strconv.Quote(ev.Place.Name), ""
	if ev.Cause != nil {
		cause = " (" + ev.Cause.String() + ")"
	}
	switch ev.Kind {
	case engine.Published:
		return "published to " + address(ev.Msg) + describePick(ev) + routing(ev)
	case engine.Postponed:
		return fmt.Sprintf("held by exchange %q for %v (x-delay), until %v", ev.Detail.Via.Name, ev.Deadline-ev.At, ev.Deadline)
	case engine.Released:
		return release(ev)
	case engine.Enqueued:
		if ev.Why == engine.Restored {
			return "back in " + q + ", as the broker was killed before it had stored the acknowledgement"
		}
		if ev.Deadline == clock.Never {
			return "entered " + q
		}
		return fmt.Sprintf("entered %s, to expire at %v%s", q, ev.Deadline, cmp.Or(cause, ownTTL))
	case engine.Refused:
		if ev.Why == engine.StillBlocked {
			return "refused by " + q + ", which was once full" + cause + " and has kept this publisher blocked since its policy changed" + refusal(ev)
		}
		if ev.Why == engine.Unavailable {
			return "refused by " + q + " through an injected fault" + refusal(ev)
		}
		if ev.Why == engine.Draining {
			return "refused by " + q + ", which has been full" + cause + " and is not yet down to 80% of that" + refusal(ev)
		}
		return "refused by " + q + ", which is full" + cause + refusal(ev)
	case engine.Delivered:
		return delivery(ev, q)
	case engine.Acked:
		if ev.Why == engine.NotRequeued {
			return "given back to " + q + ", which a stream takes for an acknowledgement: it does not come again"
		}
		return "acknowledged in " + q
	case engine.Requeued:
		if ev.Why == engine.Delayed {
			return fmt.Sprintf("returned unacknowledged to %s, to wait %v for its retry%s", q, ev.Deadline-ev.At, cause)
		}
		return "returned unacknowledged to " + q
	case engine.Overdue:
		return "taken back by " + q + ", as it was not acknowledged in time" + cause
	case engine.Due:
		return "ready again in " + q + " after its delay"
	case engine.Died:
		return death(ev, q, cause) + "; " + deadLettering(ev)
	case engine.Retried:
		return "retried from " + q + ": " + deadLettering(ev)
	case engine.CycleDropped:
		return "not let back into " + q + ", as that would close a dead-letter cycle with no rejection in it"
	case engine.Purged:
		return "purged from " + q
	case engine.Trimmed:
		return "removed from " + q + " with its segment" + cause
	case engine.Discarded:
		if ev.Why == engine.Unstorable {
			return fmt.Sprintf("not stored in %s, as a stream has no form for the decimal in its header %q", q, ev.Detail.Header)
		}
		return "discarded from " + q + " because " + cmp.Or(discards[ev.Why], "the queue was deleted, as "+endings[ev.Why]) + cause
	}
	return change(ev, q) + cause
}

func address(m *message.Message) string {
	return fmt.Sprintf("%s with key %q", exchangeLabel(m.Exchange), m.Key)
}

func deadEnd(end engine.DeadEnd) string {
	text := ", which nothing binds"
	switch {
	case end.Loop:
		text = ", which only leads round a loop of exchanges"
	case end.Onward && end.ByHeaders:
		text = fmt.Sprintf(", and on to %q, where no binding matches its headers", end.Exchange)
	case end.Onward:
		text = fmt.Sprintf(", and on to %s, where nothing binds it", exchangeLabel(end.Exchange))
	case end.ByHeaders:
		text = ", where no binding matches its headers"
	}
	if end.HasAlternate && end.Alternate == "" {
		text += ", and the default exchange does not act as an alternate"
	} else if end.HasAlternate {
		text += fmt.Sprintf(", and the alternate exchange %q does not exist", end.Alternate)
	}
	return text
}

// discards are the causes of Discarded, apart from a queue's ending unasked.
var discards = map[engine.Why]string{
	0:                      "the queue was deleted",
	engine.NotPersistent:   "the broker restarted, and it was not persistent",
	engine.NackHidden:      "a quorum queue's refusal in the same commit hid the nack",
	engine.NoReplyConsumer: "the reply's consumer is gone or is not reading",
	engine.StrategyEnded:   "a policy ended at-least-once dead-lettering",
}

func routing(ev *engine.Event) string {
	if ev.Fate == engine.Routed {
		return diversion(ev)
	}
	unroutable := deadEnd(engine.DeadEnd{})
	if ev.Detail != nil && ev.Detail.Held {
		unroutable = ", which has no route until its delay is over"
	} else if ev.Detail != nil {
		unroutable = deadEnd(ev.Detail.DeadEnd) + cmp.Or(noteInBrackets(ev.Detail), missNote(ev.Detail.Miss, ev.Msg))
	} else if ev.Msg.Exchange == "" {
		unroutable = ", which names no queue"
	}
	switch ev.Fate {
	case engine.Unroutable:
		return unroutable
	case engine.Returned:
		return unroutable + ": returned to the publisher"
	case engine.MissingExchange:
		return ", but that exchange does not exist"
	case engine.Faulted:
		return ", and nacked by an injected fault"
	case engine.Invalid:
		return ", and refused with " + ev.Detail.Err.Error() + noteInBrackets(ev.Detail)
	case engine.Uncommitted:
		return ", in a transaction that was not committed"
	case engine.Looping:
		return ", but dropped because dead letters were multiplying in a loop of queues"
	case engine.OutOfMemory:
		return ", but dropped because dead letters were multiplying past the memory limit"
	}
	return ""
}

func refusal(ev *engine.Event) string {
	switch {
	case ev.Fate == engine.Nacked && ev.Msg.Dead():
		return "; it stays in its queue for a retry"
	case ev.Fate == engine.Nacked:
		return ": nacked"
	case ev.Msg.Dead():
		return "; a refused dead letter is not sent again"
	}
	return "; the publisher is not told"
}

func delivery(ev *engine.Event, q string) string {
	text := "fetched from " + q
	if ev.Consumer != "" {
		text = fmt.Sprintf("delivered from %s to %q", q, ev.Consumer)
	}
	if ev.Redelivered {
		text += " again"
	}
	if ev.AutoAck {
		text += ", with automatic acknowledgement"
	}
	return text
}

func death(ev *engine.Event, q, cause string) string {
	switch ev.Why {
	case engine.Expired:
		text := "expired in " + q + cmp.Or(cause, ownTTL)
		if late := ev.At - ev.Deadline; late > 0 && ev.Overtook {
			text += fmt.Sprintf(", %v late, as a message that overtakes others by priority does not bring the queue's next expiry forward", late)
		} else if late > 0 {
			text += fmt.Sprintf(", %v late, as a message does not expire while it is behind another or unacknowledged", late)
		}
		return text
	case engine.KeptOut:
		return "kept out of " + q + " under reject-publish-dlx"
	case engine.Overflowed:
		return "dropped from " + q + " to keep its limit" + cause
	case engine.ReturnedTooOften:
		return "returned to " + q + " too often" + cause
	}
	return "rejected from " + q + " without requeue"
}

func deadLettering(ev *engine.Event) string {
	switch ev.Fate {
	case engine.NoExchange:
		return "the queue has no dead-letter exchange"
	case engine.Held:
		text := "held in the queue until a dead-letter target takes it"
		if ev.Detail != nil {
			stuck := *ev
			stuck.Fate = ev.Detail.Stuck
			text = "meant for " + address(ev.Msg) + routing(&stuck) + ", so it is " + text
		}
		return text
	}
	return "dead-lettered to " + address(ev.Msg) + routing(ev)
}
