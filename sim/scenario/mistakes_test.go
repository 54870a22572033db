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

func TestTraceAddsTheCause(t *testing.T) {
	for steps, says := range map[string]string{
		"queue q; publish q a; get q; close-channel; ack tag=1":                                                                 `tag 1 was "a", which was requeued to "q"`,
		"queue q; publish q a; w: get q; z: ack tag=1":                                                                          `on channel 1 of "w" tag 1 is "a"`,
		"exchange x topic; queue q; bind q x a.*; publish ab m exchange=x":                                                      "a dot too few",
		"exchange x topic; queue q; bind q x *b; publish a.b m exchange=x":                                                      "a wildcard must be a whole word",
		"exchange x direct alternate-exchange=amq.fanout; queue q; bind q amq.fanout k; bind q x a.*; publish a.b m exchange=x": "so it went to an alternate exchange",
		"queue q; publish q a; get q; ack; ack tag=1":                                                                           "settled already",
		"queue q; publish q a; get q; ack tag=2":                                                                                "has given out 1 to 1",
		"old: queue q x-queue-mode=lazy; new: queue q":                                                                          `first declared by "old" at 0s, with x-queue-mode=lazy`,
		"old: queue q; new: queue q x-max-length=1":                                                                             "without x-max-length",
		"old: exchange x direct; new: exchange x topic":                                                                         `by "old" at 0s, with another type`,
		"exchange x direct; queue q; bind q x a.*; publish a.b m exchange=x":                                                    "would match on a topic exchange",
		"exchange x topic; queue q; bind q x a.*; publish a.b.c m exchange=x":                                                   "* stands for exactly one word",
		"exchange x direct; queue q; publish A m exchange=x; bind q x a":                                                        `key "A", which nothing binds: lost`,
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
