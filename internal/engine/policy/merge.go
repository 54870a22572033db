package policy

import "github.com/rabbitsim/rabbitsim/internal/core/field"

// Merged returns what a policy and an operator policy, which may be nil, say
// together, before they meet a queue's arguments.
func Merged(user, operator *Policy) field.Table {
	merged := field.Table{}
	for _, p := range []*Policy{user, operator} {
		if p == nil {
			continue
		}
		for key := range p.Definition {
			merged[key] = lower(operator.setting(key), user.setting(key)).Value
		}
	}
	return merged
}
