package scenario_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

// afterSteps plays steps that are parted by semicolons, and leaves the clients connected.
func afterSteps(t *testing.T, steps string) (b *sim.Broker, results string) {
	t.Helper()
	s, err := scenario.Parse("steps", []byte(strings.ReplaceAll(steps, ";", "\n")))
	require.NoError(t, err)
	profile, _ := s.Profile()
	b = sim.New(sim.WithProfile(profile))
	p := scenario.NewPlayer(b)
	t.Cleanup(p.Close)
	for _, step := range s.Steps() {
		lines, err := p.Play(t.Context(), step)
		require.NoError(t, err)
		results += strings.Join(lines, "\n") + "\n"
	}
	return b, results
}

func TestMistakesAndTheirFixes(t *testing.T) {
	const (
		atLeastOnce = "queue w x-queue-type=quorum x-message-ttl=1 x-overflow=reject-publish x-dead-letter-strategy=at-least-once x-dead-letter-exchange=d"
		twoLetters  = "queue a x-dead-letter-exchange=d x-dead-letter-routing-key=a; queue b x-dead-letter-exchange=d x-dead-letter-routing-key=b; queue a2; queue b2;"
		retry       = `exchange x fanout; exchange back fanout; queue a x-dead-letter-exchange="" x-dead-letter-routing-key=w; queue b; queue log;
			bind a x ""; bind b x ""; bind a back ""; bind log back ""; queue w x-message-ttl=1 @; publish k m exchange=x; get a; reject; advance 1s`
	)
	requeues := "publish q m;" + strings.Repeat("get q; nack requeue=true;", 25)
	for _, tc := range []struct {
		// The steps have a gap, @, for the mistake, and for its fix and sound look-alikes.
		code, says, steps, mistake string
		sound                      []string
	}{
		{"unknown-argument", `is "x-message-ttl"`, "queue q @=5", "x-ttl", []string{"x-message-ttl"}},
		{"unknown-argument", "with an x-dead-letter-exchange", "queue d; queue q @", "x-dlq=d", []string{`x-dead-letter-routing-key=d x-dead-letter-exchange=""`}},
		{"unknown-argument", "of no use on this queue", "queue q x-queue-type=quorum @", "x-priority=5", []string{""}},
		{"no-effect", "until it is replaced", "queue q x-max-length=1 @", "x-queue-mode=lazy", []string{""}},
		{"binding-header-ignored", "matches every message", `exchange x headers; queue q; bind q x "" @`, "x-region=n", []string{"x-match=all-with-x x-region=n", "x-match=all region=n"}},
		{"binding-header-ignored", "matches no message", `exchange x headers; exchange y fanout; bind-exchange y x "" x-region=n x-match=@`, "any", []string{"any-with-x"}},
		{"wildcard-on-direct", `"order.#"`, "queue q; exchange x @", "direct; bind q x order.#", []string{"topic; bind q x order.#", "direct; bind q x C#"}},
		{"fanout-ignores-keys", `both queue "a2" and queue "b2"`, twoLetters + "exchange d @", "fanout; bind a2 d a; bind b2 d b",
			[]string{"direct; bind a2 d a; bind b2 d b", "fanout; bind a2 d a2; bind b2 d b2", "fanout; bind a2 d a; bind a2 d b"}},
		{"fanout-ignores-keys", `"e" is a fanout`, twoLetters + `exchange d topic; exchange e @; bind-exchange e d #; bind a2 e a; bind b2 e b`, "fanout", []string{"direct"}},
		{"dead-letter-queue-unfed", `queue "b" has that key`, "exchange x direct; exchange d direct; queue a; queue b; queue a2; queue b2; bind a x a; bind b x b; bind a2 d a; policy p @",
			"^a$ dead-letter-exchange=d; bind b2 d b", []string{"^[ab]$ dead-letter-exchange=d; bind b2 d b", "^a$ dead-letter-exchange=d; bind b2 d other", "^a$ dead-letter-exchange=d; bind b d b"}},
		{"expires-before-ttl", `from policy "p"`, `queue d; queue q x-message-ttl=5000 x-dead-letter-exchange="" x-dead-letter-routing-key=d; policy p ^q$ expires=@`, "1000", []string{"9000", "1000; consume c q"}},
		{"dead-letter-held", "40 dead letters", `exchange d topic; exchange in fanout; queue q; bind q d @;` + atLeastOnce + `; bind w in ""; publish k m{1..40} exchange=in; advance 10m`, "other", []string{"k"}},
		{"priority-ignored", "no x-max-priority", "queue q @", "; publish q a; publish q b priority=9",
			[]string{"x-max-priority=9; publish q a; publish q b priority=9", "; publish q a b priority=5", "; publish q a priority=9; publish q b"}},
		{"priority-ignored", "x-max-priority=3", "queue q x-max-priority=@; publish q a priority=4; publish q b priority=9", "3", []string{"9"}},
		{"priority-ignored", "two levels", "queue q x-queue-type=quorum; publish q a; publish q b priority=@", "3", []string{"5"}},
		{"priority-ignored", "quorum queue ignores", "profile @; queue q x-queue-type=quorum; publish q a; publish q b priority=9", "3.13", []string{"4.3"}},
		{"prefetch-too-late", "2 messages beyond", "queue q; queue r; publish q a b c; @", "consume c q; prefetch 1",
			[]string{"prefetch 1; consume c q", "consume c q; prefetch 1; consume d r", "consume c q; prefetch 3"}},
		{"prefetch-too-late", "2 messages beyond", "queue q; @; publish q a b c", "consume c q; prefetch 1", []string{"consume c q; prefetch 1 global=true"}},
		{"requeue-unlimited", "25 times", "queue q; @", requeues, []string{requeues + "get q; reject", "publish q m{1..30}; consume c q; recover"}},
		{"requeue-unlimited", "set a delivery limit", "queue q x-queue-type=quorum x-delivery-limit=@;" + requeues, "-1", []string{"30"}},
		{"requeue-unlimited", "basic.reject", "profile 4.3; queue q x-queue-type=quorum; @", requeues, []string{"publish q m; get q; reject requeue=true"}},
		{"retry-reaches-others", `feeds "b" too`, retry, "x-dead-letter-exchange=x", []string{`x-dead-letter-exchange="" x-dead-letter-routing-key=a`, "x-dead-letter-exchange=back"}},
		{"binding-near-miss", `the text "2" in the message and the number 2`, `exchange x headers; queue q; bind q x "" v=2; publish "" m exchange=x header.v=@`, `"2"`, []string{"2", "3"}},
		{"binding-near-miss", `named "V"`, `exchange x headers; queue q; bind q x "" v=2; publish "" m exchange=x header.@=2`, "V", []string{"v", "w"}},
		{"binding-near-miss", "letter case", "exchange x topic; queue q; bind q x order.#; publish @ m exchange=x", "Order.new", []string{"order.new", "user.new"}},
		{"binding-near-miss", "its dots", "exchange x direct; queue q; bind q x order.new; publish @ m exchange=x", "order_new", []string{"order.new", "order.old"}},
		{"binding-near-miss", "a dot too few", "exchange x topic; queue q; bind q x @; publish order.new m exchange=x", "order*", []string{"order.*", "order.*.eu"}},
		{"scenario-text", "U+3000", "queue q; publish q @", "a\u3000b", []string{"a b", "\"a\u3000b\""}},
		{"scenario-text", "looks like JSON", "queue q; publish q @", `{"id": 1}`, []string{`"{\"id\": 1}"`, `{"id":1} {"id":2}`, "m{1..2} n"}},
	} {
		t.Run(tc.code+"/"+tc.says, func(t *testing.T) {
			b, _ := afterSteps(t, strings.Replace(tc.steps, "@", tc.mistake, 1))
			warnings := b.Warnings()
			require.Len(t, warnings, 1)
			assert.Equal(t, tc.code, warnings[0].Code)
			assert.Contains(t, warnings[0].String(), tc.says)
			for _, sound := range tc.sound {
				b, results := afterSteps(t, strings.Replace(tc.steps, "@", sound, 1))
				assert.Empty(t, b.Warnings(), sound)
				assert.NotContains(t, results, "error", sound)
			}
		})
	}
}

func TestTraceAddsTheCause(t *testing.T) {
	for steps, says := range map[string]string{
		"queue q; publish q a; get q; close-channel; ack tag=1":               `tag 1 was "a", which was requeued to "q"`,
		"queue q; publish q a; get q; ack; ack tag=1":                         "settled already",
		"queue q; publish q a; get q; ack tag=2":                              "has given out 1 to 1",
		"old: queue q x-queue-mode=lazy; new: queue q":                        `first declared by "old" at 0s, with x-queue-mode=lazy`,
		"old: queue q; new: queue q x-max-length=1":                           "without x-max-length",
		"old: exchange x direct; new: exchange x topic":                       `by "old" at 0s, with another type`,
		"exchange x direct; queue q; bind q x a.*; publish a.b m exchange=x":  "would match on a topic exchange",
		"exchange x topic; queue q; bind q x a.*; publish a.b.c m exchange=x": "* stands for exactly one word",
		"exchange x direct; queue q; publish A m exchange=x; bind q x a":      `key "A", which nothing binds: lost`,
	} {
		b, _ := afterSteps(t, steps)
		assert.Contains(t, b.Trace().String(), says)
	}
}

func TestStoryFoldsItsRepeats(t *testing.T) {
	b, _ := afterSteps(t, "queue q; publish q m;"+strings.Repeat("get q; nack requeue=true;", 500)+"get q; close-channel; ack tag=1")
	story := b.Stories("m")[0]
	assert.Greater(t, len(story.Events), 1000)
	assert.Less(t, strings.Count(story.String(), "\n"), 10)
	assert.Contains(t, story.String(), "500 times in all")
}

func TestStoryHasAStrayAck(t *testing.T) {
	b, _ := afterSteps(t, "queue q; publish q m; get q; close-channel; ack tag=1")
	assert.Contains(t, b.Stories("m")[0].String(), "a tag belongs to its channel")
}

func TestStoryLinksARepublishedCopy(t *testing.T) {
	b, _ := afterSteps(t, "queue q; queue parked; publish q m; get q; republish parked m; ack; publish q m")
	stories := b.Stories("m")
	require.Len(t, stories, 3)
	assert.Equal(t, stories[0].Events[0].Message, stories[1].CopyOf)
	assert.Contains(t, stories[1].String(), "a copy of publish 1")
	assert.Zero(t, stories[2].CopyOf)
}

func TestHintsGoByMeaning(t *testing.T) {
	for step, says := range map[string]string{
		"queue q ttl=5000": `"x-message-ttl"`, "queue q dlx=d": `"x-dead-letter-exchange"`, "publish q m ttl=5": `"expiration"`, "queue q owner=me": "it takes",
		"sleep 1s": `"advance"`, "wait 1s": `"advance"`, "send q m": `"publish"`, "declare q": `"queue"`, "frobnicate": "the verbs are",
		"queue\u00a0q": "U+00A0",
	} {
		_, err := scenario.Parse("step", []byte(step))
		assert.ErrorContains(t, err, says)
	}
}
