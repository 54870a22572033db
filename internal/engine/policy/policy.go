// Package policy validates policies, picks the one that applies, and works out
// a queue's effective settings.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// AlternateExchange is the one key that a policy sets on an exchange.
const AlternateExchange = "alternate-exchange"

// A Policy is one that has been found valid.
type Policy struct {
	op.SetPolicy
	pattern matcher
}

// Invalid is the error of New.
type Invalid struct{ error }

func (i Invalid) Unwrap() error { return i.error }

// New validates a policy for a broker with those queue types and keys.
func New(s op.SetPolicy, types queue.Types, keys Keys) (*Policy, error) {
	p := &Policy{SetPolicy: s}
	if err := p.validate(types, keys); err != nil {
		return nil, Invalid{fmt.Errorf("%s: %w", p, err)}
	}
	return p, nil
}

func (p *Policy) validate(types queue.Types, keys Keys) (err error) {
	kinds := []string{"all", "exchanges", "queues"}
	for _, t := range types {
		kinds = append(kinds, t.ApplyTo)
	}
	switch {
	case p.Name == "":
		return errors.New("it needs a name")
	case !slices.Contains(kinds, p.ApplyTo):
		return fmt.Errorf("apply-to is %q, and must be one of %q", p.ApplyTo, kinds)
	case len(p.Definition)+len(p.Foreign) == 0:
		return errors.New("its definition is empty")
	}
	for _, key := range field.Keys(p.Definition) {
		if err := keys.Check(key, p.Definition[key], p.Operator); err != nil {
			return err
		}
	}
	if err := cmp.Or(checkRetry(p.Definition), checkMirroring(p.Definition)); err != nil {
		return err
	}
	p.pattern, err = compile(p.Pattern)
	return err
}

// String writes the policy's kind and name.
func (p *Policy) String() string { return Label(p.Name, p.Operator) }

// Label writes the kind and the name of a policy or an operator policy.
func Label(name string, operator bool) string { return fmt.Sprintf("%s %q", source(operator), name) }

func source(operator bool) queue.Source {
	if operator {
		return queue.FromOperatorPolicy
	}
	return queue.FromPolicy
}

// SelectsQueue reports whether the pattern and apply-to take in that queue.
func (p *Policy) SelectsQueue(name string, t *queue.Type) bool {
	return (p.ApplyTo == "all" || p.ApplyTo == "queues" || p.ApplyTo == t.ApplyTo) && p.pattern.MatchString(name)
}

// SelectsExchange reports whether the pattern and apply-to take in that exchange.
func (p *Policy) SelectsExchange(name string) bool {
	return (p.ApplyTo == "all" || p.ApplyTo == "exchanges") && p.pattern.MatchString(name)
}

// Unsupported returns a key that keeps the whole policy from applying to the type, or "".
func (p *Policy) Unsupported(t *queue.Type) string {
	for _, key := range t.Unsupported {
		if _, set := p.Definition[key]; set {
			return key
		}
	}
	return ""
}

// A List holds policies in order of precedence: by priority, then by name.
type List []*Policy

func precedence(a, b *Policy) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Name, b.Name))
}

// Get returns the policy with that name, or nil.
func (l List) Get(name string) *Policy {
	return l.first(func(p *Policy) bool { return p.Name == name })
}

func (l List) first(fits func(*Policy) bool) *Policy {
	if i := slices.IndexFunc(l, fits); i >= 0 {
		return l[i]
	}
	return nil
}

// Put adds or replaces a policy, and reports whether that changed anything.
func (l *List) Put(p *Policy) bool {
	old := l.Get(p.Name)
	if old != nil && reflect.DeepEqual(old.SetPolicy, p.SetPolicy) {
		return false
	}
	l.Remove(old)
	i, _ := slices.BinarySearchFunc(*l, p, precedence)
	*l = slices.Insert(*l, i, p)
	return true
}

// Remove takes a policy out.
func (l *List) Remove(p *Policy) {
	*l = slices.DeleteFunc(*l, func(other *Policy) bool { return other == p })
}

// FitsQueue reports whether the policy applies to a queue, unless another comes first.
func (p *Policy) FitsQueue(name string, t *queue.Type) bool {
	return p.SelectsQueue(name, t) && p.Unsupported(t) == ""
}

// ForQueue returns the one policy that applies to a queue, or nil.
func (l List) ForQueue(name string, t *queue.Type) *Policy {
	return l.first(func(p *Policy) bool { return p.FitsQueue(name, t) })
}

// After returns the policy that applies to something once the list has lost one
// policy and gained another. Either may be nil, and so may the one that applied before.
func (l List) After(before, removed, added *Policy, fits func(*Policy) bool) *Policy {
	switch {
	case added != nil && (before == nil || precedence(added, before) <= 0) && fits(added):
		return added
	case before == nil || before != removed:
		return before
	}
	i, _ := slices.BinarySearchFunc(l, removed, precedence) // those ahead of it did not fit
	return l[i:].first(fits)
}

// ForExchange returns the one policy that applies to an exchange, or nil.
func (l List) ForExchange(name string) *Policy {
	return l.first(func(p *Policy) bool { return p.SelectsExchange(name) })
}
