package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

func TestInfoShowsWhereEachSettingCameFrom(t *testing.T) {
	b := newRig(t)
	b.declare("orders", sim.Table{"x-queue-type": "quorum", "x-max-length": 9, "x-message-ttl": 5, "x-quorum-initial-group-size": 3})
	b.policy("^ord", sim.Table{"max-length": 5, "expires": 7000})
	require.NoError(t, b.SetOperatorPolicy(sim.Policy{Name: "cap", Definition: sim.Table{"max-length": 2}}))

	info := b.info("orders")
	require.Equal(t, [2]string{"p", "cap"}, [2]string{info.Policy, info.OperatorPolicy})
	require.Equal(t, sim.Setting{Key: "max-length", Value: int64(2), Source: sim.FromOperatorPolicy, Policy: "cap"}, info.Settings["max-length"])
	require.Equal(t, `x-expires=7000, from policy "p"`, info.Settings["expires"].String())
	require.Equal(t, sim.FromArgument, info.Settings["message-ttl"].Source)
	require.Equal(t, "x-delivery-limit=20, the default", info.Settings["delivery-limit"].String())
	require.Equal(t, int64(3), info.Settings["quorum-initial-group-size"].Value)

	require.NoError(t, b.DeleteOperatorPolicy("cap"))
	require.Equal(t, int64(5), b.info("orders").Settings["max-length"].Value)
	require.NoError(t, b.DeletePolicy("p"))
	require.Equal(t, int64(9), b.info("orders").Settings["max-length"].Value)
	refused(t, b.DeletePolicy("p"), 404, `no policy "p"`)
}

func TestClassicQueueAppliesAPolicysLengthBeforeItsOverflow(t *testing.T) {
	b := newRig(t)
	b.declare("dead", nil)
	b.declare("orders", nil)
	b.publish("orders", "a", "b", "c")
	b.policy("orders", sim.Table{"max-length": 1, "overflow": "reject-publish", "dead-letter-exchange": "", "dead-letter-routing-key": "dead"})
	b.holds("orders", "c")
	b.holds("dead", "a", "b")
	require.Equal(t, 1, b.publish("orders", "d"))
}

func TestSettingTheSamePolicyAgainIsNoChange(t *testing.T) {
	b := newRig(t)
	b.declare("temp", nil)
	b.policy("temp", sim.Table{"expires": 1000})
	b.advance(600 * ms)
	b.policy("temp", sim.Table{"expires": 1000})
	b.expiresIn("temp", 400*ms)
}

func TestTiedPoliciesGoByName(t *testing.T) {
	b := newRig(t)
	for _, name := range []string{"b", "a", "c"} {
		require.NoError(t, b.SetPolicy(sim.Policy{Name: name, Definition: sim.Table{"max-length": 1}}))
	}
	b.declare("orders", nil)
	require.Equal(t, "a", b.info("orders").Policy)
}

func TestRefusedPolicyNamesTheCause(t *testing.T) {
	ok := sim.Table{"max-length": 1}
	for cause, p := range map[string]sim.Policy{
		"needs a name":                  {Definition: ok},
		"definition is empty":           {Name: "p"},
		`did you mean "max-length"`:     {Name: "p", Definition: sim.Table{"x-max-length": 1}},
		`cannot set "queue-type"`:       {Name: "p", Definition: sim.Table{"queue-type": "quorum"}},
		`max-length is the text "5"`:    {Name: "p", Definition: sim.Table{"max-length": "5"}},
		"cannot hold a value of type":   {Name: "p", Definition: sim.Table{"max-length": time.Second}},
		`apply-to is "queue"`:           {Name: "p", ApplyTo: "queue", Definition: ok},
		"missing closing )":             {Name: "p", Pattern: "(", Definition: ok},
		"are not simulated":             {Name: "p", Pattern: `(a)\1`, Definition: ok},
		"pattern is longer than":        {Name: "p", Pattern: strings.Repeat("a", 4097), Definition: ok},
		"at most 10000 instructions":    {Name: "p", Pattern: "(?=a)" + strings.Repeat("[ab]{1000}", 11), Definition: ok},
		"possessive repeats are not si": {Name: "p", Pattern: `a++`, Definition: ok},
	} {
		b := newRig(t)
		b.declare("aa", nil)
		require.ErrorContains(t, b.SetPolicy(p), cause)
		require.Empty(t, b.info("aa").Policy)
	}
}

func TestProfilesDifferOnConflicts(t *testing.T) {
	for _, tc := range []struct {
		kind, key                  string
		argument, user, operator   any
		wantRecorded, wantTextbook any
	}{
		{"classic", "max-length", 5, 2, nil, int64(2), int64(5)},
		{"classic", "max-length", 5, 2, 4, int64(2), int64(4)},
		{"classic", "max-length", 5, 2, 7, int64(2), int64(5)},
		{"classic", "max-length", nil, 2, 7, int64(2), int64(2)},
		{"quorum", "overflow", "drop-head", "reject-publish", nil, "reject-publish", "drop-head"},
		{"quorum", "delivery-limit", -1, 3, nil, int64(3), int64(-1)},
		{"stream", "max-age", "1h", "2h", nil, "2h", "1h"},
		{"stream", "max-length-bytes", 5, nil, 9, int64(9), int64(5)},
	} {
		for profile, want := range map[sim.Profile]any{sim.RabbitMQ42: tc.wantRecorded, sim.Textbook: tc.wantTextbook} {
			b := newRig(t, sim.WithProfile(profile))
			args := sim.Table{"x-queue-type": tc.kind}
			if tc.argument != nil {
				args["x-"+tc.key] = tc.argument
			}
			if tc.user != nil {
				b.policy("", sim.Table{tc.key: tc.user})
			}
			if tc.operator != nil {
				require.NoError(t, b.SetOperatorPolicy(sim.Policy{Name: "cap", Definition: sim.Table{tc.key: tc.operator}}))
			}
			b.declare("q", args)
			require.Equal(t, want, b.info("q").Settings[tc.key].Value, "%v in %v", tc, profile)
		}
	}
}

func TestProfilesDifferOnRedeclaringAQuorumQueue(t *testing.T) {
	for profile, left := range map[sim.Profile]time.Duration{sim.RabbitMQ42: 400 * ms, sim.Textbook: time.Second} {
		b := newRig(t, sim.WithProfile(profile))
		args := sim.Table{"x-queue-type": "quorum", "x-expires": 1000}
		b.declare("temp", args)
		b.advance(600 * ms)
		b.declare("temp", args)
		b.expiresIn("temp", left)
	}
}

func TestProfilesDifferOnRejectPublishDLX(t *testing.T) {
	args := sim.Table{"x-queue-type": "quorum", "x-overflow": "reject-publish-dlx"}
	newRig(t).declare("orders", args)
	refused(t, newRig(t, sim.WithProfile(sim.Textbook)).DeclareQueue("orders", args), 406, "x-overflow")
}

func TestProfileNames(t *testing.T) {
	for _, want := range sim.Profiles() {
		got, err := sim.ParseProfile(want.String())
		require.NoError(t, err)
		require.Equal(t, want, sim.New(sim.WithProfile(got)).Profile())
	}
	for tag, want := range map[string]sim.Profile{
		"3": sim.RabbitMQ313, "3-management": sim.RabbitMQ313, "3.13.7-management": sim.RabbitMQ313, "4.1-management-alpine": sim.RabbitMQ41, "4": sim.RabbitMQ43,
	} {
		got, err := sim.ParseProfile(tag)
		require.NoError(t, err)
		require.Equal(t, want, got, tag)
	}
	for _, tag := range []string{"5", "4.0-management", "-management"} {
		_, err := sim.ParseProfile(tag)
		require.Error(t, err, tag)
	}
	_, err := sim.ParseProfile("3.12")
	require.ErrorContains(t, err, "3.13, 4.1, 4.2, 4.3 or textbook")
	require.Panics(t, func() { sim.New(sim.WithProfile(99)) })
}
