// Package upgrade says what another version of RabbitMQ does to a topology. It has
// no list of versions: it puts the topology into a broker of each profile, and compares.
package upgrade

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// Try copies the topology of one engine into another, which is empty, and returns what
// that changes. An object goes in without what is refused of it, so that one finding hides no other.
func Try(old, next *engine.Engine) []explain.Warning {
	next.EnablePlugins(old.Plugins()...)
	t := &trial{old: old, next: next, from: old.Profile().Name, to: next.Profile().Name}
	for _, v := range old.VHosts() {
		t.vhost(v)
	}
	return t.findings
}

type trial struct {
	old, next *engine.Engine
	from, to  string
	v         *engine.VHost // of next
	findings  []explain.Warning
}

func (t *trial) do(o op.Op) error {
	_, err := t.next.Do(t.v, o)
	return err
}

func (t *trial) find(code, queueName, fix, format string, args ...any) {
	t.findings = append(t.findings, explain.Warning{
		Code: code, VHost: t.v.Name, Queue: queueName, Cause: field.Printable(fmt.Sprintf(format, args...)), Fix: field.Printable(fix),
	})
}

func (t *trial) refused(queueName, what, fix string, err error) {
	reason := err.Error()
	if refusal := queue.AsError(err); refusal != nil {
		reason, _, _ = strings.Cut(definitions.Reason(refusal), "\n")
	}
	t.find(explain.CodeUpgradeRefused, queueName, fix, "%s: %s accepts it, and %s refuses it (%s)", what, t.from, t.to, strings.TrimSuffix(reason, "."))
}

func (t *trial) vhost(old *engine.VHost) {
	t.v = nil
	_ = t.do(old.PutVHost) // every profile takes the same
	t.v = t.next.VHost(old.Name)
	for _, p := range slices.Concat(old.Policies(false), old.Policies(true)) {
		t.policy(p)
	}
	for _, x := range old.Exchanges() {
		if t.v.Exchange(x.Name) != nil {
			continue
		}
		if err := t.do(op.DeclareExchange{Name: x.Name, Kind: x.Kind, Flags: x.Flags, Args: x.Args}); err != nil {
			t.refused("", fmt.Sprintf("exchange %q", x.Name), "give it another type, or enable a plugin that has this one", err)
		}
	}
	for _, q := range old.Queues() {
		if t.declare(q); t.v.Queue(q.Name) != nil {
			t.compare(q, t.v.Queue(q.Name))
		}
	}
	for _, x := range old.Exchanges() {
		for _, b := range x.Bindings() {
			t.bind(b)
		}
	}
}

func (t *trial) policy(p *policy.Policy) {
	spec := p.SetPolicy
	spec.Definition = maps.Clone(spec.Definition)
	var keys []string
	var reasons []string
	for _, key := range field.Keys(spec.Definition) {
		if err := t.next.Profile().PolicyKeys.Check(key, spec.Definition[key], spec.Operator); err != nil {
			reason, _, _ := strings.Cut(err.Error(), "; did you mean")
			keys, reasons = append(keys, key), append(reasons, reason)
			delete(spec.Definition, key)
		}
	}
	empty := len(spec.Definition)+len(spec.Foreign) == 0
	if len(keys) > 0 {
		fix := "remove " + strings.Join(keys, ", ") + " from it"
		if empty {
			fix = "delete the policy"
		}
		if slices.Contains(keys, policy.MirrorMode) {
			fix += ", and use quorum queues for replication"
		}
		t.refused("", p.String(), fix, errors.New(strings.Join(reasons, "; ")))
	}
	if empty {
		return
	}
	if err := t.do(spec); err != nil {
		t.refused("", p.String(), "correct the policy", err)
	}
}

// declare finds each argument that is refused by trying it alone, and then the flags.
func (t *trial) declare(q *engine.Queue) {
	o := op.DeclareQueue{Name: q.Name, Flags: q.Flags, Args: queue.With(q.Args, queue.QueueType, q.Type.Name)}
	if t.do(o) == nil {
		return
	}
	for _, name := range field.Keys(q.Args) {
		alone := field.Table{"x-" + queue.QueueType: q.Type.Name}
		if alone[name] = o.Args[name]; name == "x-"+queue.DeadLetterRoutingKey {
			alone["x-"+queue.DeadLetterExchange] = ""
		}
		if err := t.do(op.DeclareQueue{Name: q.Name, Flags: op.Durable, Args: alone}); err != nil {
			t.refused(q.Name, fmt.Sprintf("queue %q has %s=%s", q.Name, name, queue.Show(q.Args[name])), "declare it without "+name, err)
			delete(o.Args, name)
		}
		_ = t.do(op.DeleteQueue{Name: q.Name})
	}
	err := t.do(o)
	if err != nil && !o.Flags.Has(op.Durable) {
		t.refused(q.Name, fmt.Sprintf("queue %q is transient, neither durable nor exclusive", q.Name), "make it durable, with x-expires if it should go away, or make it exclusive", err)
		o.Flags |= op.Durable
		err = t.do(o)
	}
	if err != nil {
		t.refused(q.Name, fmt.Sprintf("queue %q", q.Name), "correct its arguments", err)
	}
}

func (t *trial) bind(b *engine.Binding) {
	o, queueName := b.Op(), ""
	if !o.ToExchange {
		queueName = o.Destination
	}
	err := t.do(o)
	if refusal := queue.AsError(err); refusal != nil && refusal.Code != queue.NotFound { // a missing end has its own finding
		t.refused(queueName, fmt.Sprintf("the binding from %q to %q with key %q", o.Source, o.Destination, o.Key), "bind with another key, or with several simpler ones", err)
	}
}
