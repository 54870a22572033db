package server_test

import (
	"net"
	"testing"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/serve/management"
	"github.com/rabbitsim/rabbitsim/sim"
)

func TestHealthChecksFollowTheListeners(t *testing.T) {
	r := inMemory(t)
	remove := assembly.Of(r.server).API.Listeners.Add(management.Listener{
		Protocol: "amqp/ssl", Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 5671}, Expires: time.Now().AddDate(0, 0, 10),
	})
	r.exchanges(`
		GET /api/overview => 200 "port":5671,"protocol":"amqp/ssl","tls":true
		GET /api/health/checks/protocol-listener/amqps => 200
		GET /api/health/checks/protocol-listener/amqps,amqp => 503 "missing":["amqp"]
		GET /api/health/checks/certificate-expiration/1/weeks => 200
		GET /api/health/checks/certificate-expiration/2/weeks => 503 Certificates expiring`)
	remove()
	r.exchanges(`GET /api/health/checks/port-listener/5671 => 503 "ports":[]`)
}

func TestFeaturesFollowTheProfile(t *testing.T) {
	inMemory(t).exchanges(`
		PUT /api/feature-flags/khepri_db/enable => 204
		GET /api/deprecated-features/used => 200 []
		PUT /api/queues/%2F/q {"durable":false} => 201
		GET /api/deprecated-features/used => 200 transient_nonexcl_queues`)
	rigFor(t, sim.New(sim.WithProfile(sim.RabbitMQ41))).exchanges(`
		PUT /api/feature-flags/khepri_db/enable => 501
		PUT /api/feature-flags/rabbitmq_4.2.0/enable => 400 unsupported`)
	rigFor(t, sim.New(sim.WithProfile(sim.RabbitMQ313))).exchanges(`
		GET /api/vhosts => 200 "default_queue_type":"undefined","description":"Default virtual host"
		GET /api/vhosts => 200 "metadata":{"description":"Default virtual host","tags":[]}
		GET /api/global-parameters?columns=name => 200 [{"name":"internal_cluster_id"}]`)
}
