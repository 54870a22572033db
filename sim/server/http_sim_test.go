package server_test

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHTTPNextDeadlineAndStories(t *testing.T) {
	inMemory(t).exchanges(`
		GET /sim/clock/next => 200 {"pending":false}
		POST /sim/clock/next => 409 nothing is due
		PUT /api/queues/%2F/q {"durable":true,"arguments":{"x-message-ttl":1500}} => 201
		POST /api/exchanges/%2F/amq.default/publish {"routing_key":"q","payload":"order-1","payload_encoding":"string","properties":{}} => 200
		GET /sim/clock/next => 200 "in":"1.5s","in_ms":1500,"pending":true,"queue":"q"
		GET /sim/losses => 200 {"events":[],"total":0}
		POST /sim/clock/next => 200 "elapsed_ms":1500
		GET /sim/losses => 200 "body":"order-1"
		GET /sim/trace => 200 "kind":"queue-declared"
		GET /sim/stories?message=order-1 => 200 "kind":"died","lost":true
		GET /sim/stories?message=order-2 => 200 []
		GET /sim/stories => 400 name a message`)
}

func TestHTTPStoriesFoldRepeatsAndNameTheOriginal(t *testing.T) {
	r := inMemory(t)
	_, ch := r.channel("work", "parking")
	require.NoError(t, ch.Publish("", "work", false, false, text("job")))
	for i := range 51 {
		d, _, err := ch.Get("work", false)
		require.NoError(t, err)
		if i < 50 {
			require.NoError(t, d.Nack(false, true))
		}
	}
	require.NoError(t, ch.Publish("", "parking", false, false, text("job")))
	r.exchanges(`
		GET /sim/stories?message=job => 200 "text":"(the last 2 of these lines, 50 times in all, until 0s)","times":50}],"message":1,
		GET /sim/stories?message=job => 200 {"copy_of":1,"events":[`)
}

func TestHTTPFaultsOfTheWholeBroker(t *testing.T) {
	r := inMemory(t)
	const publish = `POST /api/exchanges/%2F/amq.default/publish {"routing_key":"q","payload":"a","payload_encoding":"string","properties":{}}`
	conn, _ := r.channel("q")
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	r.exchanges(publish + ` => 200
		POST /sim/restart => 204`)
	assert.Equal(t, 320, receive(t, closed).Code)
	assert.Empty(t, r.bodies("q"))

	conn, ch := r.channel()
	require.NoError(t, ch.Confirm(false))
	closed, blocked := conn.NotifyClose(make(chan *amqp.Error, 1)), conn.NotifyBlocked(make(chan amqp.Blocking, 2))
	r.exchanges(`
		POST /sim/faults/nack-next {"n":2} => 400 not one of the fields count
		POST /sim/faults/nack-next => 204
		POST /sim/faults/block-publishers => 204`)
	confirm, err := ch.PublishWithDeferredConfirm("", "q", false, false, text("a"))
	require.NoError(t, err)
	assert.True(t, receive(t, blocked).Active)
	r.exchanges(`POST /sim/faults/unblock-publishers => 204`)
	assert.False(t, confirm.Wait())
	assert.False(t, ch.IsClosed())

	r.exchanges(`
		POST /sim/faults/refuse-connections => 204
		POST /sim/faults/drop-connections => 204`)
	assert.NotNil(t, receive(t, closed))
	_, err = r.connect()
	assert.Error(t, err)
	r.exchanges(`POST /sim/faults/accept-connections => 204`)
	r.channel()
}

func TestHTTPFaultsInFlight(t *testing.T) {
	r := overTCP(t)
	_, ch := r.channel("q")
	require.NoError(t, ch.Confirm(false))
	r.exchanges(`
		POST /sim/faults {"kind":"cutt"} => 400 cutt
		POST /sim/faults {"kind":"cut","quue":"q"} => 400 quue
		POST /sim/faults {"kind":"delay","for":5} => 400 for
		POST /sim/faults {"kind":"delay","for":"soon"} => 400 must be a duration
		POST /sim/faults {"kind":"cut","nth":-1} => 400 nth
		GET /sim/faults => 200 []
		POST /sim/faults {"kind":"cut","at":"confirm","queue":"q"} => 200 "id":0,"kind":"cut","struck":false`)
	confirm, err := ch.PublishWithDeferredConfirm("", "q", false, false, text("a"))
	require.NoError(t, err)
	assert.False(t, confirm.Wait())
	assert.Equal(t, []string{"a"}, r.bodies("q"))

	for _, clear := range []string{"DELETE /sim/faults", "POST /sim/reset"} {
		r.exchanges(`
			POST /sim/faults {"kind":"cut"} => 200
			GET /sim/faults => 200 "struck":false
			` + clear + ` => 204
			GET /sim/faults => 200 []`)
		r.channel()
	}
	r.exchanges(strings.Repeat(`POST /sim/faults {"kind":"cut"} => 200`+"\n", 10_000) + `POST /sim/faults {"kind":"cut"} => 400 the limit is 10000`)
}
