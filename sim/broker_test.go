package sim_test

import (
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/sim"
)

func TestNothingIsSharedWithTheCaller(t *testing.T) {
	b := newRig(t)
	args := func() sim.Table {
		return sim.Table{"x-queue-type": "classic", "x-max-length": int64(5), "x-consumer-timeout": []any{"a"}}
	}
	message := func() sim.Message {
		return sim.Message{Body: []byte("body"), Headers: sim.Table{"list": []any{sim.Table{"raw": []byte("a")}}}}
	}
	spoilArgs := func(args sim.Table) {
		args["x-max-length"], args["x-consumer-timeout"].([]any)[0] = 0, "spoilt"
	}
	spoil := func(m sim.Message) {
		m.Body[0], m.Headers["list"].([]any)[0].(sim.Table)["raw"].([]byte)[0], m.Headers["new"] = 'X', 'X', 1
	}

	given, sent := args(), message()
	b.declare("q", given)
	require.NoError(t, b.Bind("q", "amq.direct", "", given))
	b.send("q", sent)
	spoilArgs(given)
	spoil(sent)
	spoilArgs(b.info("q").Arguments)
	spoilArgs(b.Bindings()[0].Arguments)
	b.info("q").Settings["consumer-timeout"].Value.([]any)[0] = "spoilt"
	spoil(b.peek("q")[0].Message)
	ch, c := b.consume("q", 0, nil)
	spoil(received(c)[0].Message)
	require.NoError(t, ch.Close())

	require.Equal(t, args(), b.info("q").Arguments)
	require.Equal(t, args(), b.Bindings()[0].Arguments)
	require.Equal(t, message(), b.peek("q")[0].Message)
}

func TestEveryPropertyAndValueComesBack(t *testing.T) {
	b := newRig(t)
	b.declare("q", nil)
	m := sim.Message{
		Body: []byte("b"), Expiration: "9", Priority: 3, DeliveryMode: 2, ContentType: "ct", ContentEncoding: "ce",
		CorrelationID: "c", ReplyTo: "r", MessageID: "m", Timestamp: b.Now(), Type: "t", UserID: "u", AppID: "a",
		Headers: amqp.Table{
			"int": 1, "big": 1 << 40, "nested": amqp.Table{"d": amqp.Decimal{Scale: 1, Value: 25}}, "at": b.Now().Add(ms),
		},
	}
	b.send("q", m)
	d, ok, err := b.Get("q")
	require.NoError(t, err)
	require.True(t, ok)
	require.EqualValues(t, amqp.Decimal{Scale: 1, Value: 25}, d.Headers["nested"].(sim.Table)["d"])
	m.Headers = sim.Table{"int": int32(1), "big": int64(1 << 40), "nested": d.Headers["nested"], "at": b.Now()}
	require.Equal(t, sim.Delivery{Message: m, RoutingKey: "q"}, d)
}

func TestInputThatNoClientCouldSendChangesNothing(t *testing.T) {
	b := newRig(t)
	b.declare("q", nil)
	ch, long := b.channel(), strings.Repeat("x", 256)
	loop, wide := sim.Table{}, []any{}
	loop["self"] = loop
	for range 40 {
		wide = []any{wide, wide}
	}
	publish := func(m sim.Message, flags ...sim.Flag) error {
		_, err := b.Publish("", "q", m, flags...)
		return err
	}
	_, exclusive := ch.DeclareQueue("new", sim.Table{"f": func() {}})
	for cause, err := range map[string]error{
		"or contains itself":                 b.DeclareQueue("new", loop),
		"more than 131072 values":            publish(sim.Message{Headers: sim.Table{"wide": wide}}),
		"a value of type time.Duration":      b.DeclareQueue("new", sim.Table{"x-message-ttl": time.Second}),
		"a value of type func()":             exclusive,
		"key is longer than 255":             b.Bind("q", "amq.headers", "", sim.Table{long: 1}),
		"name 'xxxxxxxxxx":                   b.DeclareQueue(long, nil),
		"routing key 'xxxxxxxxxx":            b.Bind("q", "amq.direct", long, nil),
		"property 'xxxxxxxxxx":               publish(sim.Message{MessageID: long}),
		"needs a name":                       b.DeclareQueue("", nil),
		`does not take the flag "exclusive"`: b.DeclareQueue("new", nil, sim.Exclusive),
		`does not take the flag "requeue"`:   ch.Ack(1, sim.Requeue),
		`does not take the flag "immediate"`: publish(sim.Message{}, "immediate"),
		"not from 0 to 65535":                ch.Prefetch(-1),
	} {
		assert.ErrorContains(t, err, cause)
	}
	require.NoError(t, ch.Err())
	require.Len(t, b.Trace().Events, 1)
}

func TestOutcomes(t *testing.T) {
	b := newRig(t)
	require.NoError(t, b.DeclareExchange("news", "fanout", nil, sim.Transient))
	publish := func() sim.Outcome {
		o, err := b.Publish("news", "", sim.Message{}, sim.Mandatory)
		require.NoError(t, err)
		return o
	}
	require.Equal(t, sim.Outcome{Returned: true}, publish())

	b.declare("small", sim.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
	b.declare("large", nil)
	require.NoError(t, b.Bind("small", "news", "", nil))
	require.NoError(t, b.Bind("large", "amq.fanout", "", nil))
	require.NoError(t, b.BindExchange("amq.fanout", "news", "", nil))
	require.Equal(t, sim.Outcome{Queues: 2}, publish())
	require.Equal(t, sim.Outcome{Nacked: true, Queues: 1}, publish())

	require.NoError(t, b.Unbind("small", "news", "", nil))
	refused(t, b.DeleteExchange("news", sim.IfUnused), 406, "in use")
	require.NoError(t, b.UnbindExchange("amq.fanout", "news", "", nil))
	require.NoError(t, b.DeleteExchange("news", sim.IfUnused))
	_, err := b.Publish("news", "", sim.Message{})
	refused(t, err, 404, "NOT_FOUND - no exchange 'news' in vhost '/'")
}

func TestAnErrorClosesAChannelForGood(t *testing.T) {
	b := newRig(t)
	b.declare("jobs", nil)
	b.publish("jobs", "a")
	ch := b.channel()
	private, err := ch.DeclareQueue("", nil, sim.Exclusive)
	require.NoError(t, err)
	b.get(ch, "jobs")

	refused(t, ch.Ack(7), 406, "unknown delivery tag 7")
	refused(t, ch.Recover(), 406, "unknown delivery tag 7")
	require.True(t, b.peek("jobs")[0].Redelivered)
	require.True(t, b.exists(private))
	require.NoError(t, ch.Close())
	require.False(t, b.exists(private))
}

func TestTransaction(t *testing.T) {
	b := newRig(t)
	b.declare("jobs", nil)
	b.publish("jobs", "a")
	ch := b.channel()
	require.NoError(t, ch.TxSelect())
	work := func() {
		require.NoError(t, ch.Ack(1))
		_, err := ch.Publish("", "jobs", sim.Message{Body: []byte("b")})
		require.NoError(t, err)
		b.holds("jobs")
		require.Equal(t, 1, b.info("jobs").Unacked)
	}
	b.get(ch, "jobs")
	work()
	require.NoError(t, ch.TxRollback())
	work()
	require.NoError(t, ch.TxCommit())
	b.holds("jobs", "b")
	require.Zero(t, b.info("jobs").Unacked)
}

func TestSettlingInAnyOrder(t *testing.T) {
	const n = 1000
	b := newRig(t)
	b.declare("jobs", nil)
	var want []string
	for i := range n {
		b.publish("jobs", fmt.Sprint(i))
		if i%3 == 0 {
			want = append(want, fmt.Sprint(i))
		}
	}
	ch, c := b.consume("jobs", 0, nil)
	require.NoError(t, c.Cancel())
	for step := 1; step <= n; step++ {
		if i := step * 387 % n; i%3 == 0 {
			require.NoError(t, ch.Nack(uint64(i+1), sim.Requeue))
		} else {
			require.NoError(t, ch.Ack(uint64(i+1)))
		}
	}
	b.holds("jobs", want...)
}

func TestFaults(t *testing.T) {
	b := newRig(t)
	b.declare("jobs", nil)
	b.NackNext(2)
	require.Equal(t, 2, b.publish("jobs", "a", "b", "c"))

	b.BlockPublishers()
	ch, c := b.consume("jobs", 0, nil)
	_, err := ch.Publish("", "jobs", sim.Message{})
	require.ErrorIs(t, err, sim.ErrBlocked)
	b.UnblockPublishers()
	b.publish("jobs", "d")

	_, other := b.consume("jobs", 0, nil)
	b.RefuseConnections()
	require.NoError(t, b.DropConnections())
	require.ErrorIs(t, ch.Err(), sim.ErrClosed)
	require.Equal(t, []string{"c", "d"}, bodies(received(c)))
	require.Empty(t, received(other))
	_, err = b.Channel()
	require.ErrorIs(t, err, sim.ErrRefused)
	b.AcceptConnections()
	require.True(t, b.get(b.channel(), "jobs").Redelivered)
}

func TestVHostsShareOnlyTheNode(t *testing.T) {
	b := newRig(t)
	other, err := b.VHost("other")
	require.NoError(t, err)
	require.NoError(t, other.DeclareQueue("temp", sim.Table{"x-expires": 1000}))
	require.Empty(t, b.Queues())
	require.Equal(t, []string{"/", "other"}, b.VHosts())
	b.advance(time.Second)
	_, err = other.Peek("temp")
	refused(t, err, 404, "in vhost 'other'")
	_, err = b.VHost("")
	require.ErrorContains(t, err, "name")
}

func TestGeneratedNamesRepeat(t *testing.T) {
	names := func() [2]string {
		ch := newRig(t).channel()
		queue, err := ch.DeclareQueue("", nil)
		require.NoError(t, err)
		c, err := ch.Consume(queue, "", nil)
		require.NoError(t, err)
		return [2]string{queue, c.Tag()}
	}
	first := names()
	require.Regexp(t, `^amq\.gen-[\w-]{22} amq\.ctag-[\w-]{22}$`, first[0]+" "+first[1])
	require.Equal(t, first, names())
}

func TestTraceIsTypedAndBounded(t *testing.T) {
	b := newRig(t, sim.WithTraceLimit(2))
	b.declare("q", sim.Table{"x-message-ttl": 5})
	b.send("q", sim.Message{Body: []byte("\x1b[2J")})
	b.advance(time.Second)

	trace := b.Trace()
	require.Equal(t, 2, trace.Dropped)
	died := trace.Events[1]
	require.Equal(t, []any{5 * ms, sim.EventDied, dlx.Expired, "q", "message-ttl", "\x1b[2J", true},
		[]any{died.At, died.Kind, died.Reason, died.Queue, died.Cause.Key, died.Body, died.Lost})
	require.True(t, strings.HasPrefix(trace.String(), "(2 earlier events dropped)\n"))
	require.NotContains(t, trace.String(), "\x1b")
}

func TestConcurrentUse(t *testing.T) {
	const workers, each = 8, 200
	b := newRig(t)
	b.declare("ready", nil)
	b.declare("delay", to("ready", sim.Table{"x-message-ttl": 3}))
	var wg sync.WaitGroup
	for range workers {
		ch := b.channel()
		wg.Go(func() {
			for range each {
				_, err := ch.Publish("", "delay", sim.Message{})
				assert.NoError(t, err)
				assert.NoError(t, b.Advance(ms))
				b.Queues()
			}
		})
	}
	wg.Wait()
	b.advance(3 * ms)
	require.Len(t, b.peek("ready"), workers*each)
	require.Equal(t, (workers*each+3)*ms, b.Now().Sub(sim.New().Now()))
}

func TestSimIsLightToImport(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "rabbitsim/classic")
	for _, dep := range strings.Fields(string(out)) {
		require.NotRegexp(t, `^(testing|net/http)$|testify|rapid|cobra|amqp091`, dep)
	}
}

func TestLossesAreCountedPastThoseKept(t *testing.T) {
	b := newRig(t, sim.WithTraceLimit(0))
	b.publish("nowhere", make([]string, 101)...)
	first, total := b.Losses()
	require.Equal(t, [3]int{100, 101, 101}, [3]int{len(first), total, b.Trace().Dropped})
}

func TestReplyConsumersTagIsTaken(t *testing.T) {
	b := newRig(t)
	b.declare("q", nil)
	ch := b.channel()
	_, err := ch.Consume("amq.rabbitmq.reply-to", "t", nil, sim.AutoAck)
	require.NoError(t, err)
	_, err = ch.Consume("q", "t", nil)
	refused(t, err, 530, "reuse consumer tag")
}

func TestNackHiddenInACommitIsALoss(t *testing.T) {
	b := newRig(t)
	for _, kind := range []string{"classic", "quorum"} {
		b.declare(kind, sim.Table{"x-queue-type": kind, "x-max-length": 0, "x-overflow": "reject-publish"})
		require.NoError(t, b.Bind(kind, "amq.fanout", "", nil))
	}
	b.publish("quorum", "fills it")
	ch := b.channel()
	require.NoError(t, ch.TxSelect())
	_, err := ch.Publish("amq.fanout", "", sim.Message{})
	require.NoError(t, err)
	require.NoError(t, ch.TxCommit())
	_, lost := b.Losses()
	require.Equal(t, 2, lost)
}

func TestReplyCodesMatchWithErrorsIs(t *testing.T) {
	_, err := sim.New().Peek("missing")
	assert.ErrorIs(t, fmt.Errorf("wrapped: %w", err), sim.ErrNotFound)
	assert.NotErrorIs(t, err, sim.ErrPreconditionFailed)
	assert.EqualError(t, sim.ErrNotFound, "404 NOT_FOUND")
}

func TestStartTime(t *testing.T) {
	start := time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC)
	r := newRig(t, sim.WithStartTime(start))
	r.declare("dead", nil)
	r.declare("q", to("dead", sim.Table{"x-message-ttl": 1000}))
	r.publish("q", "a")
	r.advance(time.Second)
	assert.Equal(t, start.Add(time.Second), r.Now())
	assert.Equal(t, start.Add(time.Second), r.peek("dead")[0].Headers["x-death"].([]any)[0].(sim.Table)["time"])
}

func TestRealClockCannotBeAdvanced(t *testing.T) {
	b := sim.New(sim.WithRealClock())
	assert.ErrorContains(t, b.Advance(time.Second), "real")
	assert.NoError(t, b.Close())
}

func TestMessagesSayWhenTheTraceIsCut(t *testing.T) {
	r := newRig(t, sim.WithTraceLimit(4))
	r.declare("q", nil)
	r.publish("q", "a", "b", "c")
	all, err := r.Messages(sim.EventEnqueued, "q")
	assert.Equal(t, []string{"b", "c"}, bodies(all))
	assert.ErrorContains(t, err, "WithTraceLimit")
}
