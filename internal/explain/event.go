package engine

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/engine/route"
)

// String says what happened and why, in printable text. It leaves out the time
// and which message it was, so that a story does not repeat them.
func (ev Event) String() string {
	text := field.Printable(ev.explain())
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

func (ev Event) explain() string {
	q, cause := strconv.Quote(ev.Place.Name), ""
	if ev.Cause != nil {
		cause = " (" + ev.Cause.String() + ")"
	}
	switch ev.Kind {
	case Published:
		return "published to " + address(ev.Msg) + ev.routing()
	case Enqueued:
		if ev.Deadline == clock.Never {
			return "entered " + q
		}
		return fmt.Sprintf("entered %s, to expire at %v%s", q, ev.Deadline, orOwnTTL(cause))
	case Refused:
		if ev.Text == draining {
			return "refused by " + q + ", which has been full" + cause + " and is not yet down to 80% of that" + ev.refusal()
		}
		return "refused by " + q + ", which is full" + cause + ev.refusal()
	case Delivered:
		return ev.delivery(q)
	case Acked:
		return "acknowledged in " + q
	case Requeued:
		return "returned unacknowledged to " + q
	case Died:
		return ev.death(q, cause) + "; " + ev.deadLettering()
	case Retried:
		return "retried from " + q + ": " + ev.deadLettering()
	case CycleDropped:
		return "not let back into " + q + ", as that would close a dead-letter cycle with no rejection in it"
	case Purged:
		return "purged from " + q
	case Trimmed:
		return "removed from " + q + " with its segment" + cause
	case Discarded:
		return "discarded from " + q + " because " + ev.Text + cause
	case QueueDeclared:
		kind, args, _ := strings.Cut(ev.Text, ":")
		return kind + " queue " + q + " declared" + args
	case QueueDeleted:
		if ev.Text == "" {
			return "queue " + q + " deleted"
		}
		return "queue " + q + " deleted: " + ev.Text + cause
	case ConsumerStarted:
		return fmt.Sprintf("consumer %q subscribed to %s", ev.Text, q)
	}
	return ev.Text + cause
}

func address(m *message.Message) string {
	return fmt.Sprintf("%s with key %q", exchangeLabel(m.Exchange), m.Key)
}

func orOwnTTL(cause string) string {
	if cause == "" {
		return " (its own expiration)"
	}
	return cause
}

// draining is the Text of a refusal by a queue that is within its limits again.
const draining = "draining"

// explainDeadEnd returns the DeadEnd of a routing that has just reached no queue.
func (r *router) explainDeadEnd() *string {
	x := r.deadEnd
	if x == nil {
		loop := ", which only leads round a loop of exchanges"
		return &loop
	}
	text, onward := unbound, x != r.targets[0].exchange
	switch byHeaders := x.Kind() == route.Headers && len(x.bindings) > 0; {
	case onward && byHeaders:
		text = fmt.Sprintf(", and on to %q, where no binding matches its headers", x.Name)
	case onward:
		text = fmt.Sprintf(", and on to %s, where nothing binds it", exchangeLabel(x.Name))
	case byHeaders:
		text = ", where no binding matches its headers"
	}
	if name, set := x.Alternate(); set {
		text += fmt.Sprintf(", and the alternate exchange %q does not exist", name)
	}
	if text == unbound {
		return nil
	}
	return &text
}

const unbound = ", which nothing binds"

func (ev Event) routing() string {
	unroutable := unbound
	if ev.DeadEnd != nil {
		unroutable = *ev.DeadEnd
	} else if ev.Msg.Exchange == "" {
		unroutable = ", which names no queue"
	}
	switch ev.Fate {
	case Unroutable:
		return unroutable
	case Returned:
		return unroutable + ": returned to the publisher"
	case MissingExchange:
		return ", but that exchange does not exist"
	case Faulted:
		return ", and nacked by an injected fault"
	case Invalid:
		return ", and refused with " + ev.Text
	case Uncommitted:
		return ", in a transaction that was not committed"
	case Stopped:
		return ", but dropped because dead letters were multiplying without end"
	}
	return ""
}

func (ev Event) refusal() string {
	switch {
	case ev.Fate == Nacked && ev.Msg.Dead():
		return "; it stays in its queue for a retry"
	case ev.Fate == Nacked:
		return ": nacked"
	case ev.Msg.Dead():
		return "; a refused dead letter is not sent again"
	}
	return "; the publisher is not told"
}

func (ev Event) delivery(q string) string {
	text := "fetched from " + q
	if ev.Text != "" {
		text = fmt.Sprintf("delivered from %s to %q", q, ev.Text)
	}
	if ev.Redelivered {
		text += " again"
	}
	if ev.AutoAck {
		text += ", with automatic acknowledgement"
	}
	return text
}

func (ev Event) death(q, cause string) string {
	switch dlx.Reason(ev.Text) {
	case dlx.Expired:
		text := "expired in " + q + orOwnTTL(cause)
		if late := ev.At - ev.Deadline; late > 0 {
			text += fmt.Sprintf(", %v late, as a message does not expire while it is behind another or unacknowledged", late)
		}
		return text
	case dlx.MaxLen:
		if ev.KeptOut {
			return "kept out of " + q + " under reject-publish-dlx"
		}
		return "dropped from " + q + " to keep its limit" + cause
	case dlx.DeliveryLimit:
		return "returned to " + q + " too often" + cause
	}
	return "rejected from " + q + " without requeue"
}

func (ev Event) deadLettering() string {
	switch ev.Fate {
	case NoExchange:
		return "the queue has no dead-letter exchange"
	case Held:
		return "held in the queue until a dead-letter target takes it"
	}
	return "dead-lettered to " + address(ev.Msg) + ev.routing()
}

// describeTable writes " (a=1, b=2)", or nothing for an empty table.
func describeTable(t field.Table, except ...string) string {
	var parts []string
	for _, key := range field.Keys(t) {
		if len(except) == 0 || key != except[0] {
			parts = append(parts, key+"="+queue.Show(t[key]))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// describeArguments writes the Text of QueueDeclared: the type, a colon and the other arguments.
func describeArguments(t *queue.Type, args field.Table) string {
	if len(args) == 1 {
		return t.Name
	}
	return t.Name + ":" + describeTable(args, typeArgument)
}

func describePolicy(p *policy.Policy) string {
	return fmt.Sprintf("%s set for %s matching %q%s", p, p.ApplyTo, p.Pattern, describeTable(p.Definition))
}
