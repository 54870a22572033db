package definitions

import (
	"fmt"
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
	return op.SetPolicy{
		Name: name, Pattern: o.Text("pattern", ""), ApplyTo: o.Text("apply-to", "all"), Priority: o.Int("priority", 0),
		Definition: o.Table("definition"), Operator: operator,
	}
}

func (l *loader) policy(v *engine.VHost, o *jsonobject.Object) error {
	o.Need("name")
	return l.setPolicy(v, ReadPolicy(o, o.Text("name", ""), false))
}

func (l *loader) setPolicy(v *engine.VHost, spec op.SetPolicy) error {
	_, mirrors := l.e.Profile().PolicyKeys[policy.MirrorMode]
	mirroring := take(spec.Definition, func(key string) bool { return !mirrors && strings.HasPrefix(key, "ha-") })
	plugins := take(spec.Definition, func(key string) bool {
		return strings.HasPrefix(key, "federation-") || key == "shards-per-node" || key == "routing-key"
	})
	if len(plugins) > 0 {
		spec.Foreign = plugins
		l.notSimulated(v, useRealBroker, "%s sets %s, for a plugin: that does nothing here, though the policy still hides lower ones", policy.Label(spec.Name, spec.Operator), keyList(plugins))
	}
	if len(mirroring) > 0 {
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
	return l.do(v, spec)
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
	o.Need("component", "name", "value")
	switch component, name := o.Text("component", ""), o.Text("name", ""); component {
	case "operator_policy":
		return l.setPolicy(v, ReadPolicy(o.Object("value"), name, true))
	case "vhost-limits":
		return l.vhostLimits(v, o.Object("value"))
	default: // its value is not shown, as it may hold a password
		l.notSimulated(v, useRealBroker, "%s %q is left out", component, name)
	}
	return nil
}
