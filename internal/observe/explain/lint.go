package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

// ignoredArguments are those that RabbitMQ accepts and no longer acts on.
var ignoredArguments = map[string]string{
	"x-" + queue.MaxInMemoryLength: "RabbitMQ has ignored it since 3.10",
	"x-" + queue.MaxInMemoryBytes:  "RabbitMQ has ignored it since 3.10",
	"x-" + queue.QueueMode:         "RabbitMQ has ignored it since 3.12",
}

// checkArguments raises the warnings that a queue's arguments call for by themselves.
func (w *Warnings) checkArguments(q *engine.Queue, types queue.Types) {
	if len(q.Args) == 1 {
		return
	}
	for _, name := range field.Keys(q.Args) {
		_, isInt := field.Int(q.Args[name])
		switch {
		case ignoredArguments[name] != "":
			w.noEffect(q, name, ignoredArguments[name], removal(q, name))
		case !isInt && (name == "x-"+queue.DeliveryLimit || name == "x-"+queue.ConsumerTimeout):
			w.noEffect(q, name, "it is not an integer, which a declare does not check", "give it as a whole number")
		case strings.HasPrefix(name, "x-") && q.Type.Takes(name[len("x-"):]), slices.Contains(argumentsOf(q.Type), name):
		case !slices.Contains(tablesOf(types).queue.names, name):
			w.checkName(queueOwner(*q.Place, argumentsOf(q.Type)), name, types)
		default:
			w.noEffect(q, name, "a "+q.Type.Name+" queue does not read it", "remove it, or change x-queue-type")
		}
	}
}

// removal is the advice for an argument that does nothing, and that a redeclare may compare all the same.
func removal(q *engine.Queue, name string) string {
	if slices.Contains(q.Type.Arguments, strings.TrimPrefix(name, "x-")) {
		return "leave it out of new queues; this one must be declared with " + name + " until it is replaced, or the declare fails with 406"
	}
	return "remove it"
}

func (w *Warnings) noEffect(q *engine.Queue, what, why, fix string) {
	w.add(CodeNoEffect, *q.Place, what, fmt.Sprintf("queue %q has %s, to no effect: %s", q.Name, what, why), fix)
}

// checkSettings raises the warnings that a queue's effective settings call for,
// whatever else is declared later.
func (w *Warnings) checkSettings(q *engine.Queue) {
	if overflow := q.Config.Get(queue.Overflow); overflow.Text() == queue.RejectPublishDLX && q.Type.Replicated {
		w.add(CodeQuorumRejectDLX, *q.Place, "",
			fmt.Sprintf("quorum queue %q has %s, which it does not support: it drops its head instead", q.Name, overflow),
			"use reject-publish and handle the nacks, or use a classic queue")
	}
	if q.Policy == nil && q.OperatorPolicy == nil {
		return
	}
	for _, s := range q.Config {
		offers := policy.Offered(s.Key, q.Args, q.Policy, q.OperatorPolicy)
		other := offers.User
		// An operator's number is a cap, and worth a word only where it bites.
		if s.Source == queue.FromOperatorPolicy || offers.Operator.Text() != "" {
			other = offers.Operator
		}
		if arg := offers.Argument; arg != nil && other != nil && !field.Equivalent(arg.Value, other.Value) {
			winner := "the argument"
			if s.Source != queue.FromArgument {
				winner = "the " + string(s.Source)
			}
			w.add(CodePolicyConflict, *q.Place, other.String(),
				fmt.Sprintf("queue %q declares %s, but %s %q gives %s: %s wins",
					q.Name, arg, other.Source, other.Policy, queue.Show(other.Value), winner),
				"set it in one place only; a policy can be changed without deleting the queue")
		}
	}
}

// lint adds the warnings that a later declare or policy could still put right.
func lint(w *Warnings, v *engine.VHost, p *profile.Profile) {
	queues, gaps, types := v.Queues(), w.gaps[v.Name], p.Types
	outlets := map[*engine.Exchange]outlet{}
	for _, q := range queues {
		lintSettings(q, w)
		lintDeadLetterRoute(q, w, outlets)
		lintExpires(q, w)
		lintRetention(q, w)
	}
	lintCycles(w, queues)
	feeds := feedsOf(queues)
	if len(gaps) == 0 { // anything that is left out may have fed a queue
		lintUnfed(w, v, queues, feeds)
	}
	for _, list := range []policy.List{v.Policies(false), v.Policies(true)} {
		lintPolicies(w, list, queues)
		if len(queues) == 0 {
			lintPatterns(w, v, list, types)
		}
	}
	lintExchanges(w, v, p)
	lintBindings(w, v, feeds, types)
}

// lintSettings looks for arguments that need another setting to do anything.
func lintSettings(q *engine.Queue, w *Warnings) {
	declared := func(key string) *queue.Setting {
		if s := q.Config.Get(key); s != nil && s.Source == queue.FromArgument {
			return s
		}
		return nil
	}
	overflow, deadLetters := q.Config.Get(queue.Overflow).Text(), q.Config.Get(queue.DeadLetterExchange) != nil
	atLeastOnce := q.Config.Get(queue.DeadLetterStrategy).Text() == queue.AtLeastOnce
	limited := q.Config.Get(queue.MaxLength) != nil || q.Config.Get(queue.MaxLengthBytes) != nil
	if s := declared(queue.Overflow); s != nil && !limited && !atLeastOnce {
		w.noEffect(q, s.String(), "the queue has no length limit", "set x-max-length or x-max-length-bytes")
	} else if s.Text() == queue.RejectPublishDLX && !deadLetters && !q.Type.Replicated {
		w.noEffect(q, s.String(), "with no dead-letter exchange it only nacks", "set x-dead-letter-exchange")
	}
	if s := q.Config.Get(queue.DeadLetterRoutingKey); s != nil && !deadLetters {
		w.noEffect(q, s.String(), "the queue has no dead-letter exchange", `set x-dead-letter-exchange, which may be ""`)
	}
	lintRetry(q, w)
	if atLeastOnce && (overflow != queue.RejectPublish || !deadLetters) {
		w.noEffect(q, q.Config.Get(queue.DeadLetterStrategy).String(),
			"it needs reject-publish and a dead-letter exchange", "set x-overflow=reject-publish and x-dead-letter-exchange")
	}
}

// lintExpires looks for a delay queue that goes before its messages are due. One with a consumer is in use.
func lintExpires(q *engine.Queue, w *Warnings) {
	expires, ttl := q.Config.Get(queue.Expires), q.Config.Get(queue.MessageTTL)
	if expires == nil || ttl == nil || expires.Duration() > ttl.Duration() || q.Config.Get(queue.DeadLetterExchange) == nil || q.ConsumerCount() > 0 {
		return
	}
	w.add(CodeExpiresFirst, *q.Place, "",
		fmt.Sprintf("queue %q is deleted after %v unused (%s), before a message has waited its %v (%s): publishing does not count as use, and nothing is dead-lettered then",
			q.Name, expires.Duration(), expires, ttl.Duration(), ttl),
		"remove x-expires, or make it longer than x-message-ttl and declare the queue before each publish")
}

// lintRetry looks at the arguments of delayed retry, which a declare does not check.
func lintRetry(q *engine.Queue, w *Warnings) {
	kind, least, most := q.Config.Get(queue.RetryType), q.Config.Get(queue.RetryMin), q.Config.Get(queue.RetryMax)
	const fixKind = "set x-delayed-retry-type to all, failed or returned"
	switch {
	case kind == nil && cmp.Or(least, most) != nil:
		w.noEffect(q, cmp.Or(least, most).String(), "nothing says which returns to delay", fixKind)
	case kind == nil, kind.Text() == queue.RetryDisabled:
	case !slices.Contains(queue.RetryTypes, kind.Text()):
		w.noEffect(q, kind.String(), "it is not a type of retry, which a declare does not check", fixKind)
	case least.Int(0) <= 0:
		w.noEffect(q, kind.String(), "it needs a minimum delay", "set x-delayed-retry-min to a whole number of milliseconds above 0")
	case most != nil && most.Int(0) <= 0:
		w.noEffect(q, most.String(), "it is not a whole number above 0, so the delay never grows", "give it in milliseconds, or remove it")
	}
}
