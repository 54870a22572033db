package management

import (
	"mime"
	"net/http"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

const nodeName = engine.NodeName

func overview(r *request) (any, error) {
	vhosts := r.visibleVHosts()
	queues := queuesOf(vhosts)
	var exchanges, channels, consumers int
	var counts engine.Counts
	for _, v := range vhosts {
		exchanges += len(v.Exchanges())
		counts.Add(&v.Counts)
	}
	for _, q := range queues {
		consumers += q.ConsumerCount()
	}
	connections := inVHost.find(r)
	for _, c := range connections {
		channels += len(c.Channels())
	}
	version := r.e.Options().Profile.Version
	f := fields{
		"product_name": "RabbitMQ", "product_version": version, "rabbitmq_version": version,
		"management_version": version, "cluster_name": r.e.ClusterName(), "node": nodeName, "rates_mode": "none",
		"default_queue_type": r.e.Types()[0].Name, "exchange_types": exchangeTypes(r.e),
		"queue_totals": withCounts(fields{}, queues...), "message_stats": messageStats(&counts),
		"object_totals": fields{"queues": len(queues), "exchanges": exchanges, "connections": len(connections), "channels": channels, "consumers": consumers},
	}
	if r.is(access.Monitoring) {
		f["listeners"] = sorted(describeAll(r.Listeners.snapshot(), describeListener), "protocol", "port")
	}
	return f, nil
}

func exchangeTypes(e *engine.Engine) (kinds []fields) {
	for _, kind := range e.Profile().Exchanges {
		kinds = append(kinds, fields{"name": kind, "description": "AMQP " + kind + " exchange", "enabled": true})
	}
	return kinds
}

func getVersion(r *request) (any, error) { return r.e.Profile().Version, nil }

func describeNode(e *engine.Engine) fields {
	return fields{
		"name": nodeName, "type": "disc", "running": true, "being_drained": false, "partitions": []string{}, "cluster_links": []fields{},
		"mem_alarm": e.Blocked(), "disk_free_alarm": false, "uptime": e.Now().Milliseconds(), "rates_mode": "none", "exchange_types": exchangeTypes(e),
	}
}

func listNodes(r *request) (any, error) { return []fields{describeNode(r.e)}, nil }

func getNode(r *request) (any, error) {
	if r.names[0] != nodeName {
		return nil, errNotFound
	}
	return describeNode(r.e), nil
}

func exportDefinitions(r *request) (any, error) {
	if r.v != nil {
		return definitions.ExportVHost(r.e, r.v), nil
	}
	return definitions.Export(r.e), nil
}

func loadDefinitions(r *request) (any, error) {
	kind, _, _ := mime.ParseMediaType(r.http.Header.Get("Content-Type"))
	if kind != "application/json" && kind != "multipart/form-data" {
		return nil, &refusal{http.StatusUnsupportedMediaType, "unsupported_media_type", "send definitions with the header Content-Type: application/json, or as a form"}
	}
	to := definitions.Target{VHost: r.e.Options().Access.VHost}
	if r.v != nil {
		to = definitions.Target{VHost: r.v.Name, Only: true}
	}
	to.Exact = true
	return done, definitions.Load(r.Host, r.e, r.body, to)
}
