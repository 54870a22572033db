package engine

import "cmp"

// NodeName is that of the broker's one node.
const NodeName = "rabbit@rabbitsim"

// ClusterName returns the name that the broker tells its clients.
func (e *Engine) ClusterName() string { return cmp.Or(e.node.clusterName, "rabbitsim") }

// SetClusterName changes that name; "" is the default.
func (e *Engine) SetClusterName(name string) { e.node.clusterName = name }

// ClusterID is the global parameter that RabbitMQ neither exports nor imports.
const ClusterID = "internal_cluster_id"

// GlobalParameters returns the JSON text of each by name, which the caller may change. None has any effect.
func (e *Engine) GlobalParameters() map[string]string {
	if e.node.parameters == nil {
		e.node.parameters = map[string]string{ClusterID: `"rabbitmq-cluster-id-rabbitsim"`}
		if !e.Profile().Management.NoClusterTags {
			e.node.parameters["cluster_tags"] = "[]"
		}
	}
	return e.node.parameters
}
