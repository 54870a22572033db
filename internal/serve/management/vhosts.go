package management

import (
	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

func describeVHost(v *engine.VHost) fields {
	f := withStats(withCounts(definitions.VHost(v), v.Queues()...), &v.Counts)
	f["tracing"], f["protected_from_deletion"], f["cluster_state"] = false, false, fields{nodeName: "running"}
	if v.Untyped() {
		f["default_queue_type"] = "undefined"
	}
	return f
}

func listVHosts(r *request) (any, error) {
	return pageable(describeAll(r.visibleVHosts(), describeVHost)), nil
}

func getVHost(r *request) (any, error) { return describeVHost(r.v), nil }

// putVHost replaces all of the settings, and gives the maker of a new vhost every permission in it.
func putVHost(r *request) (any, error) {
	s := op.PutVHost{
		Name: r.names[0], Description: r.body.Text("description", ""), Tags: r.body.Words("tags"),
		DefaultQueueType: r.body.Text("default_queue_type", r.body.Text("defaultqueuetype", "")),
	}
	if r.body.Bool("tracing", false) {
		return nil, notSimulated("tracing to amq.rabbitmq.trace is not simulated")
	}
	existed := r.e.VHost(s.Name) != nil
	err := r.do(s)
	if u := r.e.Users()[r.User]; u != nil && err == nil && !existed {
		u.GrantAll(s.Name)
	}
	return stored(existed), err
}

func deleteVHost(r *request) (any, error) { return done, r.do(op.DeleteVHost{}) }
