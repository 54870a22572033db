package scenario_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
	"github.com/rabbitsim/rabbitsim/sim/server"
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

func TestTranscriptDoesNotTakeTagZeroForTheOldest(t *testing.T) {
	for verb, settle := range map[string]func(*sim.Channel, uint64, ...sim.Flag) error{"ack": (*sim.Channel).Ack, "nack": (*sim.Channel).Nack} {
		b := sim.New()
		transcript := scenario.Transcribe(b)
		require.NoError(t, b.DeclareQueue("q", nil))
		_, err := b.Publish("", "q", sim.Message{Body: []byte("a")})
		require.NoError(t, err)
		ch, err := b.Channel()
		require.NoError(t, err)
		_, _, err = ch.Get("q")
		require.NoError(t, err)
		require.Error(t, settle(ch, 0))

		assert.NotContains(t, transcript.String(), "A replay differs", verb)
		played, err := mustParse(t, transcript.String()).Record(t.Context(), sim.New())
		require.NoError(t, err)
		assert.Contains(t, played.String(), " tag=-1\n> error 406 PRECONDITION_FAILED - unknown delivery tag")
	}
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

// contents is what a test can see of a broker's queues.
func contents(t require.TestingT, b *sim.Broker) (all []string) {
	for _, q := range b.Queues() {
		ready, err := b.Peek(q.Name)
		require.NoError(t, err)
		all = append(all, fmt.Sprint(q.Name, q.Type, q.Unacked, q.Consumers, ready))
	}
	return all
}

func TestTranscriptKeepsTheDefaultQueueType(t *testing.T) {
	b := sim.New()
	require.NoError(t, b.LoadDefinitions([]byte(`{"vhosts":[{"name":"/","metadata":{"default_queue_type":"quorum"}}]}`)))
	transcript := scenario.Transcribe(b)
	require.NoError(t, errors.Join(b.DeclareQueue("q", nil), b.DeclareQueue("q", nil), b.DeclareQueue("t", nil, sim.Transient)))
	assert.Equal(t, "queue q x-queue-type=quorum\nqueue q x-queue-type=quorum\nqueue t durable=false\n", transcript.String())
}

func TestTranscriptFollowsNacksUsedUpElsewhere(t *testing.T) {
	b := sim.New()
	transcript := scenario.Transcribe(b)
	other, err := b.VHost("other")
	require.NoError(t, err)
	require.NoError(t, b.DeclareQueue("q", nil))
	b.NackNext(1)
	for _, from := range []*sim.Broker{other, b} {
		_, err = from.Publish("", "q", sim.Message{Body: []byte("a")})
		require.NoError(t, err)
	}
	assert.Equal(t, "queue q\nnack-next 1\nnack-next 0\npublish q a\n", transcript.String())
}

func TestTranscriptSaysWhatItCouldNotHold(t *testing.T) {
	b := sim.New()
	require.NoError(t, b.DeclareQueue("early", nil))
	assert.Contains(t, scenario.Transcribe(b).String(), "# This transcript leaves out what was done to the broker before it began.\n")

	b = sim.New()
	transcript := scenario.Transcribe(b)
	ch, err := b.Channel()
	require.NoError(t, err)
	_, err = ch.DeclareQueue("own", nil, sim.Exclusive)
	require.NoError(t, err)
	_, err = ch.Publish("", "own", sim.Message{Body: []byte("a")})
	require.NoError(t, err)
	_, err = b.Purge("own") // which no other client could
	require.NoError(t, err)
	assert.Regexp(t, `^# A replay differs: the broker had \(at 0s, "a" purged from "own"\)`, transcript.String())
}

func TestTranscriptReplaysTheSameOrSaysWhyNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A wild case also does what the format cannot say.
		wild := rapid.Bool().Draw(t, "wild")
		b := sim.New(sim.WithQuorumOvershoot(map[bool]uint{true: 1}[wild]))
		transcript := scenario.Transcribe(b)
		other, err := b.VHost("other")
		require.NoError(t, err)
		name := func(t *rapid.T) string { return rapid.SampledFrom([]string{"a", "b"}).Draw(t, "queue") }
		vhost := func(t *rapid.T) *sim.Broker { return rapid.SampledFrom([]*sim.Broker{b, b, other}).Draw(t, "vhost") }
		var ch *sim.Channel
		client := func(t *rapid.T) *sim.Channel {
			if ch == nil || ch.Err() != nil {
				if ch, err = b.Channel(); err != nil {
					t.Skip(err)
				}
			}
			return ch
		}
		actions := map[string]func(*rapid.T){
			"default type": func(t *rapid.T) {
				kind := rapid.SampledFrom([]string{"classic", "quorum"}).Draw(t, "type")
				require.NoError(t, vhost(t).LoadDefinitions([]byte(`{"queues":[],"default_queue_type":"`+kind+`"}`)))
			},
			"declare": func(t *rapid.T) { _ = vhost(t).DeclareQueue(name(t), sim.Table{"x-message-ttl": 1500}) },
			"policy": func(t *rapid.T) {
				_ = vhost(t).SetPolicy(sim.Policy{Name: "p", Pattern: name(t), Definition: sim.Table{"max-length": rapid.IntRange(-1, 2).Draw(t, "max")}})
			},
			"publish": func(t *rapid.T) {
				_, _ = vhost(t).Publish("", name(t), sim.Message{Body: []byte(rapid.String().Draw(t, "body"))})
			},
			"nack":    func(t *rapid.T) { b.NackNext(rapid.UintRange(0, 2).Draw(t, "n")) },
			"get":     func(t *rapid.T) { _, _, _ = client(t).Get(name(t)) },
			"requeue": func(t *rapid.T) { _ = client(t).Nack(0, sim.Multiple, sim.Requeue) },
			"advance": func(t *rapid.T) { require.NoError(t, b.Advance(time.Second)) },
			"restart": func(t *rapid.T) { require.NoError(t, b.Restart()) },
		}
		if wild {
			actions["exclusive"] = func(t *rapid.T) { _, _ = client(t).DeclareQueue(name(t), nil, sim.Exclusive) }
			actions["purge"] = func(t *rapid.T) { _, _ = b.Purge(name(t)) }
			actions["refuse"] = func(*rapid.T) { b.RefuseConnections() }
			actions["as another user"] = func(t *rapid.T) { _, _ = b.Publish("", name(t), sim.Message{UserID: "ann"}) }
		}
		t.Repeat(actions)

		text := transcript.String()
		if wild && strings.HasPrefix(text, "#") {
			return
		}
		require.False(t, strings.HasPrefix(text, "#"), text)
		s, err := scenario.Parse("transcript", []byte(text))
		require.NoError(t, err)
		again := sim.New()
		player := scenario.NewPlayer(again)
		for _, step := range s.Steps() {
			_, err := player.Play(t.Context(), step)
			require.NoError(t, err)
		}
		require.Equal(t, contents(t, b), contents(t, again), text)
	})
}

func TestTranscriptRenamesAGeneratedQueueInArguments(t *testing.T) {
	b := sim.New()
	transcript := scenario.Transcribe(b)
	s := server.New(b)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	conn, err := amqp.DialConfig("amqp://guest:guest@simulator/", amqp.Config{Dial: s.Dial})
	require.NoError(t, err)
	ch, err := conn.Channel()
	require.NoError(t, err)
	target, err := ch.QueueDeclare("", true, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, conn.Close())

	require.NoError(t, b.DeclareQueue("delay", sim.Table{
		"x-message-ttl": 1000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": target.Name,
	}))
	_, err = b.Publish("", "delay", sim.Message{Body: []byte("a")})
	require.NoError(t, err)
	require.NoError(t, b.Advance(time.Second))

	assert.NotContains(t, transcript.String(), "A replay differs")
	got, err := replayed(t, transcript).Peek(strings.TrimPrefix(target.Name, "amq."))
	require.NoError(t, err)
	assert.Len(t, got, 1)
}
