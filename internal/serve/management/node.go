package management

import (
	"errors"
	"net/http"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

const nodeName = "rabbit@rabbitsim"

func overview(r *request) (any, error) {
	queues := r.queues()
	var exchanges, channels, consumers int
	for _, v := range r.e.VHosts() {
		exchanges += len(v.Exchanges())
	}
	for _, q := range queues {
		consumers += q.ConsumerCount()
	}
	connections := r.e.Connections()
	for _, c := range connections {
		channels += len(c.Channels())
	}
	var kinds []fields
	for _, kind := range r.e.Profile().Exchanges {
		kinds = append(kinds, fields{"name": kind, "description": "AMQP " + kind + " exchange", "enabled": true})
	}
	version := r.e.Options().Profile.Version
	return fields{
		"product_name": "RabbitMQ", "product_version": version, "rabbitmq_version": version,
		"management_version": version, "cluster_name": "rabbitsim", "node": nodeName, "rates_mode": "none",
		"default_queue_type": r.e.Types()[0].Name, "exchange_types": kinds, "queue_totals": withCounts(fields{}, queues...),
		"object_totals": fields{"queues": len(queues), "exchanges": exchanges, "connections": len(connections), "channels": channels, "consumers": consumers},
	}, nil
}

func whoami(r *request) (any, error) {
	return fields{"name": r.user, "tags": []string{"administrator"}}, nil
}

func healthy(*request) (any, error) { return fields{"status": "ok"}, nil }

// A failedCheck is the reason that a health check gives for its 503.
type failedCheck string

func checkAlarms(r *request) (any, error) {
	if r.e.Blocked() {
		return failedCheck("There are alarms in effect in the cluster"), nil
	}
	return healthy(r)
}

func checkReady(r *request) (any, error) {
	if r.e.Refusing() {
		return failedCheck(engine.ErrRefused.Error()), nil
	}
	return healthy(r)
}

func exportDefinitions(r *request) (any, error) {
	if r.v != nil {
		return definitions.ExportVHost(r.e, r.v), nil
	}
	return definitions.Export(r.e), nil
}

func loadDefinitions(r *request) (any, error) {
	to := definitions.Target{VHost: "/"}
	if r.v != nil {
		to = definitions.Target{VHost: r.v.Name, Only: true}
	}
	return done, definitions.Load(r.Host, r.e, r.body, to)
}

func describeVHost(v *engine.VHost) fields {
	f := withCounts(definitions.VHost(v), v.Queues()...)
	f["tracing"], f["protected_from_deletion"], f["cluster_state"] = false, false, fields{nodeName: "running"}
	return f
}

func listVHosts(r *request) (any, error) { return describeAll(r.e.VHosts(), describeVHost), nil }

func getVHost(r *request) (any, error) { return describeVHost(r.v), nil }

func putVHost(r *request) (any, error) {
	s := op.PutVHost{Name: r.names[0], Description: r.body.Text("description", ""), Tags: r.body.Words("tags")}
	old := r.e.VHost(r.names[0])
	if old != nil {
		s.DefaultQueueType = old.DefaultQueueType
	}
	s.DefaultQueueType = r.body.Text("default_queue_type", r.body.Text("defaultqueuetype", s.DefaultQueueType))
	if r.body.Bool("tracing", false) {
		return nil, notSimulated("tracing to amq.rabbitmq.trace is not simulated")
	}
	return stored(old != nil), r.do(s)
}

func deleteVHost(r *request) (any, error) { return done, r.do(op.DeleteVHost{}) }

// putUser has nothing to keep on a server that lets anyone in.
func putUser(r *request) (any, error) {
	if r.Admits != nil {
		return nil, notSimulated("this server's users are fixed when it starts")
	}
	return status(http.StatusCreated), nil
}

func putPermission(r *request) (any, error) {
	v := r.e.VHost(r.names[0])
	if v == nil {
		return nil, errors.New("vhost_or_user_not_found")
	}
	definitions.CheckPermission(r.Host, v, r.names[1], r.body)
	return done, r.body.Err()
}
