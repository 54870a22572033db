package server_test

import (
	"bytes"
	"encoding/json"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/benbjohnson/clock"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

func (r *rig) request(method, path, body string, headers ...string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	r.server.Handler().ServeHTTP(reply, request)
	return reply
}

// exchanges plays lines of the form "METHOD PATH [BODY] => STATUS [PART OF THE REPLY]".
func (r *rig) exchanges(lines string) {
	r.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		sent, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		words := strings.SplitN(sent+" ", " ", 3)
		status, part, _ := strings.Cut(want, " ")
		reply := r.request(words[0], words[1], words[2], "Content-Type", "application/json")
		assert.Equal(r.t, status, strconv.Itoa(reply.Code), "%s\n%s", sent, reply.Body)
		assert.Contains(r.t, reply.Body.String(), part, sent)
	}
}

func TestHTTPVHosts(t *testing.T) {
	inMemory(t).exchanges(`
		PUT /api/vhosts/shop {"default_queue_type":"quorum"} => 201
		PUT /api/vhosts/shop {"tags":"a,b","default_queue_type":"quorum"} => 204
		PUT /api/vhosts/shop {"default_queue_type":"fast"} => 400 not classic, quorum or stream
		PUT /api/vhosts/shop {"tracing":true} => 501
		GET /api/vhosts?columns=name,metadata.tags => 200 [{"metadata":{"tags":[]},"name":"/"},{"metadata":{"tags":["a","b"]},"name":"shop"}]
		PUT /api/permissions/shop/app {"configure":".*","write":".*","read":".*"} => 201
		PUT /api/permissions/shop/app {} => 400
		PUT /api/permissions/none/app {} => 400 vhost_or_user_not_found
		PUT /api/queues/shop/q {"durable":true} => 201
		GET /api/queues/shop/q => 200 "type":"quorum"
		GET /api/overview => 200 "object_totals":{"channels":0,"connections":0,"consumers":0,"exchanges":14,"queues":1}
		DELETE /api/vhosts/shop => 204
		GET /api/vhosts/shop => 404 Object Not Found
		PUT /api/queues/shop/q => 404 vhost_not_found`)
}

func TestHTTPQueuesAndPolicies(t *testing.T) {
	inMemory(t).exchanges(`
		GET /api/queues/%2F => 200 []
		PUT /api/queues/%2F/q {"arguments":{"x-max-length":5}} => 201
		PUT /api/queues/%2f/q {"arguments":{"x-max-length":5},"durable":"false"} => 204
		PUT /api/queues/%2F/q => 400 "reason":"inequivalent arg 'x-max-length'
		PUT /api/queues/%2F/amq.q => 401
		PUT /api/queues/%2F/r {"durable":"no"} => 400 must be true or false
		PUT /api/queues/%2F/r {x => 400 line 1, column 2
		PUT /api/queues/%2F/.. => 201
		PUT /api/queues/%2F/a%2Fb%20c => 201
		GET /api/queues?columns=name&sort=name&sort_reverse=true => 200 [{"name":"q"},{"name":"a/b c"},{"name":".."}]
		GET /api/queues?columns=name&page=2&page_size=1&name=^[A-Z]&use_regex=true => 200 {"filtered_count":2,"item_count":1,"items":[{"name":"q"}],"page":2,"page_count":2,"page_size":1,"total_count":3}
		GET /api/queues?page=9223372036854775807 => 400 page_out_of_range
		GET /api/queues?page=1&page_size=0 => 400
		PUT /api/policies/%2F/p {"pattern":"^q","definition":{"max-length":3,"expires":9000}} => 201
		PUT /api/policies/%2F/p {"pattern":"^q","definition":{"max-length":3,"expires":8000}} => 204
		PUT /api/policies/%2F/p {"pattern":"^q","definition":{"ha-mode":"all"}} => 400
		PUT /api/policies/%2F/p {"pattern":"^q","apply-to":"","definition":{"max-length":3}} => 400 apply-to
		PUT /api/policies/%2F/p {"definition":{"max-length":3}} => 400 is missing
		PUT /api/operator-policies/%2F/o {"pattern":"","definition":{"max-length":4,"expires":7000}} => 201
		GET /api/policies => 200 [{"apply-to":"all","definition":{"expires":8000,"max-length":3},"name":"p","pattern":"^q","priority":0,"vhost":"/"}]
		GET /api/queues/%2F/q?columns=policy,operator_policy,effective_policy_definition => 200 {"effective_policy_definition":{"expires":7000,"max-length":3},"operator_policy":"o","policy":"p"}
		DELETE /api/policies/%2F/o => 404
		DELETE /api/operator-policies/%2F/o => 204
		POST /api/exchanges/%2F/amq.default/publish {"routing_key":"q","properties":{},"payload":"a","payload_encoding":"string"} => 200
		DELETE /api/queues/%2F/q?if-empty=true => 400 not empty
		DELETE /api/queues/%2F/q/contents => 204
		DELETE /api/queues/%2F/q?if-empty=true => 204
		DELETE /api/queues/%2F/q => 404`)
}

func TestHTTPExchangesAndBindings(t *testing.T) {
	r := inMemory(t)
	r.exchanges(`
		PUT /api/queues/%2F/q => 201
		PUT /api/exchanges/%2F/x {"type":"topic"} => 201
		PUT /api/exchanges/%2F/x {"type":"direct"} => 400 inequivalent arg 'type'
		PUT /api/exchanges/%2F/y {"type":"x-delayed-message"} => 400 unknown exchange type
		GET /api/exchanges/%2F/x => 200 "durable":false
		POST /api/bindings/%2F/e/x/q/none => 404 no queue 'none'
		POST /api/bindings/%2F/e/x/q/q => 201
		POST /api/bindings/%2F/e/x/q/q {"routing_key":"a.#"} => 201
		POST /api/bindings/%2F/e/x/e/amq.topic {"routing_key":"k"} => 201
		GET /api/queues/%2F/q/bindings?columns=source,properties_key => 200 [{"properties_key":"q","source":""},{"properties_key":"~","source":"x"},{"properties_key":"a.%23","source":"x"}]
		GET /api/exchanges/%2F/amq.topic/bindings/destination?columns=source => 200 [{"source":"x"}]
		DELETE /api/bindings/%2F/e/x/q/q/~ => 204
		DELETE /api/bindings/%2F/e/x/q/q/~ => 404
		DELETE /api/bindings/%2F/e/x/q/q/a.%2523 => 204
		DELETE /api/exchanges/%2F/x?if-unused=true => 400 in use
		DELETE /api/bindings/%2F/e/x/e/amq.topic/k => 204
		DELETE /api/exchanges/%2F/amq.topic => 401`)
	location := r.request("POST", "/api/bindings/%2F/e/x/q/q", `{"routing_key":"a/b c","arguments":{"n":1.0}}`).Header().Get("Location")
	r.exchanges(`
		GET /api/bindings/%2F/e/x/q/` + location + ` => 200 "arguments":{"n":1.0}
		DELETE /api/bindings/%2F/e/x/q/` + location + ` => 204
		GET /api/exchanges/%2F/x/bindings/source => 200 []
		DELETE /api/exchanges/%2F/x => 204`)
}

func TestHTTPMessages(t *testing.T) {
	const publish = `POST /api/exchanges/%2F/amq.default/publish {"payload_encoding":"base64","routing_key":`
	r := inMemory(t)
	r.exchanges(`
		PUT /api/queues/%2F/dead => 201
		PUT /api/queues/%2F/q {"arguments":{"x-max-length":2,"x-overflow":"reject-publish","x-dead-letter-exchange":"","x-dead-letter-routing-key":"dead"}} => 201
		` + publish + `"none","payload":"","properties":{}} => 200 {"routed":false}
		` + publish + `"q","payload":"!","properties":{}} => 400
		` + publish + `"q","payload":"","properties":{"priority":256}} => 400 from 0 to 255
		` + publish + `"q","payload":"","properties":{"expiration":"x"}} => 400 406 PRECONDITION_FAILED
		` + publish + `"q","payload":"YWI=","properties":{}} => 200 {"routed":true}
		` + publish + `"q","payload":"/w==","properties":{"priority":0,"timestamp":5,"message_id":"m","headers":{"n":[1.5]}}} => 200
		` + publish + `"q","payload":"","properties":{}} => 400 Check queue limits
		POST /api/queues/%2F/q/get {"count":9,"ackmode":"ack_requeue_true","encoding":"auto"} => 200 "payload":"/w==","payload_bytes":1,"payload_encoding":"base64","properties":{"headers":{"n":[1.5]},"message_id":"m","priority":0,"timestamp":5}
		POST /api/queues/%2F/q/get {"count":"1","ackmode":"reject_requeue_false","encoding":"auto","truncate":1} => 200 [{"exchange":"","message_count":1,"payload":"a","payload_bytes":2,"payload_encoding":"string","properties":[],"redelivered":true,"routing_key":"q"}]
		POST /api/queues/%2F/q/get {"count":1,"ackmode":"ack_requeue_false","encoding":"base64"} => 200 "message_count":0
		POST /api/queues/%2F/q/get {"count":1,"ackmode":"ack_requeue_false","encoding":"auto"} => 200 []
		POST /api/queues/%2F/q/get {"count":1,"ackmode":"ack","encoding":"auto"} => 400
		POST /api/queues/%2F/dead/get {"count":1,"ackmode":"ack_requeue_true","encoding":"auto"} => 200 "reason":"rejected","routing-keys":["q"],"time":1767225600
		GET /api/connections => 200 []
		GET /api/health/checks/alarms => 200 {"status":"ok"}`)
	r.BlockPublishers()
	r.exchanges(publish + `"q","payload":"","properties":{}} => 503
		GET /api/health/checks/alarms => 503 "status":"failed"`)
}

func TestHTTPClosesAConnection(t *testing.T) {
	r := overTCP(t)
	conn, ch := r.channel("q")
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	_, err := ch.Consume("q", "worker", false, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, ch.Publish("", "q", false, false, text("abc")))
	r.exchanges(`
		GET /api/queues/%2F/q?columns=messages_unacknowledged,message_bytes,consumer_details.consumer_tag => 200 {"consumer_details":[{"consumer_tag":"worker"}],"message_bytes":3,"messages_unacknowledged":1}
		GET /api/connections/username/guest?columns=channels,peer_host,state => 200 [{"channels":1,"peer_host":"127.0.0.1","state":"running"}]`)

	var list []struct{ Name string }
	require.NoError(t, json.Unmarshal(r.request("GET", "/api/connections", "").Body.Bytes(), &list))
	path := "/api/connections/" + url.PathEscape(list[0].Name)
	assert.Equal(t, http.StatusNoContent, r.request("DELETE", path, "", "X-Reason", "upgrade").Code)
	assert.Equal(t, "CONNECTION_FORCED - upgrade", receive(t, closed).Reason)
	assert.Equal(t, []string{"abc"}, r.bodies("q"))
	r.exchanges("DELETE " + path + " => 404")
}

func TestHTTPDefinitions(t *testing.T) {
	r := inMemory(t)
	r.exchanges(`
		POST /api/definitions {"vhosts":[{"name":"a"}],"queues":[{"name":"q","vhost":"a"},{}]} => 400 queue number 2
		GET /api/vhosts/a => 404
		POST /api/definitions {"vhosts":[{"name":"a"}],"queues":[{"name":"q","vhost":"a"}]} => 204
		GET /api/definitions?columns=queues.vhost => 200 {"queues":[{"vhost":"a"}]}
		POST /api/definitions/a {"vhosts":[{"name":"b"}],"queues":[{"name":"r","vhost":"b"}]} => 204
		GET /api/definitions/a?columns=queues.name,queues.vhost => 200 {"queues":[{"name":"q"},{"name":"r"}]}
		POST /api/definitions/b {} => 404`)

	var form bytes.Buffer
	w := multipart.NewWriter(&form)
	require.NoError(t, w.WriteField("file", r.request("GET", "/api/definitions/a", "").Body.String()))
	require.NoError(t, w.Close())
	assert.Equal(t, http.StatusNoContent, r.request("POST", "/api/definitions", form.String(), "Content-Type", w.FormDataContentType()).Code)
	assert.Len(t, r.Queues(), 2)
}

func TestHTTPClockAndReset(t *testing.T) {
	r := inMemory(t)
	conn, _ := r.channel("kept")
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	r.exchanges(`
		PUT /api/queues/%2F/q {"arguments":{"x-expires":1500}} => 201
		POST /sim/clock/advance {"by":"1499ms"} => 200
		GET /api/queues/%2F/q => 200
		POST /sim/clock/advance {"by":"1ms"} => 200 {"clock":"manual","elapsed":"1.5s","elapsed_ms":1500,"now":"2026-01-01T00:00:01.5Z"}
		GET /api/queues/%2F/q => 404
		POST /sim/clock/advance {"by":"-1s"} => 400 does not go back
		POST /sim/clock/advance {"by":"2 days"} => 400 must be a duration
		POST /sim/clock/advance {"by":5} => 400 must be text
		POST /sim/clock/advance => 400 is missing
		GET /sim/reset => 405
		POST /sim/reset => 204
		GET /sim/clock => 200 "elapsed":"0s"
		GET /api/queues => 200 []`)
	assert.Equal(t, 320, receive(t, closed).Code)

	rigFor(t, sim.New(sim.WithClock(clock.New()))).exchanges(`POST /sim/clock/advance {"by":"1s"} => 409 --clock manual`)
}

func TestHTTPRefusals(t *testing.T) {
	r := inMemory(t)
	r.exchanges(`
		GET /api/shovels => 501 not_simulated
		POST /api/queues/%2F/q => 405 GET, PUT, DELETE`)
	assert.Equal(t, http.StatusRequestEntityTooLarge, r.request("PUT", "/api/queues/%2F/q", strings.Repeat(" ", 32<<20+1)).Code)
	assert.Equal(t, http.StatusForbidden, r.request("PUT", "/api/queues/%2F/q", "", "Origin", "https://site.example").Code)
	assert.Equal(t, http.StatusUnsupportedMediaType, r.request("POST", "/api/definitions", `{"queues":[{"name":"q"}]}`).Code)
	assert.Empty(t, r.Queues())
}

func TestHTTPChecksUsers(t *testing.T) {
	r := inMemory(t, server.WithUser("a", "b"))
	r.exchanges(`POST /sim/reset => 401`)
	const right, wrong = "Basic YTpi", "Basic YTpj"
	assert.Equal(t, http.StatusUnauthorized, r.request("GET", "/api/whoami", "", "Authorization", wrong).Code)
	assert.Contains(t, r.request("GET", "/api/whoami", "", "Authorization", right).Body.String(), `"name":"a"`)
	assert.Equal(t, http.StatusCreated, r.request("PUT", "/api/users/c", `{"password":"d","tags":"administrator"}`, "Authorization", right).Code)
	assert.Equal(t, http.StatusOK, r.request("GET", "/api/whoami", "", "Authorization", "Basic Yzpk").Code)
}

func TestHTTPAsksForCredentialsFromTheFirstUserUntilAReset(t *testing.T) {
	r := inMemory(t)
	r.exchanges(`
		GET /api/users => 200
		PUT /api/users/a {"password":"b","tags":"administrator"} => 201
		GET /api/users => 401
		GET /sim/trace => 401`)
	assert.Equal(t, http.StatusNoContent, r.request("POST", "/sim/reset", "", "Authorization", "Basic YTpi").Code)
	r.exchanges(`GET /api/users => 200`)
}

// elsewhere makes its clients seem to come from another machine.
type elsewhere struct{ net.Listener }

func (l elsewhere) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return distant{c}, err
}

type distant struct{ net.Conn }

func (distant) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestAClientFromBeyondLoopbackNeedsAUsersPassword(t *testing.T) {
	option, _, err := sim.ParseConfig("loopback_users.guest = false\nloopback_users.near = true")
	require.NoError(t, err)
	t.Run("open", func(t *testing.T) { checkDistantLogins(t, inMemory(t)) })
	t.Run("loopback_users", func(t *testing.T) {
		r := rigFor(t, sim.New(option), server.WithUser("guest", "guest"), server.WithUser("near", "near"))
		checkDistantLogins(t, r)
		_, err := amqp.DialConfig("amqp://near:near@rabbitsim/", amqp.Config{Dial: r.dial})
		assert.NoError(t, err)
	})
}

func checkDistantLogins(t *testing.T, r *rig) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = r.server.Serve(elsewhere{l}) }()
	web := httptest.NewUnstartedServer(r.server.Handler())
	web.Listener = elsewhere{web.Listener}
	web.Start()
	defer web.Close()
	for login, admitted := range map[string]bool{"guest:guest": true, "guest:wrong": false, "near:near": false, assembly.Of(r.server).Login.String(): false} {
		_, err := amqp.Dial("amqp://" + login + "@" + l.Addr().String())
		assert.Equal(t, admitted, err == nil, "%s: %v", login, err)
		reply, err := web.Client().Get("http://" + login + "@" + web.Listener.Addr().String() + "/api/users")
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		assert.Equal(t, admitted, reply.StatusCode == http.StatusOK, login)
	}
}
