package sim

import (
	"cmp"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

// A Policy gives settings to the queues or exchanges whose names match.
//
// Only one applies to each: the one of highest priority, and of equals the first
// by name. A policy with a key that a queue's type does not support does not
// match that queue at all.
type Policy struct {
	Name string
	// Pattern is a regular expression that may match anywhere in the name. It may use lookahead and lookbehind.
	Pattern string
	// ApplyTo is "queues", "classic_queues", "quorum_queues", "streams",
	// "exchanges" or "all", which is what "" means.
	ApplyTo  string
	Priority int
	// Definition has the settings, without "x-" in front of their keys.
	Definition Table
}

// SetPolicy adds a policy or replaces the one of that name. It takes effect at once.
func (b *Broker) SetPolicy(p Policy) error { return b.setPolicy(p, false) }

// SetOperatorPolicy adds or replaces an operator policy, which caps what
// arguments and policies ask for. It takes only limits and overflow.
func (b *Broker) SetOperatorPolicy(p Policy) error { return b.setPolicy(p, true) }

// DeletePolicy removes a policy. It is a 404 [Error] if there is none.
func (b *Broker) DeletePolicy(name string) error {
	return errorOf(b.do(op.DeletePolicy{Name: name}))
}

// DeleteOperatorPolicy removes an operator policy. It is a 404 [Error] if there is none.
func (b *Broker) DeleteOperatorPolicy(name string) error {
	return errorOf(b.do(op.DeletePolicy{Name: name, Operator: true}))
}

func (b *Broker) setPolicy(p Policy, operator bool) error {
	definition, err := copyTable("definition", p.Definition)
	if err != nil {
		return err
	}
	spec := op.SetPolicy{Name: p.Name, Pattern: p.Pattern, ApplyTo: cmp.Or(p.ApplyTo, "all"), Priority: int64(p.Priority), Definition: definition, Operator: operator}
	return errorOf(b.do(spec))
}
