package scenario_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func narration(t *testing.T, text string, o scenario.NarrateOptions) string {
	t.Helper()
	s, err := scenario.Parse("test", []byte(text))
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, s.Narrate(t.Context(), &out, o, sim.New()))
	return out.String()
}

func TestNarrateAlignsTimesEventsAndPictures(t *testing.T) {
	got := narration(t, `# Title
#
# Two lines
# of narration.
queue q x-max-length=3 x-message-ttl=60000
publish q a expiration=1500
advance 1s
publish q b
advance 1s
inspect q
`, scenario.NarrateOptions{})
	assert.Equal(t, `Title

Two lines of narration.
      0s  queue q x-max-length=3 x-message-ttl=60000
      0s  publish q a expiration=1500
            "a" entered "q", to expire at 1.5s (its own expiration)
            > ack
            q [a(1.5s) _ _] 1/3
      0s  advance 1s
      1s  publish q b
            "b" entered "q", to expire at 1m1s (x-message-ttl=60000)
            > ack
            q [a(500ms) b(1m) _] 2/3
      1s  advance 1s
    1.5s    "a" expired in "q" (its own expiration); the queue has no dead-letter exchange: lost
      2s    q [b(59s) _ _] 1/3
      2s  inspect q
            > ready=1 consumers=0
`, got)
}

func TestNarrateCondensesLikeEventsAndLongResults(t *testing.T) {
	got := narration(t, "queue q x-max-length=1000\npublish q m{1..3000}\ndrain q", scenario.NarrateOptions{})
	assert.Contains(t, got, `"m1" dropped from "q"`)
	assert.Contains(t, got, `… and 1,999 more like it, up to "m2000"`)
	assert.Contains(t, got, "q [m2001 m2002 m2003 …995 more… m2999 m3000] 1,000/1,000")
	assert.Contains(t, got, "> … 994 more …")
	assert.Less(t, strings.Count(got, "\n"), 20)
}

func TestNarrateCountsTheLossesThatItHasNoRoomFor(t *testing.T) {
	text := "exchange x fanout\n"
	for i := range 100 {
		text += fmt.Sprintf("queue q%d x-max-length=1\nbind q%[1]d x k\n", i)
	}
	got := narration(t, text+"publish k a b exchange=x", scenario.NarrateOptions{})
	assert.Equal(t, 30, strings.Count(got, `"a" dropped`))
	assert.Contains(t, got, "… and 70 other events, of which 70 lost a message")
	assert.Contains(t, got, "… and 80 more queues changed")
}

func TestNarrateCountsHeldDeadLetters(t *testing.T) {
	out := narration(t, `queue q x-queue-type=quorum x-message-ttl=1000 x-overflow=reject-publish x-dead-letter-exchange=gone x-dead-letter-strategy=at-least-once
publish q a
advance 2s`, scenario.NarrateOptions{})
	require.Contains(t, out, "q [] 0, 1 held for a retry")
}

func TestNarrateShowsControlCharacters(t *testing.T) {
	got := narration(t, "# \x1b[2J\u202e\nqueue q\x07 x-max-length=1\npublish q\x07 \x1b[31m \"a\\r\\n\"\ndrain q\x07", scenario.NarrateOptions{})
	assert.NotRegexp(t, "[\x00-\x09\x0b-\x1f\u202e]", got)
	assert.Contains(t, got, `"\x1b[31m" dropped`)
	assert.Contains(t, got, `q\a [a\r\n] 1/1`)
}

func TestNarrateColorsAndFoldsWhenAsked(t *testing.T) {
	const text = "queue q x-max-length=0\npublish q a"
	assert.Contains(t, narration(t, text, scenario.NarrateOptions{Color: true}), "\x1b[31m  \"a\" dropped")

	folded := narration(t, text, scenario.NarrateOptions{Width: 50})
	assert.Equal(t, strings.Fields(narration(t, text, scenario.NarrateOptions{})), strings.Fields(folded))
	for line := range strings.Lines(folded) {
		assert.LessOrEqual(t, len(line), 50, line)
	}
}

func TestNarratePausesBetweenAStepAndItsOutcome(t *testing.T) {
	s, err := scenario.Parse("test", []byte("queue q\npublish q a"))
	require.NoError(t, err)
	var out strings.Builder
	stop := errors.New("stop")
	pause := func() error {
		if strings.HasSuffix(out.String(), "publish q a\n") {
			return stop
		}
		return nil
	}
	assert.ErrorIs(t, s.Narrate(t.Context(), &out, scenario.NarrateOptions{Pause: pause}, sim.New()), stop)
	assert.NotContains(t, out.String(), "ack")
}

// BenchmarkNarrate compares narrating with only playing, for a million messages that expire into a second queue.
func BenchmarkNarrate(b *testing.B) {
	s, err := scenario.Parse("bench", []byte(`queue dead
queue q x-message-ttl=1000 x-dead-letter-exchange="" x-dead-letter-routing-key=dead
publish q m{1..1000000}
advance 1s`))
	require.NoError(b, err)
	b.Run("played", func(b *testing.B) {
		for b.Loop() {
			_, err := s.Record(b.Context(), sim.New())
			require.NoError(b, err)
		}
	})
	b.Run("narrated", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, s.Narrate(b.Context(), io.Discard, scenario.NarrateOptions{}, sim.New()))
		}
	})
}
