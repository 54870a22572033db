package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

func TestQueuesTakeTurnsAtAGlobalPrefetch(t *testing.T) {
	r := newRig(t)
	ch := r.channel()
	require.NoError(t, ch.Prefetch(1, sim.Global))
	consumers, served := map[string]*sim.Consumer{}, map[string]int{}
	for _, q := range []string{"a", "b", "c"} {
		r.declare(q, nil)
		r.publish(q, make([]string, 300)...)
		c, err := ch.Consume(q, q, nil)
		require.NoError(t, err)
		consumers[q] = c
	}
	for tag := range uint64(299) {
		require.NoError(t, ch.Ack(tag+1))
	}
	for q, c := range consumers {
		served[q] = len(received(c))
	}
	assert.Equal(t, map[string]int{"a": 100, "b": 100, "c": 100}, served)
}

// The texts are RabbitMQ 4.2.5's. A recording cannot hold them, as they name its virtual host in Erlang's way.
func TestCommitAfterItsQueueWasDeleted(t *testing.T) {
	for name, term := range map[string]string{
		"jobs":             `{not_found,{resource,<<"/">>,queue,<<"jobs">>}}`,
		"jobs.eu.1":        `{not_found, {resource,<<"/">>,queue,<<"jobs.eu.1">>}}`,
		"jobs.europe.west": `{not_found, {resource,<<"/">>,queue, <<"jobs.europe.west">>}}`,
	} {
		r := newRig(t)
		r.declare(name, nil)
		r.declare("other", nil)
		r.publish("other", "acked")
		ch := r.channel()
		require.NoError(t, ch.TxSelect())
		require.NoError(t, ch.Ack(r.get(ch, "other").Tag))
		for _, m := range [][2]string{{"other", "before"}, {name, "lost"}, {"other", "after"}} {
			_, err := ch.Publish("", m[0], sim.Message{Body: []byte(m[1])})
			require.NoError(t, err)
		}
		_, err := r.DeleteQueue(name)
		require.NoError(t, err)
		err = ch.TxCommit()
		require.ErrorIs(t, err, sim.ErrResourceError)
		assert.Equal(t, "506 RESOURCE_ERROR - failed to deliver message: "+term, strings.Join(strings.Fields(err.Error()), " "))
		r.holds("other", "acked", "before")
	}
}

func TestReplyAddressIsARouteLikeAnyOther(t *testing.T) {
	const replyTo = "amq.rabbitmq.reply-to"
	r := newRig(t)
	r.declare("requests", nil)
	ch := r.channel()
	replies, err := ch.Consume(replyTo, "", nil, sim.AutoAck)
	require.NoError(t, err)
	_, err = ch.Publish("", "requests", sim.Message{ReplyTo: replyTo})
	require.NoError(t, err)
	address := r.peek("requests")[0].ReplyTo

	r.send("nowhere", sim.Message{Body: []byte("cc"), Headers: sim.Table{"CC": []any{address, address}}})
	r.declare("full", to(address, sim.Table{"x-max-length": 0}))
	r.publish("full", "dead letter")
	assert.Equal(t, []string{"cc", "dead letter"}, bodies(received(replies)))
	assert.Empty(t, r.Warnings())

	require.NoError(t, ch.Close())
	o, err := r.Publish("", address, sim.Message{}, sim.Mandatory)
	require.NoError(t, err)
	assert.False(t, o.Returned, "it was given out")
}

func TestContentHeaderMustFitInAFrame(t *testing.T) {
	r := newRig(t)
	r.declare("q", nil)
	ch := r.channel()
	publish := func(size int) error {
		_, err := ch.Publish("", "q", sim.Message{Headers: sim.Table{"big": strings.Repeat("x", size)}})
		return err
	}
	require.NoError(t, publish(131_045))
	refused(t, publish(131_046), 501, "{frame_too_large,131073,131064}")
	require.ErrorIs(t, ch.Err(), sim.ErrFrameError)
	assert.Len(t, r.peek("q"), 1)
}

func TestStreamTakesTypeFromItsHeader(t *testing.T) {
	r := newRig(t)
	r.declare("s", sim.Table{"x-queue-type": "stream"})
	r.send("s", sim.Message{AppID: "shop", Headers: sim.Table{"x-basic-type": "order"}})
	d := r.peek("s")[0]
	assert.Equal(t, []string{"order", "shop"}, []string{d.Type, d.AppID})
	assert.NotContains(t, d.Headers, "x-basic-type")
}
