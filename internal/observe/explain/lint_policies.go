package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

const (
	whyTie = "%s matches too, at the same priority %d; RabbitMQ may pick either, and the simulator takes the first by name"
	fixTie = "give them different priorities, or patterns that do not overlap"
)

// winningPolicy returns the policy of p's own kind that applies to the queue, or nil.
func winningPolicy(q *engine.Queue, p *policy.Policy) *policy.Policy {
	if p.Operator {
		return q.OperatorPolicy
	}
	return q.Policy
}

// A policyReach sorts the queues that a policy selects by why it does not apply to them.
type policyReach struct {
	applies bool
	// deprived are those of hidden that go without one of its settings.
	skipped, tied, hidden, deprived []*engine.Queue
}

func lintPolicies(w *Warnings, list policy.List, queues []*engine.Queue) {
	reaches := make([]policyReach, len(list))
	for _, q := range queues {
		for i, p := range list {
			reaches[i].add(p, q)
		}
	}
	for i, p := range list {
		reaches[i].lint(w, p)
	}
}

func (r *policyReach) add(p *policy.Policy, q *engine.Queue) {
	switch winner := winningPolicy(q, p); {
	case winner == p:
		r.applies = true
	case !p.SelectsQueue(q.Name, q.Type):
	case winner != nil && winner.Priority > p.Priority:
		r.hidden = append(r.hidden, q)
		if p.Unsupported(q.Type) == "" && len(lacks(q, p)) > 0 {
			r.deprived = append(r.deprived, q)
		}
	case p.Unsupported(q.Type) != "":
		r.skipped = append(r.skipped, q)
	default:
		r.tied = append(r.tied, q)
	}
}

// lint passes over a general policy that gives way to a special one, if no queue is the worse for it.
func (r *policyReach) lint(w *Warnings, p *policy.Policy) {
	report := func(code string, queues []*engine.Queue, why, fix string) {
		which := fmt.Sprintf("queue %q", queues[0].Name)
		if len(queues) > 1 {
			which += " and " + count(len(queues)-1, "other")
		}
		cause := fmt.Sprintf("%s does not apply to %s: %s", p, which, why)
		if !r.applies && code != CodePolicyTie {
			cause = fmt.Sprintf("%s never applies, though it matches %s: %s", p, which, why)
		}
		w.addFor(PolicyObject(p.Name, p.Operator), code, *queues[0].Place, p.String(), cause, fix)
	}
	if len(r.skipped) > 0 {
		t := r.skipped[0].Type
		report(CodePolicySkipped, r.skipped, fmt.Sprintf("a %s queue does not support its key %q, so RabbitMQ skips the whole policy", t.Name, p.Unsupported(t)),
			"remove that key, or narrow the policy with apply-to")
	}
	if len(r.tied) > 0 {
		report(CodePolicyTie, r.tied, fmt.Sprintf(whyTie, winningPolicy(r.tied[0], p), p.Priority), fixTie)
	}
	const whyHidden = "%s has a higher priority, and only one applies"
	if len(r.deprived) > 0 {
		q := r.deprived[0]
		report(CodePolicyHidden, r.deprived, fmt.Sprintf(whyHidden+", so %q goes without %s", winningPolicy(q, p), q.Name, strings.Join(lacks(q, p), ", ")),
			"repeat its keys in the policy that wins, or narrow its pattern")
	} else if len(r.hidden) > 0 && !r.applies {
		report(CodePolicyHidden, r.hidden, fmt.Sprintf(whyHidden, winningPolicy(r.hidden[0], p)), "raise its priority, or remove it")
	}
}

// lacks returns the settings that a policy would give the queue, and that it gets
// from nowhere else. The policy's own dead-letter queue is rightly exempt from it.
func lacks(q *engine.Queue, p *policy.Policy) (keys []string) {
	exchange, deadLetters := p.Definition[queue.DeadLetterExchange]
	for _, b := range q.Inbound() {
		if b.Source.Name == exchange {
			return nil
		}
	}
	if deadLetters && exchange == "" && p.Definition[queue.DeadLetterRoutingKey] == q.Name {
		return nil
	}
	for _, key := range q.Type.Keys {
		if s := q.Config.Get(key.Name); p.Definition[key.Name] != nil && (s == nil || s.Source == queue.FromDefault) {
			keys = append(keys, key.Name)
		}
	}
	return keys
}

// lintPatterns looks for ties where there is no queue to judge by, as in a
// definitions file whose applications declare their own.
func lintPatterns(w *Warnings, v *engine.VHost, list policy.List, types queue.Types) {
	examples := make([]string, len(list))
	for i, p := range list {
		examples[i] = p.Example()
		for j := i - 1; j >= 0 && list[j].Priority == p.Priority; j-- {
			winner, names := list[j], []string{examples[i], examples[j]}
			if winner.Unanchored() && !p.Unanchored() {
				names = append(names, joinNames(examples[i], examples[j]))
			} else if p.Unanchored() && !winner.Unanchored() {
				names = append(names, joinNames(examples[j], examples[i]))
			}
			if name := tiedName(list, winner, p, names, types); name != "" {
				w.addFor(PolicyObject(p.Name, p.Operator), CodePolicyTie, engine.Place{VHost: v.Name}, p.String(),
					fmt.Sprintf("%s might not apply to a queue named %q: "+whyTie, p, name, winner, p.Priority), fixTie)
				break
			}
		}
	}
}

func joinNames(prefix, rest string) string {
	return strings.TrimRight(prefix, ".") + "." + strings.TrimLeft(rest, ".")
}

// tiedName returns one of the names for which the winner takes a queue that the loser fits too, or "".
func tiedName(list policy.List, winner, loser *policy.Policy, names []string, types queue.Types) string {
	for _, name := range names {
		name = cmp.Or(name, "orders")
		for _, t := range types {
			if len(name) <= field.MaxShortString && loser.SelectsQueue(name, t) && winner.SelectsQueue(name, t) &&
				loser.Unsupported(t) == "" && list.ForQueue(name, t) == winner {
				return name
			}
		}
	}
	return ""
}
