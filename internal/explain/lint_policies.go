package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

const (
	whyTie = "%s matches too, at the same priority %d; RabbitMQ may pick either, and the simulator takes the first by name"
	fixTie = "give them different priorities, or patterns that do not overlap"
)

// rival returns the policy of p's own kind that applies to the queue, or nil.
func (q *Queue) rival(p *policy.Policy) *policy.Policy {
	if p.Operator {
		return q.OperatorPolicy
	}
	return q.Policy
}

// A policyReach sorts the queues that a policy selects by why it does not apply to them.
type policyReach struct {
	applies bool
	// deprived are those of hidden that go without one of its settings.
	skipped, tied, hidden, deprived []*Queue
}

func lintPolicies(w *warnings, list policy.List, queues []*Queue) {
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

func (r *policyReach) add(p *policy.Policy, q *Queue) {
	switch winner := q.rival(p); {
	case winner == p:
		r.applies = true
	case !p.SelectsQueue(q.Name, q.Type):
	case winner != nil && winner.Priority > p.Priority:
		if r.hidden = append(r.hidden, q); p.Unsupported(q.Type) == "" && len(q.lacks(p)) > 0 {
			r.deprived = append(r.deprived, q)
		}
	case p.Unsupported(q.Type) != "":
		r.skipped = append(r.skipped, q)
	default:
		r.tied = append(r.tied, q)
	}
}

// lint passes over a general policy that gives way to a special one, if no queue is the worse for it.
func (r *policyReach) lint(w *warnings, p *policy.Policy) {
	report := func(code string, queues []*Queue, why, fix string) {
		which := fmt.Sprintf("queue %q", queues[0].Name)
		if len(queues) > 1 {
			which += " and " + count(len(queues)-1, "other")
		}
		cause := fmt.Sprintf("%s does not apply to %s: %s", p, which, why)
		if !r.applies && code != WarnPolicyTie {
			cause = fmt.Sprintf("%s never applies, though it matches %s: %s", p, which, why)
		}
		w.add(code, *queues[0].Place, p.String(), cause, fix)
	}
	if len(r.skipped) > 0 {
		t := r.skipped[0].Type
		report(WarnPolicySkipped, r.skipped, fmt.Sprintf("a %s queue does not support its key %q, so RabbitMQ skips the whole policy", t.Name, p.Unsupported(t)),
			"remove that key, or narrow the policy with apply-to")
	}
	if len(r.tied) > 0 {
		report(WarnPolicyTie, r.tied, fmt.Sprintf(whyTie, r.tied[0].rival(p), p.Priority), fixTie)
	}
	const whyHidden = "%s has a higher priority, and only one applies"
	if len(r.deprived) > 0 {
		q := r.deprived[0]
		report(WarnPolicyHidden, r.deprived, fmt.Sprintf(whyHidden+", so %q goes without %s", q.rival(p), q.Name, strings.Join(q.lacks(p), ", ")),
			"repeat its keys in the policy that wins, or narrow its pattern")
	} else if len(r.hidden) > 0 && !r.applies {
		report(WarnPolicyHidden, r.hidden, fmt.Sprintf(whyHidden, r.hidden[0].rival(p)), "raise its priority, or remove it")
	}
}

// lacks returns the settings that a policy would give the queue, and that it gets
// from nowhere else. The policy's own dead-letter queue is rightly exempt from it.
func (q *Queue) lacks(p *policy.Policy) (keys []string) {
	exchange, deadLetters := p.Definition[queue.DeadLetterExchange]
	for b := range q.inbound {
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
func (v *VHost) lintPatterns(w *warnings, list policy.List) {
	examples := make([]string, len(list))
	for i, p := range list {
		examples[i] = p.Example()
		for j := i - 1; j >= 0 && list[j].Priority == p.Priority; j-- {
			winner, names := list[j], []string{examples[i], examples[j]}
			if winner.Anywhere() && !p.Anywhere() {
				names = append(names, joinNames(examples[i], examples[j]))
			} else if p.Anywhere() && !winner.Anywhere() {
				names = append(names, joinNames(examples[j], examples[i]))
			}
			if name := tiedName(list, winner, p, names); name != "" {
				w.add(WarnPolicyTie, v.place, p.String(),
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
func tiedName(list policy.List, winner, loser *policy.Policy, names []string) string {
	for _, name := range names {
		name = cmp.Or(name, "orders")
		for _, t := range Types {
			if len(name) <= field.MaxShortString && loser.SelectsQueue(name, t) && winner.SelectsQueue(name, t) &&
				loser.Unsupported(t) == "" && list.ForQueue(name, t) == winner {
				return name
			}
		}
	}
	return ""
}
