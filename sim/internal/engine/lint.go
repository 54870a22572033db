package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/field"
	"github.com/rabbitsim/rabbitsim/internal/message"
	"github.com/rabbitsim/rabbitsim/internal/queue"
	"github.com/rabbitsim/rabbitsim/internal/spell"
	"github.com/rabbitsim/rabbitsim/sim/internal/policy"
)

// knownArguments are the arguments that some queue type reads.
var knownArguments = func() (names []string) {
	for _, key := range slices.Concat(Types[0].Arguments, Types[1].Arguments, Types[2].Arguments, []string{queue.ConsumerTimeout, queue.FilterSize}) {
		if !slices.Contains(names, "x-"+key) {
			names = append(names, "x-"+key)
		}
	}
	return names
}()

// ignoredArguments are those that RabbitMQ accepts and no longer acts on.
var ignoredArguments = map[string]string{
	"x-" + queue.MaxInMemoryLength: "RabbitMQ has ignored it since 3.10",
	"x-" + queue.MaxInMemoryBytes:  "RabbitMQ has ignored it since 3.10",
	"x-" + queue.QueueMode:         "RabbitMQ has ignored it since 3.12",
}

// checkArguments raises the warnings that a new queue's arguments call for by themselves.
func (e *Engine) checkArguments(q *Queue) {
	if len(q.Args) == 1 {
		return
	}
	for _, name := range field.Keys(q.Args) {
		_, isInt := field.Int(q.Args[name])
		switch {
		case ignoredArguments[name] != "":
			e.warnings.noEffect(q, name, ignoredArguments[name], "remove it")
		case !isInt && (name == "x-"+queue.DeliveryLimit || name == "x-"+queue.ConsumerTimeout):
			e.warnings.noEffect(q, name, "it is not an integer, which a declare does not check", "give it as a whole number")
		case !slices.Contains(knownArguments, name):
			if nearest, edits := spell.Nearest(name, knownArguments); strings.HasPrefix(name, "x-") || edits <= 2 {
				e.warnings.add(WarnUnknownArgument, *q.Place, name,
					fmt.Sprintf("queue %q has the argument %q, which RabbitMQ does not know and ignores", q.Name, name),
					fmt.Sprintf("remove it, or correct it; the nearest known one is %q", nearest))
			}
		}
	}
}

func (w *warnings) noEffect(q *Queue, what, why, fix string) {
	w.add(WarnNoEffect, *q.Place, what, fmt.Sprintf("%s has no effect on queue %q: %s", what, q.Name, why), fix)
}

// checkSettings raises the warnings that a queue's effective settings call for,
// whatever else is declared later.
func (e *Engine) checkSettings(q *Queue) {
	if overflow := q.Config.Get(queue.Overflow); overflow.Text() == queue.RejectPublishDLX && q.Type.Replicated {
		e.warnings.add(WarnQuorumRejectDLX, *q.Place, "",
			fmt.Sprintf("quorum queue %q has %s, which it does not support: it drops its head instead", q.Name, overflow),
			"use reject-publish and handle the nacks, or use a classic queue")
	}
	if q.Policy == nil && q.OperatorPolicy == nil {
		return
	}
	for _, s := range q.Config {
		offers := policy.Offered(s.Key, q.Args, q.Policy, q.OperatorPolicy)
		other := offers.User
		if s.Source == queue.FromOperatorPolicy { // an operator's cap is worth a word only where it bites
			other = offers.Operator
		}
		if arg := offers.Argument; arg != nil && other != nil && !field.Equivalent(arg.Value, other.Value) {
			winner := "the argument"
			if s.Source != queue.FromArgument {
				winner = "the " + string(s.Source)
			}
			e.warnings.add(WarnPolicyConflict, *q.Place, other.String(),
				fmt.Sprintf("queue %q declares %s, but %s %q gives %s: %s wins",
					q.Name, arg, other.Source, other.Policy, queue.Show(other.Value), winner),
				"set it in one place only; a policy can be changed without deleting the queue")
		}
	}
}

// lint adds the warnings that a later declare or policy could still settle.
func (v *VHost) lint(w *warnings) {
	queues := v.Queues()
	for _, q := range queues {
		q.lintSettings(w)
		q.lintDeadLetterRoute(w)
	}
	for _, p := range slices.Concat(v.policies, v.operator) {
		v.lintPolicy(w, p, queues)
	}
}

// lintSettings looks for arguments that need another setting to do anything.
func (q *Queue) lintSettings(w *warnings) {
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
	if atLeastOnce && (overflow != queue.RejectPublish || !deadLetters) {
		w.noEffect(q, q.Config.Get(queue.DeadLetterStrategy).String(),
			"it needs reject-publish and a dead-letter exchange", "set x-overflow=reject-publish and x-dead-letter-exchange")
	}
}

func (q *Queue) lintDeadLetterRoute(w *warnings) {
	exchange, key := q.Config.Get(queue.DeadLetterExchange), q.Config.Get(queue.DeadLetterRoutingKey)
	if exchange == nil {
		return
	}
	x := q.v.exchanges[exchange.Text()]
	if x == nil {
		w.add(WarnMissingDLX, *q.Place, "", fmt.Sprintf("queue %q dead-letters to an exchange that does not exist (%s)", q.Name, exchange), fixMissingDLX)
		return
	}
	// With no key of its own, or with headers to match, only traffic can tell, unless nothing at all is bound.
	_, hasAlternate := x.Alternate()
	what := "to which nothing is bound"
	nowhere := x.Name != "" && len(x.bindings) == 0 && !hasAlternate
	if m := (&message.Message{Exchange: x.Name, Key: key.Text()}); !nowhere && key != nil {
		nowhere = len(q.v.e.router.route(x, m)) == 0 && !q.v.e.router.metHeaders()
		what = fmt.Sprintf("where its key %q reaches no queue", m.Key)
	}
	if nowhere {
		w.add(WarnUnroutableLetter, *q.Place, "", fmt.Sprintf("queue %q dead-letters to exchange %q, %s", q.Name, x.Name, what), fixUnroutableLetter)
	}
}

// lintPolicy says where a policy selects a queue and yet does not apply. A general
// policy that gives way to a special one is normal, if it applies somewhere.
func (v *VHost) lintPolicy(w *warnings, p *policy.Policy, queues []*Queue) {
	var skipped, hidden, tied []*Queue
	winner := func(q *Queue) *policy.Policy {
		if p.Operator {
			return q.OperatorPolicy
		}
		return q.Policy
	}
	applies := false
	for _, q := range queues {
		switch {
		case winner(q) == p:
			applies = true
		case !p.SelectsQueue(q.Name, q.Type):
		case p.Unsupported(q.Type) != "":
			skipped = append(skipped, q)
		case winner(q).Priority == p.Priority:
			tied = append(tied, q)
		default:
			hidden = append(hidden, q)
		}
	}
	report := func(code string, queues []*Queue, why, fix string) {
		verb, more := "does not apply", ""
		if !applies {
			verb = "never applies, not even"
		}
		if len(queues) > 1 {
			more = " and " + count(len(queues)-1, "other")
		}
		w.add(code, *queues[0].Place, p.String(), fmt.Sprintf("%s %s to queue %q%s: %s", p, verb, queues[0].Name, more, why), fix)
	}
	if len(skipped) > 0 {
		t := skipped[0].Type
		report(WarnPolicySkipped, skipped, fmt.Sprintf("a %s queue does not support its key %q, so RabbitMQ skips the whole policy", t.Name, p.Unsupported(t)),
			"remove that key, or narrow the policy with apply-to")
	}
	if len(tied) > 0 {
		report(WarnPolicyTie, tied, fmt.Sprintf("%s matches too, at the same priority %d; RabbitMQ may pick either, and the simulator takes the first by name",
			winner(tied[0]), p.Priority), "give them different priorities")
	}
	if len(hidden) > 0 && !applies {
		report(WarnPolicyHidden, hidden, fmt.Sprintf("%s has a higher priority, and only one applies", winner(hidden[0])),
			"merge their keys into one policy")
	}
}
