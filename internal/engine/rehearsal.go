package engine

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// Rehearse returns an error if setting those valid policies would make dead letters
// multiply past the limit. It changes nothing, as it sets them in a copy of the vhost.
func (v *VHost) Rehearse(policies []op.SetPolicy) error {
	if !v.mayDeadLetter(policies) {
		return nil
	}
	double := v.double()
	for _, o := range policies {
		if _, err := double.e.Do(double, o); err != nil {
			return fmt.Errorf("after %s, dead letters would multiply past the limit for one operation: %s", policy.Label(o.Name, o.Operator), runawayHint)
		}
	}
	return nil
}

// mayDeadLetter reports whether the policies reach a queue with messages, in a vhost that dead-letters.
func (v *VHost) mayDeadLetter(policies []op.SetPolicy) bool {
	if len(policies) == 0 {
		return false
	}
	letters := slices.ContainsFunc(v.policies, func(p *policy.Policy) bool { return p.Definition[queue.DeadLetterExchange] != nil }) ||
		slices.ContainsFunc(policies, func(o op.SetPolicy) bool { return o.Definition[queue.DeadLetterExchange] != nil })
	var filled []*Queue
	for _, q := range v.queues {
		if q.Stats().Ready > 0 && !q.Type.Log {
			filled, letters = append(filled, q), letters || q.Config.Get(queue.DeadLetterExchange) != nil
		}
	}
	return letters && slices.ContainsFunc(policies, func(o op.SetPolicy) bool {
		p, err := policy.New(o, v.e.Types(), v.e.Profile().PolicyKeys)
		old := v.list(o.Operator).Get(o.Name)
		return err == nil && slices.ContainsFunc(filled, func(q *Queue) bool {
			return p.FitsQueue(q.Name, q.Type) || old != nil && old.FitsQueue(q.Name, q.Type)
		})
	})
}

// double returns the vhost's topology, ready messages and consumers in an engine of their own.
func (v *VHost) double() *VHost {
	o := v.e.options
	o.TraceLimit, o.MemoryLimit, o.Access.Strict = 0, 0, false
	e := New(o)
	e.clock.Step(v.e.Now())
	e.published = v.e.published
	d := e.addVHost(v.Name)
	d.policies, d.operator = slices.Clone(v.policies), slices.Clone(v.operator)
	for _, x := range oldestFirst(v.exchanges) {
		d.addExchange(new(Exchange), x.Name, x.Kind, x.Flags, x.Args)
	}
	client, _ := e.Connect(v.Name, "", "", nil) // nothing refuses it
	ch, _ := client.OpenChannel(1, Deaf{})
	for _, original := range oldestFirst(v.queues) {
		q := d.addQueue(original.Name, original.Type, original.Flags, original.Args, nil)
		if q.Type.Log { // nothing dies there
			continue
		}
		for ready := range original.Ready() {
			q.machine.Enqueue(e.Now(), queue.Publisher{}, ready.Msg, q.effects())
			e.fx.List = e.fx.List[:0]
		}
		for _, c := range original.Consumers() {
			if ch.prefetch = max(c.Prefetch-c.Held, 0); q.Stats().Ready == 0 && (c.Prefetch == 0 || ch.prefetch > 0) {
				_ = ch.consume(op.Consume{Queue: q.Name, Tag: e.generateName(""), Flags: op.AutoAck.If(c.AutoAck)}) // a plain one is not refused
			}
		}
	}
	for _, x := range oldestFirst(v.exchanges) {
		for _, b := range x.Bindings() {
			_ = ch.binding(true, b.Op()) // it was taken once
		}
	}
	return d
}
