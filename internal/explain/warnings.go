package engine

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A Warning is something legal that is probably a mistake.
type Warning struct {
	Code         string
	VHost, Queue string
	Cause, Fix   string
}

// The codes of the warnings. They never change.
const (
	WarnUnknownArgument    = "unknown-argument"
	WarnNoEffect           = "no-effect"
	WarnQuorumRejectDLX    = "quorum-reject-publish-dlx"
	WarnUnseenRefusal      = "unseen-refusal"
	WarnPolicyConflict     = "policy-conflict"
	WarnPolicySkipped      = "policy-skipped"
	WarnPolicyHidden       = "policy-hidden"
	WarnPolicyTie          = "policy-tie"
	WarnMissingDLX         = "dead-letter-exchange-missing"
	WarnUnroutableLetter   = "dead-letter-unroutable"
	WarnRefusedLetter      = "dead-letter-refused"
	WarnCycle              = "dead-letter-cycle"
	WarnRunaway            = "dead-letter-runaway"
	WarnDefaultLimit       = "default-delivery-limit"
	WarnExpiredWithContent = "queue-expired-with-messages"
	WarnBlockedTTL         = "ttl-behind-longer"
	WarnNotSimulated       = "not-simulated"
	WarnDanglingBinding    = "binding-dangling"
)

// MaxWarnings bounds the warnings that are kept as they are raised.
const MaxWarnings = 100_000

// warnings keeps the first of each code for each place and subject.
type warnings struct {
	list []Warning
	seen map[warningKey]bool
}

type warningKey struct {
	code    string
	place   Place
	subject string
}

func (w *warnings) wants(code string, place Place, subject string) bool {
	return !w.seen[warningKey{code, place, subject}] && len(w.list) < MaxWarnings
}

func (w *warnings) add(code string, place Place, subject, cause, fix string) {
	if !w.wants(code, place, subject) {
		return
	}
	if w.seen == nil {
		w.seen = map[warningKey]bool{}
	}
	w.seen[warningKey{code, place, subject}] = true
	w.list = append(w.list, Warning{code, place.VHost, place.Name, field.Printable(cause), field.Printable(fix)})
}

// Warn raises a warning from outside the engine. One with the same cause is kept once.
func (e *Engine) Warn(w Warning) {
	e.warnings.add(w.Code, Place{w.VHost, w.Queue}, w.Cause, w.Cause, w.Fix)
}

// Warnings returns those that have been raised, and then those of the topology as it stands.
func (e *Engine) Warnings() []Warning {
	var standing warnings
	for _, v := range e.VHosts() {
		v.lint(&standing)
	}
	return append(slices.Clone(e.warnings.list), slices.DeleteFunc(standing.list, func(w Warning) bool {
		return e.warnings.seen[warningKey{w.Code, Place{w.VHost, w.Queue}, ""}] // traffic has shown it already
	})...)
}

// checkEvent raises the warning that an event calls for, if any.
func (e *Engine) checkEvent(ev Event) {
	raise := func(code, fix string) {
		if e.warnings.wants(code, *ev.Place, "") {
			e.warnings.add(code, *ev.Place, "", fmt.Sprintf("at %v, message %s: %s", ev.At, Label(ev.Msg), ev.explain()), fix)
		}
	}
	switch {
	case ev.Kind == CycleDropped:
		raise(WarnCycle, fixCycle)
	case ev.Fate == Silent && ev.Msg.Dead():
		raise(WarnRefusedLetter, "raise the target's limit, or dead-letter from a quorum queue with x-dead-letter-strategy=at-least-once")
	case ev.Fate == Silent:
		raise(WarnUnseenRefusal, "publish with confirms, outside a transaction, and handle each nack")
	case ev.Kind == Died && ev.Fate == MissingExchange:
		raise(WarnMissingDLX, fixMissingDLX)
	case ev.Kind == Died && ev.Fate == Unroutable:
		raise(WarnUnroutableLetter, fixUnroutableLetter)
	case ev.Fate == Stopped:
		raise(WarnRunaway, "do not let dead-letter exchanges fan out into queues that dead-letter again")
	}
	if ev.Kind == Died && dlx.Reason(ev.Text) == dlx.DeliveryLimit && ev.Cause.Source == queue.FromDefault {
		raise(WarnDefaultLimit, "set x-delivery-limit on purpose (-1 is no limit), and give the queue a dead-letter exchange")
	}
}

const (
	fixCycle            = "have a consumer reject or republish the message on each lap, as expiry and overflow alone cannot loop"
	fixMissingDLX       = "declare the exchange, or correct x-dead-letter-exchange"
	fixUnroutableLetter = "bind a queue that the dead letter matches; it keeps its own key unless x-dead-letter-routing-key is set"
)

func (e *Engine) warnBlockedTTL(q *Queue) {
	if e.warnings.wants(WarnBlockedTTL, *q.Place, "") {
		e.warnings.add(WarnBlockedTTL, *q.Place, "",
			fmt.Sprintf("a message in %q waits behind one that lives longer, and cannot expire until it reaches the head", q.Name),
			"use one queue for each delay, with x-message-ttl")
	}
}

// checkExpiring looks at a queue that x-expires is about to delete.
func (e *Engine) checkExpiring(q *Queue) {
	if n := q.Stats().Ready + q.HeldCount(); n > 0 {
		e.warnings.add(WarnExpiredWithContent, *q.Place, "",
			fmt.Sprintf("queue %q expired (%s) with %s in it: nothing is dead-lettered then, and publishing does not count as use",
				q.Name, q.expires, count(n, "message")),
			"make x-expires longer than any message stays, or keep a consumer on the queue")
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
