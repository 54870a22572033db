package definitions

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// ClusterName is the global parameter that names the cluster.
const ClusterName = "cluster_name"

// labels are the global parameters that have no bearing on messages.
var labels = []string{ClusterName, "cluster_tags", engine.ClusterID, "imported_definition_hash"}

// PutGlobalParameter sets one to a field of an object, in a locked host's engine.
func PutGlobalParameter(h *host.Host, e *engine.Engine, name string, o *jsonobject.Object, key string) error {
	o.Need(key)
	cluster := e.ClusterName()
	if name == ClusterName {
		cluster = o.Text(key, "")
	}
	if o.Err() != nil {
		return o.Err()
	}
	e.GlobalParameters()[name] = o.Raw(key)
	e.SetClusterName(cluster)
	if !slices.Contains(labels, name) {
		h.Warn(explain.Warning{
			Code: explain.CodeNotSimulated, VHost: e.Options().Access.VHost, Cause: fmt.Sprintf("global parameter %q is kept, and has no effect", name), Fix: useRealBroker,
		}.About("global-parameter", name))
	}
	return nil
}

// globalParameter refuses next to nothing, as RabbitMQ imports any value, or none.
func (l *loader) globalParameter(o *jsonobject.Object) error {
	if l.nameless(l.to.VHost, o) {
		return nil
	}
	name := o.Text("name", "")
	if o.Err() != nil || name == engine.ClusterID || !o.Has("value") && slices.Contains(labels, name) {
		return o.Err()
	}
	l.useless(l.to.VHost, PutGlobalParameter(l.h, l.e, name, o.Apart(), "value"))
	return nil
}

// GlobalParameters describes them all, by name.
func GlobalParameters(e *engine.Engine) []fields {
	list, values := []fields{}, e.GlobalParameters()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, fields{"name": name, "value": json.RawMessage(values[name])})
	}
	return list
}

// Parameters describes a vhost's operator policies and limits, as the runtime parameters that they are.
func Parameters(v *engine.VHost) (list []fields) {
	for _, p := range v.Policies(true) {
		list = append(list, fields{"vhost": v.Name, "component": "operator_policy", "name": p.Name, "value": policyValue(p)})
	}
	if len(v.Limits) > 0 {
		list = append(list, fields{"vhost": v.Name, "component": "vhost-limits", "name": "limits", "value": Limits(v.Limits)})
	}
	return list
}
