package engine

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// Policies returns the policies, or the operator policies, in order of precedence.
func (v *VHost) Policies(operator bool) policy.List { return slices.Clone(*v.list(operator)) }

func (v *VHost) list(operator bool) *policy.List {
	if operator {
		return &v.operator
	}
	return &v.policies
}

func (v *VHost) setPolicy(o op.SetPolicy) error {
	p, err := policy.New(o, v.e.Types(), v.e.Profile().PolicyKeys)
	if err != nil {
		v.e.record(&Event{Kind: PolicyRefused, Place: &v.place, Detail: &Detail{Err: err}})
		return err
	}
	list := v.list(p.Operator)
	old := list.Get(p.Name)
	if changed := list.Put(p); changed {
		v.e.record(&Event{Kind: PolicySet, Place: &v.place, Detail: &Detail{Op: o}})
		v.applyPolicies(o.Operator, old, p)
	}
	return nil
}

func (v *VHost) deletePolicy(o op.DeletePolicy) error {
	old := v.list(o.Operator).Get(o.Name)
	if old == nil {
		return queue.Errorf(queue.NotFound, "no %s in vhost '%s'", policy.Label(o.Name, o.Operator), v.Name)
	}
	v.list(o.Operator).Remove(old)
	v.e.record(&Event{Kind: PolicyDeleted, Place: &v.place, Detail: &Detail{Op: o}})
	v.applyPolicies(o.Operator, old, nil)
	return nil
}

// applyPolicies tells each queue whose policy has changed. Either policy may be nil.
func (v *VHost) applyPolicies(operator bool, removed, added *policy.Policy) {
	list := *v.list(operator)
	if !operator {
		for _, x := range v.exchanges {
			x.Policy = list.After(x.Policy, removed, added, func(p *policy.Policy) bool { return p.SelectsExchange(x.Name) })
		}
	}
	type change struct {
		*Queue
		from **policy.Policy
		to   *policy.Policy
	}
	var changes []change
	for _, q := range v.queues {
		c := change{Queue: q, from: &q.Policy}
		if operator {
			c.from = &q.OperatorPolicy
		}
		c.to = list.After(*c.from, removed, added, func(p *policy.Policy) bool { return p.FitsQueue(q.Name, q.Type) })
		if c.to != *c.from {
			changes = append(changes, c)
		}
	}
	slices.SortFunc(changes, byOrder)
	for _, c := range changes {
		*c.from = c.to
		c.configure()
		v.e.routeDeadLetters() // before the next queue changes
	}
}
