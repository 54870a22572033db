package scenario_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/show/scene"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

const delayedAtRandom = `plugins rabbitmq_random_exchange, rabbitmq_delayed_message_exchange
exchange later x-delayed-message x-delayed-type=x-random
queue a
queue b
bind a later ""
bind b later ""
publish k m{1..6} exchange=later header.x-delay=5000
advance 5s
`

func TestPluginsLineMistakes(t *testing.T) {
	for text, says := range map[string]string{
		"plugins":                 "takes one or more",
		"plugins rabbitmq_shovel": "not simulated",
		"queue q\nplugins rabbitmq_random_exchange": "before its first step",
	} {
		_, err := scenario.Parse("s", []byte(text))
		assert.ErrorContains(t, err, says)
	}
}

func TestTranscriptNamesItsPlugins(t *testing.T) {
	b := sim.New()
	transcript := scenario.Transcribe(b)
	_, err := mustParse(t, delayedAtRandom).Record(t.Context(), b)
	require.NoError(t, err)
	text := transcript.String()
	assert.True(t, strings.HasPrefix(text, "plugins rabbitmq_delayed_message_exchange rabbitmq_random_exchange\n"), text)

	again := sim.New()
	_, err = mustParse(t, text).Record(t.Context(), again)
	require.NoError(t, err)
	want, err := b.Peek("a")
	require.NoError(t, err)
	got, err := again.Peek("a")
	require.NoError(t, err)
	assert.NotEmpty(t, got)
	assert.Equal(t, want, got)
}

func TestRefusalOfAPluginsTypeIsExplained(t *testing.T) {
	b := sim.New()
	_, err := mustParse(t, "exchange ring x-consistent-hash").Record(t.Context(), b)
	require.NoError(t, err)
	assert.Contains(t, b.Trace().String(), "(the plugin rabbitmq_consistent_hash_exchange is off)")
}

func TestWaitingMessagesAreDrawn(t *testing.T) {
	var out strings.Builder
	require.NoError(t, mustParse(t, delayedAtRandom).Narrate(t.Context(), &out, scenario.NarrateOptions{}, sim.New()))
	assert.Contains(t, out.String(), "delayed in later [m1(5s) m2(5s) m3(5s) m4(5s) m5(5s) m6(5s)] 6")

	run := filmed(t, delayedAtRandom)
	var counts []int
	var labels []string
	for _, frame := range run.Frames {
		for _, s := range frame.States {
			if run.Nodes[s.Node].Kind == scene.Held {
				counts = append(counts, s.Count)
			} else if s.Detail == "delayed x-random" && len(s.Links) == 2 {
				labels = []string{s.Links[0].Label, s.Links[1].Label}
			}
		}
	}
	assert.Contains(t, counts, 6)
	assert.Zero(t, counts[len(counts)-1])
	assert.Equal(t, []string{"1 of 2", "1 of 2"}, labels)
}
