package scenario_test

import (
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
	"github.com/rabbitsim/rabbitsim/sim/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// replayed plays a transcript on a new broker, and leaves its clients connected.
func replayed(t *testing.T, transcript *scenario.Transcript) *sim.Broker {
	t.Helper()
	b := sim.New()
	player := scenario.NewPlayer(b)
	t.Cleanup(player.Close)
	for _, step := range mustParse(t, transcript.String()).Steps() {
		results, err := player.Play(t.Context(), step)
		require.NoError(t, err)
		require.NotContains(t, strings.Join(results, "\n"), "error", step.Text)
	}
	return b
}

func TestTranscriptKeepsEveryPropertyAndOddText(t *testing.T) {
	b := sim.New()
	transcript := scenario.Transcribe(b)
	const queue = "a queue=\"{1..3}\"\t"
	require.NoError(t, b.DeclareQueue(queue, sim.Table{"x-max-priority": int8(5), "not an argument": 1}, sim.Transient))
	for _, body := range []string{"", "~~", "m{1..3}", "# x", "> y", "\x00\xff~", "k=v", "amq.gen-body"} {
		_, err := b.Publish("", queue, sim.Message{
			Body: []byte(body), Expiration: "60000", Priority: 3, DeliveryMode: 2, ContentType: "text/plain",
			ContentEncoding: "true", CorrelationID: "007", ReplyTo: "r", MessageID: "1.50", Type: "t", AppID: "a b",
			Timestamp: time.Unix(1, 0), UserID: "guest",
			Headers: sim.Table{"a b": sim.Table{"list": []any{int16(1), "2", nil, 1.0}}, "raw": []byte{0}},
		})
		require.NoError(t, err)
	}
	require.NoError(t, b.Advance(1500*time.Microsecond))

	again := replayed(t, transcript)
	want, err := b.Peek(queue)
	require.NoError(t, err)
	got, err := again.Peek(queue)
	require.NoError(t, err)
	assert.Len(t, want, 8)
	assert.Equal(t, want, got)
	assert.Equal(t, b.Now(), again.Now())
}

func TestTranscriptFollowsAnAMQPClient(t *testing.T) {
	b := sim.New()
	transcript := scenario.Transcribe(b)
	s := server.New(b)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	conn, err := amqp.DialConfig("amqp://guest:guest@simulator/", amqp.Config{Dial: s.Dial})
	require.NoError(t, err)
	ch, err := conn.Channel()
	require.NoError(t, err)

	q, err := ch.QueueDeclare("", false, false, true, false, nil)
	require.NoError(t, err)
	_, err = ch.QueueDeclarePassive(q.Name, false, false, true, false, nil)
	require.NoError(t, err)
	require.NoError(t, ch.ExchangeDeclarePassive("amq.direct", "direct", true, false, false, false, nil))
	for range 2 {
		require.NoError(t, ch.Publish("", q.Name, true, false, amqp.Publishing{Body: []byte("a")}))
		_, _, err = ch.Get(q.Name, false)
		require.NoError(t, err)
	}
	require.NoError(t, ch.Nack(0, true, true))
	require.NoError(t, conn.Close())

	assert.Equal(t, `c1: queue Q durable=false exclusive=true
c1: inspect Q
c1: publish Q a mandatory=true
c1: get Q
c1: publish Q a mandatory=true
c1: get Q
c1: nack multiple=true requeue=true tag=2
c1: disconnect
`, strings.ReplaceAll(transcript.String(), strings.TrimPrefix(q.Name, "amq."), "Q"))
	assert.Empty(t, replayed(t, transcript).Queues(), "the exclusive queue goes with its client")
}

func TestTranscriptLeavesOutWhatHadNoEffectHere(t *testing.T) {
	b := sim.New()
	transcript := scenario.Transcribe(b)
	other, err := b.VHost("other")
	require.NoError(t, err)
	require.NoError(t, other.DeclareQueue("elsewhere", nil))
	require.NoError(t, other.SetPolicy(sim.Policy{Name: "p", Pattern: ".", Definition: sim.Table{"max-length": 1}}))
	b.BlockPublishers()
	_, err = b.Publish("", "q", sim.Message{})
	require.ErrorIs(t, err, sim.ErrBlocked)

	assert.Equal(t, "block-publishers\n", transcript.String())
}
