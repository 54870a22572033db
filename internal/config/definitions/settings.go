package definitions

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// MaxPolicies is how many policies and operator policies a file may give one
// vhost. Each is matched against every queue.
const MaxPolicies = 2000

const useRealBroker = "test what depends on it against a real broker"

// ReadPolicy reads all of a policy but its name.
func ReadPolicy(o *jsonobject.Object, name string, operator bool) op.SetPolicy {
	o.Need("pattern", "definition")
	o.Must("apply-to", jsonobject.Absent|jsonobject.Text, "text")
	return op.SetPolicy{
		Name: name, Pattern: o.Text("pattern", ""), ApplyTo: o.Text("apply-to", "all"), Priority: o.Rounded("priority"),
		Definition: o.Table("definition"), Operator: operator,
	}
}

func (l *loader) policy(v *engine.VHost, o *jsonobject.Object) error {
	o.Must("name", ^jsonobject.Absent, "text")
	spec := ReadPolicy(o, "", false)
	if l.nameless(v.Name, o) {
		return nil
	}
	spec.Name = o.Text("name", "")
	return l.setPolicy(v, spec)
}

func (l *loader) setPolicy(v *engine.VHost, spec op.SetPolicy) error {
	_, mirrors := l.e.Profile().PolicyKeys[policy.MirrorMode]
	mirroring := take(spec.Definition, func(key string) bool { return !mirrors && strings.HasPrefix(key, "ha-") })
	plugins := take(spec.Definition, func(key string) bool {
		return strings.HasPrefix(key, "federation-upstream") || key == "shards-per-node" || key == "routing-key"
	})
	for _, key := range field.Keys(plugins) {
		plugin := "rabbitmq_sharding"
		if strings.HasPrefix(key, "federation-") {
			plugin = "rabbitmq_federation"
		}
		if err := l.need(plugin, key); err != nil {
			return err
		}
	}
	if len(plugins) > 0 {
		spec.Foreign = plugins
		l.notSimulated(v, useRealBroker, "%s sets %s, for a plugin: that does nothing here, though the policy still hides lower ones", policy.Label(spec.Name, spec.Operator), keyList(plugins))
	}
	if len(mirroring) > 0 {
		older := op.SetPolicy{Name: spec.Name, ApplyTo: "all", Definition: mirroring, Operator: spec.Operator}
		if _, err := policy.New(older, l.e.Types(), policy.MirroringKeys); err != nil { // no version takes them
			return err
		}
		nothingElse, outcome := len(spec.Definition)+len(plugins) == 0, "it is loaded without that"
		if nothingElse {
			outcome = "the policy is left out"
		}
		l.warn(explain.CodeImportRefused, v, "", "remove the ha-* keys, and use quorum queues for replication",
			"%s sets %s, for queue mirroring: RabbitMQ %s refuses the import, and does not boot if it loads the file at start; here %s",
			policy.Label(spec.Name, spec.Operator), keyList(mirroring), l.e.Profile().Version, outcome)
		if nothingElse {
			return nil
		}
	}
	l.policies[v]++
	if l.policies[v] > MaxPolicies {
		return fmt.Errorf("the file gives its vhost more than the limit of %d policies", MaxPolicies)
	}
	err := l.do(v, spec)
	switch {
	case errors.Is(err, policy.ErrNotSimulated):
		return unnoticed{err, explain.CodeNotSimulated}
	case err != nil && spec.Name == "":
		return unnoticed{err, explain.CodeNoEffect}
	}
	return err
}

// take moves the matching entries to a table of their own.
func take(t field.Table, matches func(key string) bool) field.Table {
	taken := field.Table{}
	for key, value := range t {
		if matches(key) {
			taken[key] = value
			delete(t, key)
		}
	}
	return taken
}

func keyList(t field.Table) string { return strings.Join(field.Keys(t), ", ") }

func (l *loader) parameter(v *engine.VHost, o *jsonobject.Object) error {
	o.Need("component", "value")
	component := o.Text("component", "")
	if component == "operator_policy" {
		return l.operatorPolicy(v, o)
	}
	o.Need("name")
	name, plugin := o.Text("name", ""), pluginComponents[component]
	switch {
	case component == "vhost-limits" && name != "limits":
		return errors.New(`the name of a vhost's limits must be "limits"`)
	case component == "vhost-limits":
		return l.vhostLimits(v, o.Object("value"))
	case plugin == "":
		return fmt.Errorf(`"component" is %.60q, and must be operator_policy, vhost-limits, %s`, component, strings.Join(slices.Sorted(maps.Keys(pluginComponents)), ", "))
	}
	if err := l.need(plugin, "a "+component); err != nil {
		return err
	}
	l.notSimulated(v, useRealBroker, "%s %q is left out", component, name) // its value may hold a password
	return nil
}

// operatorPolicy is stricter than policy, as RabbitMQ fills nothing in.
func (l *loader) operatorPolicy(v *engine.VHost, o *jsonobject.Object) error {
	value := o.Object("value")
	spec := ReadPolicy(value, "", true)
	value.Must("priority", jsonobject.Number, "a number")
	for _, key := range value.Keys() {
		if !slices.Contains([]string{"pattern", "definition", "priority", "apply-to"}, key) {
			return fmt.Errorf(`its "value" has %.60q, and may have only "pattern", "definition", "priority" and "apply-to"`, key)
		}
	}
	if l.nameless(v.Name, o) {
		return nil
	}
	spec.Name = o.Text("name", "")
	return l.setPolicy(v, spec)
}
