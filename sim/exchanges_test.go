package sim_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

var allPlugins = sim.WithPlugins(sim.ConsistentHashExchange, sim.RandomExchange, sim.DelayedMessageExchange)

// exchange declares "x", and binds new queues to it with one key.
func (r rig) exchange(kind string, args sim.Table, key string, queues ...string) {
	r.t.Helper()
	require.NoError(r.t, r.DeclareExchange("x", kind, args))
	for _, q := range queues {
		r.declare(q, nil)
		require.NoError(r.t, r.Bind(q, "x", key, nil))
	}
}

func (r rig) through(key, body string, headers sim.Table, flags ...sim.Flag) sim.Outcome {
	r.t.Helper()
	o, err := r.Publish("x", key, sim.Message{Body: []byte(body), Headers: headers}, flags...)
	require.NoError(r.t, err)
	return o
}

func (r rig) story(body string) string {
	r.t.Helper()
	stories := r.Stories(body)
	require.Len(r.t, stories, 1)
	return stories[0].String()
}

func delayedAs(kind string) sim.Table { return sim.Table{"x-delayed-type": kind} }

func after(millis any) sim.Table { return sim.Table{"x-delay": millis} }

func TestAPluginThatIsOffIsNamed(t *testing.T) {
	r := newRig(t, sim.WithPlugins(sim.DelayedMessageExchange))
	refused(t, r.DeclareExchange("x", "x-random", nil), 406, "unknown exchange type 'x-random'")
	refused(t, r.DeclareExchange("x", "x-delayed-message", delayedAs("x-consistent-hash")), 406, "unknown exchange type 'x-consistent-hash'")
	require.Equal(t, []string{"plugin-off", "plugin-off"}, warningCodes(r.Broker))
	assert.Contains(t, r.Warnings()[0].String(), "--plugins rabbitmq_random_exchange")
	assert.Equal(t, []sim.Plugin{sim.DelayedMessageExchange}, r.Plugins())
	assert.Empty(t, sim.New().Plugins(), "brokers share nothing")
}

func TestPluginNames(t *testing.T) {
	for name, says := range map[string]string{
		"rabbitmq_random_exchang": "did you mean rabbitmq_random_exchange",
		"x-delayed-message":       "did you mean rabbitmq_delayed_message_exchange",
		"rabbitmq_shovel":         "is not simulated",
	} {
		func() {
			defer func() { assert.Contains(t, recover(), says) }()
			sim.New(sim.WithPlugins(sim.Plugin(name)))
		}()
	}
}

func TestRandomPicksComeFromTheSeed(t *testing.T) {
	for _, kind := range []string{"x-random", "x-local-random"} {
		picks := func(seed uint64, inspect bool) []string {
			r := newRig(t, allPlugins, sim.WithRandomSeed(seed))
			r.exchange(kind, nil, "", "a", "b", "c")
			r.declare("source", sim.Table{"x-dead-letter-exchange": "x", "x-dead-letter-routing-key": "k"})
			for i := range 300 {
				require.Equal(t, 1, r.through("k", strconv.Itoa(i), nil).Queues)
				if inspect {
					require.Empty(t, r.Warnings()) // which probes the dead-letter route
				}
			}
			for _, q := range []string{"a", "b", "c"} {
				assert.InDelta(t, 100, len(r.peek(q)), 30)
			}
			assert.Contains(t, r.story("7"), `"x" picks a binding at random`)
			return bodies(r.peek("a"))
		}
		assert.Equal(t, picks(1, false), picks(1, true))
		assert.NotEqual(t, picks(1, false), picks(2, false))
	}
}

func TestConsistentHashSaysWhatItHashed(t *testing.T) {
	r := newRig(t, allPlugins)
	r.exchange("x-consistent-hash", sim.Table{"hash-header": "user"}, "1", "a", "b")
	r.through("k", "known", sim.Table{"user": "ann"})
	assert.Contains(t, r.story("known"), `by the hash of its header "user"`)
	assert.Empty(t, r.Warnings())

	r.through("k", "unknown", nil)
	assert.Contains(t, r.story("unknown"), `all messages that have no header "user"`)
	require.NoError(t, r.Bind("a", "x", "5", nil))
	assert.Equal(t, []string{"hash-value-missing", "no-effect"}, warningCodes(r.Broker))
}

func TestConsistentHashRefusesWhatWouldCrashRabbitMQ(t *testing.T) {
	r := newRig(t, allPlugins)
	refused(t, r.DeclareExchange("x", "x-consistent-hash", sim.Table{"hash-header": 1}), 406, "for arg 'hash-header'")
	r.exchange("x-consistent-hash", nil, "2147483647", "a")
	refused(t, r.Bind("a", "x", "2147483648", nil), 406, "at most 2147483647")
	refused(t, r.Bind("a", "x", "größe", nil), 406, `<<"größe"/utf8>>`)
	r.through("k", "m", nil)
	r.holds("a", "m")
}

// As seen on 3.13.7, 4.1.3 and 4.2.5.
func TestWhichExchangesOutlastARestart(t *testing.T) {
	for profile, kept := range map[string]string{"3.13": "to-queue to-exchange", "4.1": "to-queue to-exchange", "4.2": "transient to-exchange"} {
		b, err := trySteps(t, "profile "+profile+`; queue q durable=false; exchange transient fanout durable=false
			exchange to-queue fanout auto-delete=true; bind q to-queue k
			exchange to-exchange fanout auto-delete=true; bind-exchange transient to-exchange k; disconnect; restart`)
		require.NoError(t, err)
		for _, name := range []string{"transient", "to-queue", "to-exchange"} {
			_, err := b.Publish(name, "", sim.Message{})
			assert.Equal(t, strings.Contains(kept, name), err == nil, "%s in %s", name, profile)
		}
	}
}

func TestADelayEndsAtItsMillisecond(t *testing.T) {
	r := newRig(t, allPlugins)
	r.exchange("x-delayed-message", delayedAs("direct"), "k", "q")
	r.through("k", "late", after(5000))
	r.through("k", "first", after(2000))
	r.through("k", "second", after(float32(2000.9)))
	require.NoError(t, r.Restart())
	r.advance(2*time.Second - ms)
	r.holds("q")
	r.advance(ms)
	r.holds("q", "first", "second")
	r.advance(time.Hour)
	assert.Equal(t, `message "late" (publish 1):
  0s  published to "x" with key "k"
  0s  held by exchange "x" for 5s (x-delay), until 5s
  5s  due in exchange "x", and routed with key "k"
  5s  entered "q"
`, r.story("late"))
	released, err := r.Messages(sim.EventReleased, "x")
	require.NoError(t, err)
	assert.Equal(t, []string{"first", "second", "late"}, bodies(released))
	_, lost := r.Losses()
	assert.Zero(t, lost)
	assert.Empty(t, r.Warnings())
}

func TestADelayStartsAtThePublishOfATransaction(t *testing.T) {
	r := newRig(t, allPlugins)
	r.exchange("x-delayed-message", delayedAs("fanout"), "", "q")
	ch := r.channel()
	require.NoError(t, ch.TxSelect())
	for body, end := range map[string]func() error{"committed": ch.TxCommit, "rolled back": ch.TxRollback} {
		_, err := ch.Publish("x", "", sim.Message{Body: []byte(body), Headers: after(1000)})
		require.NoError(t, err)
		r.advance(time.Second)
		require.NoError(t, end())
		r.advance(time.Second)
		r.holds("q", body)
		assert.Len(t, r.Stories(body)[0].Events, 4)
		_, err = r.Purge("q")
		require.NoError(t, err)
	}
}

func TestAtLeastOnceDeadLetterWaitsInADelayedExchange(t *testing.T) {
	r := newRig(t, allPlugins)
	r.exchange("x-delayed-message", delayedAs("fanout"), "", "q")
	r.declare("source", sim.Table{
		"x-queue-type": "quorum", "x-overflow": "reject-publish", "x-dead-letter-strategy": "at-least-once", "x-dead-letter-exchange": "x",
	})
	r.send("source", sim.Message{Body: []byte("m"), Expiration: "1000", Headers: after(1000)})
	r.advance(2*time.Second - ms)
	r.holds("q")
	r.advance(time.Hour)
	r.holds("q", "m")
}

func TestAWaitingMessageKeepsTheTypeOfItsExchange(t *testing.T) {
	r := newRig(t, allPlugins)
	r.exchange("x-delayed-message", delayedAs("fanout"), "")
	r.through("k", "m", after(1000))
	require.NoError(t, r.DeleteExchange("x"))
	r.exchange("direct", nil, "other", "q")
	r.advance(time.Second)
	r.holds("q", "m")
}

func TestWarningsOfExchanges(t *testing.T) {
	for _, tc := range []struct {
		code, says string
		args       sim.Table
		act        func(r rig)
	}{
		{"delay-ignored", "of type longstr", nil, func(r rig) { r.through("k", "m", after("soon")) }},
		{"delay-ignored", "of type byte", nil, func(r rig) { r.through("k", "m", after(int8(100))) }},
		{"delay-ignored", "4294967296", nil, func(r rig) { r.through("k", "m", after(int64(1)<<32)) }},
		{"delayed-looks-unroutable", "is returned", nil, func(r rig) {
			assert.True(t, r.through("k", "m", after(1), sim.Mandatory).Returned)
			assert.Contains(t, r.story("m"), "no route until its delay is over")
		}},
		{"delayed-looks-unroutable", "alternate", sim.Table{"x-delayed-type": "direct", "alternate-exchange": "amq.fanout"}, func(r rig) { r.through("k", "m", after(1)) }},
		{"delayed-lost", "which nothing binds", nil, func(r rig) { r.through("other", "m", after(1)) }},
		{"delayed-lost", "deleted meanwhile", nil, func(r rig) {
			r.through("k", "m", after(1))
			require.NoError(t, r.DeleteExchange("x"))
		}},
		{"delayed-lost", "which is full", nil, func(r rig) {
			r.policy("q", sim.Table{"max-length": 0, "overflow": "reject-publish"})
			r.through("k", "m", after(1))
		}},
		{"delayed-topic", "4.2.5 routes nothing", delayedAs("topic"), func(r rig) { assert.Equal(t, 1, r.through("k", "m", nil).Queues) }},
		{"no-effect", "different keys", delayedAs("x-random"), func(r rig) { require.NoError(t, r.Bind("q", "x", "other", nil)) }},
		{"no-effect", `alternate exchange ""`, sim.Table{"x-delayed-type": "direct", "alternate-exchange": ""}, func(r rig) {
			r.through("q", "m", nil)
			assert.Contains(t, r.story("m"), "does not act as an alternate")
		}},
	} {
		r := newRig(t, allPlugins)
		if tc.args == nil {
			tc.args = delayedAs("direct")
		}
		r.exchange("x-delayed-message", tc.args, "k", "q")
		tc.act(r)
		r.advance(time.Second)
		require.Equal(t, []string{tc.code}, warningCodes(r.Broker), tc.says)
		assert.Contains(t, r.Warnings()[0].String(), tc.says)
	}
}
