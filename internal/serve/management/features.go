package management

import (
	"errors"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

var providers = map[string]string{
	"drop_unroutable_metric": "rabbitmq_management_agent", "empty_basic_get_metric": "rabbitmq_management_agent",
	"management_metrics_collection": "rabbitmq_management_agent", "detailed_queues_endpoint": "rabbitmq_management",
}

// appendFeatures describes feature flags or deprecated features that share a stage, which is the value of key.
func appendFeatures(list []fields, names []string, key, stage, state string) []fields {
	for _, name := range names {
		f := fields{"name": name, "desc": "", "doc_url": "", "provided_by": "rabbit", key: stage, "state": state}
		if plugin, named := providers[name]; named {
			f["provided_by"] = plugin
		}
		list = append(list, f)
	}
	return sorted(list, "name")
}

func listFeatureFlags(r *request) (any, error) {
	m := &r.e.Profile().Management
	list := appendFeatures(nil, m.RequiredFlags, "stability", "required", "enabled")
	list = appendFeatures(list, m.StableFlags, "stability", "stable", "enabled")
	return appendFeatures(list, m.ExperimentalFlags, "stability", "experimental", "disabled"), nil
}

func enableFeatureFlag(r *request) (any, error) {
	switch m, name := &r.e.Profile().Management, r.names[0]; {
	case slices.Contains(m.RequiredFlags, name), slices.Contains(m.StableFlags, name):
		return done, nil // it is enabled from the start
	case slices.Contains(m.ExperimentalFlags, name):
		return nil, notSimulated("the experimental feature flag %s is not simulated", name)
	}
	return nil, errors.New("unsupported")
}

func (r *request) deprecatedFeatures() []fields {
	m := &r.e.Profile().Management
	list := appendFeatures(nil, m.Permitted, "deprecation_phase", "permitted_by_default", "permitted")
	list = appendFeatures(list, m.Denied, "deprecation_phase", "denied_by_default", "denied")
	return appendFeatures(list, m.Removed, "deprecation_phase", "removed", "denied")
}

func listDeprecatedFeatures(r *request) (any, error) { return r.deprecatedFeatures(), nil }

func listUsedDeprecatedFeatures(r *request) (any, error) {
	transient := slices.ContainsFunc(queuesOf(r.e.VHosts()), func(q *engine.Queue) bool { return q.Owner == nil && !q.Flags.Has(op.Durable) })
	return slices.DeleteFunc(r.deprecatedFeatures(), func(f fields) bool { return !transient || f["name"] != "transient_nonexcl_queues" }), nil
}
