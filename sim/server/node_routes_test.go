package server_test

import (
	"encoding/json"
	"net"
	"net/url"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

func TestNodeKeepsUsersPermissionsAndLimits(t *testing.T) {
	newNode(t).play(`
		guest PUT users/maker {"password":"p"} => 400 tags_not_present
		guest PUT users/maker {"tags":"","password":"p","password_hash":"YWJj"} => 400 both_password_and_password_hash_are_provided
		guest PUT users/maker {"tags":"","password_hash":"!!"} => 400
		guest GET users/maker => 404 Object Not Found
		guest PUT users/maker {"tags":["a","b"]} => 201
		guest PUT user-limits/maker/max-channels {"value":5} => 204
		guest PUT user-limits/maker/max-queues {"value":5} => 400
		guest PUT user-limits/nobody/max-channels {"value":5} => 400
		guest PUT users/maker {"tags":"a,b"} => 204
		guest GET users/maker => 200 {"name":"maker","password_hash":"","hashing_algorithm":"rabbit_password_hashing_sha256","tags":["a","b"],"limits":{"max-channels":5}}
		guest GET user-limits/maker => 200 [{"user":"maker","value":{"max-channels":5}}]
		guest DELETE user-limits/maker/max-channels => 204
		guest GET user-limits/maker => 200 []
		guest GET users/without-permissions?columns=name => 200 [{"name":"maker"}]
		guest PUT permissions/v/nobody {"configure":"","write":"","read":""} => 400 vhost_or_user_not_found
		guest PUT permissions/v/app {"configure":"(","write":"","read":""} => 400
		guest GET users/app/permissions => 200 [{"user":"app","vhost":"v","configure":"^c","write":"w","read":"r"}]
		guest GET permissions/w/guest => 200 {"user":"guest","vhost":"w","configure":".*","write":".*","read":".*"}
		guest DELETE permissions/w/app => 404
		guest PUT topic-permissions/v/app {"exchange":"x","write":"a","read":"b"} => 201
		guest GET vhosts/v/topic-permissions => 200 [{"user":"app","vhost":"v","exchange":"x","write":"a","read":"b"}]
		guest PUT vhost-limits/v/max-queues {"value":"x"} => 400
		guest PUT vhost-limits/v/max-queues {"value":5} => 204
		guest GET vhost-limits/v => 200 [{"vhost":"v","value":{"max-queues":5}}]
		guest DELETE vhosts/v => 204
		guest GET users/app/permissions => 200 []
		guest GET users/app/topic-permissions => 200 []
		guest POST users/bulk-delete {"users":["maker","nobody"]} => 204
		guest DELETE users/maker => 404`)
}

func TestNodeLoadsUsersFromDefinitions(t *testing.T) {
	newNode(t).play(`
		guest POST definitions {"users":[{"name":"maker","password":"maker","tags":["management"],"limits":{"max-channels":2}}],"permissions":[{"user":"maker","vhost":"w","configure":"^a","write":"","read":""}],"parameters":[{"vhost":"w","component":"vhost-limits","name":"limits","value":{"max-queues":3}}]} => 204
		maker GET vhosts => 200 "name":"w"
		maker PUT queues/w/a {"durable":true} => 201
		maker PUT queues/w/b {"durable":true} => 401
		guest GET user-limits/maker => 200 [{"user":"maker","value":{"max-channels":2}}]
		guest GET vhost-limits/w => 200 [{"vhost":"w","value":{"max-queues":3}}]
		guest POST definitions {"permissions":[{"user":"nobody","vhost":"w","configure":"","write":"","read":""}]} => 400`)
}

func TestNodeTagsGuardRoutesAndFilterListings(t *testing.T) {
	n := newNode(t)
	n.channel("guest")
	n.channel("app")
	n.play(`
		guest PUT users/watcher {"password":"watcher","tags":""} => 201
		watcher GET whoami => 401 Not management user
		nobody GET whoami => 401 Not_Authorized
		guest PUT users/watcher {"password":"watcher","tags":"monitoring"} => 204
		guest PUT users/maker {"password":"maker","tags":"policymaker"} => 201
		guest PUT permissions/v/maker {"configure":"","write":"","read":""} => 201
		guest PUT queues/v/q {"durable":true} => 201
		guest PUT queues/w/q {"durable":true} => 201
		app GET whoami?columns=name,tags => 200 {"name":"app","tags":["management"]}
		app GET users => 401 Not administrator user
		app GET definitions => 401 Not administrator user
		app GET vhosts/v => 401 Not administrator user
		app GET nodes => 401 Not monitor user
		watcher GET nodes?columns=running => 200 [{"running":true}]
		app GET queues/w => 401 User not authorised to access virtual host
		app GET queues/none => 404
		app GET vhost-limits/v => 200 []
		app GET vhost-limits/w => 401 User not authorised to access virtual host
		watcher GET vhost-limits/w => 200 []
		app GET vhosts => 200 "name":"v"
		app GET vhosts => 200 !"name":"w"
		watcher GET vhosts => 200 "name":"w"
		app GET queues?columns=vhost => 200 [{"vhost":"v"}]
		watcher GET queues?columns=vhost => 200 []
		app GET connections?columns=user => 200 [{"user":"app"}]
		app GET channels?columns=user => 200 [{"user":"app"}]
		watcher GET channels?columns=user&sort=user => 200 [{"user":"app"},{"user":"guest"}]
		app GET connections/username/guest => 401 User not authorised to access object
		app DELETE connections/username/guest => 401
		watcher DELETE connections/username/guest => 401
		app PUT policies/v/p {"pattern":"x","definition":{"max-length":1}} => 401 User not authorised to access object
		maker PUT policies/v/p {"pattern":"x","definition":{"max-length":1}} => 201
		maker PUT policies/w/p {"pattern":"x","definition":{"max-length":1}} => 401
		app GET policies?columns=name => 200 [{"name":"p"}]
		maker PUT operator-policies/v/p {"pattern":"x","definition":{"max-length":1}} => 401 Not administrator user
		app GET global-parameters => 401 User not authorised to access object
		maker GET global-parameters => 200
		maker PUT cluster-name {"name":"n"} => 401 Not administrator user`)
}

func TestNodeAppliesPermissionsOverHTTP(t *testing.T) {
	newNode(t).play(`
		guest PUT queues/v/q {"durable":true} => 201
		guest PUT exchanges/v/x {"type":"direct"} => 201
		app PUT queues/v/cwr {"durable":true} => 201
		app PUT queues/v/q2 {"durable":true} => 401 Access refused.
		app PUT exchanges/v/x2 {"type":"direct"} => 401 Access refused.
		app DELETE queues/v/q => 401 Access refused.
		app DELETE queues/v/q/contents => 401 Access refused.
		app DELETE exchanges/v/x => 401 Access refused.
		app POST bindings/v/e/x/q/cwr {} => 401 Access refused.
		app POST bindings/v/e/amq.direct/q/cwr {} => 201
		app POST queues/v/q/get {"count":1,"ackmode":"ack_requeue_true","encoding":"auto"} => 401 ACCESS_REFUSED - read access to queue 'q' in vhost 'v' refused for user 'app'
		app POST exchanges/v/x/publish {"properties":{},"routing_key":"","payload":"","payload_encoding":"string"} => 400 403 ACCESS_REFUSED - write access to exchange 'x' in vhost 'v' refused for user 'app'
		guest POST exchanges/v/amq.rabbitmq.trace/publish {"properties":{},"routing_key":"","payload":"","payload_encoding":"string"} => 400 403 ACCESS_REFUSED - cannot publish to internal
		app DELETE queues/v/cwr => 204
		guest DELETE permissions/v/guest => 204
		guest GET queues/v?columns=name => 200 [{"name":"q"}]
		guest PUT queues/v/q2 {"durable":true} => 401 Access refused.
		guest POST queues/v/q/get {"count":1,"ackmode":"ack_requeue_true","encoding":"auto"} => 401`)
}

func TestNodeKeepsHTTPFromAnExclusiveQueue(t *testing.T) {
	n := newNode(t)
	_, err := n.channel("guest").QueueDeclare("q", false, false, true, false, nil)
	require.NoError(t, err)
	n.play(`
		guest PUT queues/v/q {} => 400 cannot obtain exclusive access to locked queue 'q'
		guest DELETE queues/v/q/contents => 400 cannot obtain exclusive access to locked queue 'q'
		guest POST bindings/v/e/amq.direct/q/q {} => 400 cannot obtain exclusive access to locked queue 'q'
		guest POST queues/v/q/get {"count":1,"ackmode":"ack_requeue_true","encoding":"auto"} => 400 cannot obtain exclusive access to locked queue 'q'
		guest DELETE queues/v/q => 400 cannot obtain exclusive access to locked queue 'q'
		guest GET queues/v/q?columns=exclusive => 200 {"exclusive":true}`)
}

func TestNodeOrdersAndPagesListings(t *testing.T) {
	newNode(t).play(`
		guest PUT policies/v/a {"pattern":"x","priority":2,"definition":{"max-length":1}} => 201
		guest PUT policies/v/c {"pattern":"x","priority":1,"definition":{"max-length":1}} => 201
		guest PUT policies/v/b {"pattern":"x","priority":10,"definition":{"max-length":1}} => 201
		guest GET policies/v?columns=name,priority => 200 [{"name":"c","priority":1},{"name":"a","priority":2},{"name":"b","priority":10}]
		guest GET policies/w?page=1 => 200 []
		guest PUT queues/v/b {"durable":true,"arguments":{"x-max-length":9}} => 201
		guest PUT queues/v/a {"durable":true,"arguments":{"x-max-length":10}} => 201
		guest POST bindings/v/e/amq.direct/q/b {"routing_key":"1"} => 201
		guest POST bindings/v/e/amq.direct/q/a {"routing_key":"3"} => 201
		guest POST bindings/v/e/amq.direct/q/a {"routing_key":"2"} => 201
		guest GET exchanges/v/amq.direct/bindings/source?columns=destination,routing_key => 200 [{"destination":"a","routing_key":"2"},{"destination":"a","routing_key":"3"},{"destination":"b","routing_key":"1"}]
		guest GET queues/v?columns=name&sort=arguments.x-max-length => 200 [{"name":"b"},{"name":"a"}]
		guest GET queues/detailed?columns=name => 200 [{"name":"a"},{"name":"b"}]
		guest GET queues/v?columns=name&page=2&page_size=1 => 200 {"items":[{"name":"b"}],"item_count":1,"filtered_count":2,"total_count":2,"page":2,"page_count":2,"page_size":1}
		guest GET queues/w?page=1 => 200 {"items":[],"item_count":0,"filtered_count":0,"total_count":0,"page":1,"page_count":0,"page_size":100}
		guest GET queues/v?page=2&page_size=2 => 200 {"items":[],"item_count":0,"filtered_count":2,"total_count":2,"page":2,"page_count":1,"page_size":2}
		guest GET queues/v?page=3&page_size=2 => 400 page_out_of_range
		guest GET queues/v?columns=name&page=1&use_regex=true&name=%5E(%3F!A) => 200 "items":[{"name":"b"}]
		guest GET vhosts/w/connections?page=1 => 200 []
		guest GET vhosts/w/channels?page=1 => 200 []
		guest GET queues/v/a/bindings?columns=source,routing_key => 200 [{"source":"","routing_key":"a"},{"source":"amq.direct","routing_key":"2"},{"source":"amq.direct","routing_key":"3"}]
		guest POST exchanges/v/amq.default/publish {"routing_key":"a","payload":"","payload_encoding":"string","properties":{"delivery_mode":"2"}} => 400 delivery_mode
		guest GET queues/v?page=0 => 400 {"error":"invalid_pagination_parameters","reason":"Invalid pagination parameters: page number 0, page size undefined"}
		guest GET queues/v?page=1&page_size=501 => 400 page number 1, page size 501
		guest GET queues/v?page=x => 400 {"error":"bad_request","reason":"Pagination parameters are invalid"}
		guest GET queues/v?page=2 => 400 {"error":"page_out_of_range","reason":"Page out of range, page: 2 page size: 100, len: 2"}`)
}

func TestNodeForgetsADefaultQueueTypeThatAPutLeavesOut(t *testing.T) {
	newNode(t).play(`
		guest PUT vhosts/w {"default_queue_type":"quorum"} => 204
		guest PUT queues/w/before {"durable":true} => 201
		guest PUT vhosts/w {} => 204
		guest PUT queues/w/after {"durable":true} => 201
		guest GET queues/w?columns=type => 200 [{"type":"classic"},{"type":"quorum"}]`)
}

func TestNodeDescribesItself(t *testing.T) {
	n := newNode(t)
	n.connect("guest")
	_, port, err := net.SplitHostPort(n.amqp)
	require.NoError(t, err)
	n.play(`
		guest GET overview?columns=listeners.port => 200 "port":` + port + `
		guest GET health/checks/port-listener/` + port + ` => 200 {"status":"ok","port":` + port + `}
		guest GET health/checks/port-listener/1 => 503 No active listener
		guest GET health/checks/protocol-listener/amqp091 => 200 "ok"
		guest GET health/checks/protocol-listener/mqtt => 503 "mqtt"
		guest GET health/checks/certificate-expiration/1/days => 200 {"status":"ok"}
		guest GET health/checks/certificate-expiration/1/eons => 400 Time unit not recognised
		guest GET health/checks/node-is-quorum-critical => 200 {"status":"ok","reason":"single node cluster"}
		guest GET nodes/none => 404
		guest GET feature-flags => 200 "quorum_queue"
		guest PUT feature-flags/quorum_queue/enable {} => 204
		guest PUT feature-flags/none/enable {} => 400 unsupported
		guest GET deprecated-features => 200 "global_qos"
		guest PUT global-parameters/g {"value":[1,null,{"a":"b"}]} => 201
		guest GET global-parameters/g => 200 {"name":"g","value":[1,null,{"a":"b"}]}
		guest DELETE global-parameters/g => 204
		guest DELETE global-parameters/g => 404
		guest PUT cluster-name {"name":"renamed"} => 204
		guest GET cluster-name => 200 {"name":"renamed"}
		guest GET global-parameters/cluster_name => 200 {"name":"cluster_name","value":"renamed"}`)
	require.Equal(t, "renamed", n.connect("guest").Properties["cluster_name"])
	n.play(`guest DELETE global-parameters/cluster_name => 204`)
	if n.profile == sim.RabbitMQ313 {
		n.play(`
			guest GET health/checks/is-in-service => 404
			guest GET health/checks/node-is-mirror-sync-critical => 200`)
	} else {
		n.play(`
			guest GET health/checks/is-in-service => 200
			guest GET health/checks/node-is-mirror-sync-critical => 404`)
	}
}

func TestNodeCountsMessages(t *testing.T) {
	n := newNode(t)
	ch := n.channel("guest")
	require.NoError(t, declares("q", nil)(ch))
	require.NoError(t, declares("quorum", amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 3, "x-single-active-consumer": true})(ch))
	require.NoError(t, ch.Confirm(false))
	for _, p := range []amqp.Publishing{text("a"), text("bb"), {Body: []byte("cccc"), DeliveryMode: amqp.Persistent}} {
		confirm, err := ch.PublishWithDeferredConfirm("", "q", false, false, p)
		require.NoError(t, err)
		require.True(t, confirm.Wait())
	}
	require.NoError(t, ch.Publish("", "nowhere", false, false, text("")))
	for i := range 2 {
		d, _, err := ch.Get("q", false)
		require.NoError(t, err)
		if i == 0 {
			require.NoError(t, d.Ack(false))
		}
	}
	for _, tag := range []string{"first", "second"} {
		_, err := ch.Consume("quorum", tag, false, false, false, false, nil)
		require.NoError(t, err)
	}
	n.play(`
		guest GET queues/v/q?columns=message_bytes,message_bytes_ready,message_bytes_unacknowledged,message_bytes_persistent,messages_persistent => 200 {"message_bytes":6,"message_bytes_ready":4,"message_bytes_unacknowledged":2,"message_bytes_persistent":4,"messages_persistent":1}
		guest GET queues/v/q?columns=message_stats.publish,message_stats.get,message_stats.ack,message_stats.deliver_get => 200 {"message_stats":{"publish":3,"get":2,"ack":1,"deliver_get":2}}
		guest GET exchanges/v/amq.default?columns=message_stats.publish_in,message_stats.publish_out => 200 {"message_stats":{"publish_in":4,"publish_out":3}}
		guest GET vhosts/v/channels?columns=confirm,consumer_count,messages_unacknowledged,message_stats.confirm,message_stats.drop_unroutable => 200 [{"confirm":true,"consumer_count":2,"messages_unacknowledged":1,"message_stats":{"confirm":4,"drop_unroutable":1}}]
		guest GET queues/v/quorum?columns=single_active_consumer_tag => 200 {"single_active_consumer_tag":"first"}
		guest GET queues/v/quorum?columns=leader,members,online => 200 "online":["
		guest GET consumers/v?columns=active => 200 "active":false
		guest GET consumers/v?columns=activity_status => 200 "single_active"
		guest GET consumers/v?columns=activity_status => 200 "waiting"`)
	if n.profile == sim.RabbitMQ313 {
		n.play(`guest GET queues/v/quorum?columns=delivery_limit => 200 !delivery_limit`)
	} else {
		n.play(`
			guest GET queues/v/quorum?columns=delivery_limit => 200 {"delivery_limit":3}
			guest PUT queues/v/endless {"durable":true,"arguments":{"x-queue-type":"quorum","x-delivery-limit":-1}} => 201
			guest GET queues/v/endless?columns=delivery_limit => 200 {"delivery_limit":"unlimited"}`)
	}
	connection := url.PathEscape(n.onlyConnection())
	n.play(`
		guest GET connections/` + connection + `/channels?columns=number => 200 [{"number":1}]
		guest GET channels/` + connection + `%20(1) => 200 "consumer_tag":"second"
		app GET channels/` + connection + `%20(1) => 401
		app DELETE connections/` + connection + ` => 401`)
}

// onlyConnection returns the name of the one connection to the vhost "v".
func (n *node) onlyConnection() string {
	var list []struct{ Name string }
	_, reply := n.request("guest", "GET", "vhosts/v/connections", "")
	require.NoError(n.t, json.Unmarshal([]byte(reply), &list))
	require.Len(n.t, list, 1)
	return list[0].Name
}
