package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/field"
	"github.com/rabbitsim/rabbitsim/internal/queue"
	"github.com/rabbitsim/rabbitsim/sim/internal/policy"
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

// lintPolicy says where a policy selects a queue and yet does not apply. A general
// policy that gives way to a special one is normal, if the queue goes without nothing.
func lintPolicy(w *warnings, p *policy.Policy, queues []*Queue) {
	var skipped, tied, hidden, deprived []*Queue
	applies := false
	for _, q := range queues {
		switch winner := q.rival(p); {
		case winner == p:
			applies = true
		case !p.SelectsQueue(q.Name, q.Type):
		case winner != nil && winner.Priority > p.Priority:
			if hidden = append(hidden, q); p.Unsupported(q.Type) == "" && len(q.lacks(p)) > 0 {
				deprived = append(deprived, q)
			}
		case p.Unsupported(q.Type) != "":
			skipped = append(skipped, q)
		default:
			tied = append(tied, q)
		}
	}
	report := func(code string, queues []*Queue, why, fix string) {
		which := fmt.Sprintf("queue %q", queues[0].Name)
		if len(queues) > 1 {
			which += " and " + count(len(queues)-1, "other")
		}
		cause := fmt.Sprintf("%s does not apply to %s: %s", p, which, why)
		if !applies && code != WarnPolicyTie {
			cause = fmt.Sprintf("%s never applies, though it matches %s: %s", p, which, why)
		}
		w.add(code, *queues[0].Place, p.String(), cause, fix)
	}
	if len(skipped) > 0 {
		t := skipped[0].Type
		report(WarnPolicySkipped, skipped, fmt.Sprintf("a %s queue does not support its key %q, so RabbitMQ skips the whole policy", t.Name, p.Unsupported(t)),
			"remove that key, or narrow the policy with apply-to")
	}
	if len(tied) > 0 {
		report(WarnPolicyTie, tied, fmt.Sprintf(whyTie, tied[0].rival(p), p.Priority), fixTie)
	}
	const whyHidden = "%s has a higher priority, and only one applies"
	if len(deprived) > 0 {
		q := deprived[0]
		report(WarnPolicyHidden, deprived, fmt.Sprintf(whyHidden+", so %q goes without %s", q.rival(p), q.Name, strings.Join(q.lacks(p), ", ")),
			"repeat its keys in the policy that wins, or narrow its pattern")
	} else if len(hidden) > 0 && !applies {
		report(WarnPolicyHidden, hidden, fmt.Sprintf(whyHidden, hidden[0].rival(p)), "raise its priority, or remove it")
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
