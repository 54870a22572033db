package policy

import (
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// Offers are the values given for one key; each may be nil.
type Offers struct{ Argument, User, Operator *queue.Setting }

// Offered returns what the arguments and the two policies, which may be nil, say of a key.
func Offered(key string, args field.Table, user, operator *Policy) Offers {
	o := Offers{User: user.setting(key), Operator: operator.setting(key)}
	if v, set := args["x-"+key]; set {
		o.Argument = &queue.Setting{Key: key, Value: v, Source: queue.FromArgument}
	}
	return o
}

func (p *Policy) setting(key string) *queue.Setting {
	if p == nil || p.Definition[key] == nil {
		return nil
	}
	return &queue.Setting{Key: key, Value: p.Definition[key], Source: source(p.Operator), Policy: p.Name}
}

// Resolve returns a queue's effective settings. old is nil for a new queue.
func Resolve(t *queue.Type, args field.Table, user, operator *Policy, old queue.Config, rules queue.Rules) queue.Config {
	config := make(queue.Config, 0, 4)
	for _, key := range t.Keys {
		s := old.Get(key.Name)
		if s == nil || !key.Fixed {
			s = Offered(key.Name, args, user, operator).winner(key, rules)
		}
		if s != nil {
			config = append(config, s)
		}
	}
	return config
}

func (o Offers) winner(key queue.Key, rules queue.Rules) *queue.Setting {
	rule := key.Winner
	if rules.ArgumentsWin && o.Argument != nil {
		o.User = nil
		if o.Operator.Int(-1) >= 0 { // an operator's number is a cap, even on a stream
			rule = queue.LowerWins
		}
	}
	managed := mergeSettings(o.Operator, o.User)
	switch {
	case o.Argument == nil && managed == nil:
		return key.Default
	case managed == nil, o.Argument != nil && rule == queue.ArgumentWins:
		return o.Argument
	case rule == queue.SmallerWins && o.Argument.Int(0) < 0:
		return o.Argument
	case rule == queue.LowerWins, rule == queue.SmallerWins:
		return lower(o.Argument, managed)
	}
	return managed
}

// mergeSettings chooses between the two policies, before they meet the argument: the
// lower number, but the longer delay, or else the operator's value.
func mergeSettings(operator, user *queue.Setting) *queue.Setting {
	if user != nil && user.Key == queue.RetryMin {
		if operator.Int(0) >= user.Int(0) {
			return operator
		}
		return user
	}
	return lower(operator, user)
}

// lower returns the stricter limit, or a if there is nothing to choose by. A
// negative number, or a value that is none, is no limit.
func lower(a, b *queue.Setting) *queue.Setting {
	if x, y := a.Int(-1), b.Int(-1); a == nil || y >= 0 && (x < 0 || y < x) {
		return b
	}
	return a
}

// Merged returns what a policy and an operator policy, which may be nil, say
// together, before they meet a queue's arguments.
func Merged(user, operator *Policy) field.Table {
	merged := field.Table{}
	for _, p := range []*Policy{user, operator} {
		if p == nil {
			continue
		}
		for key := range p.Definition {
			merged[key] = mergeSettings(operator.setting(key), user.setting(key)).Value
		}
	}
	return merged
}
