package differential_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/play/differential"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

var simulated = differential.Simulator(profile.RabbitMQ42)

func steady(ctx context.Context, lines []script.Line, _ int) ([]script.Line, error) {
	return simulated(ctx, lines)
}

// neverNacks stands for a broker that differs from the simulator in one rule.
func neverNacks(ctx context.Context, lines []script.Line, _ int) ([]script.Line, error) {
	lines, err := simulated(ctx, lines)
	for _, l := range lines {
		for i, result := range l.Results {
			l.Results[i] = strings.ReplaceAll(result, "nack", "ack")
		}
	}
	return lines, err
}

func generated(t *testing.T, seed uint64) []script.Line {
	lines, err := script.Parse([]byte(differential.Generate(seed, 1)))
	require.NoError(t, err)
	lines, err = simulated(t.Context(), lines)
	require.NoError(t, err)
	return lines
}

func seedWithANack(t *testing.T) uint64 {
	for seed := uint64(0); ; seed++ {
		if strings.Contains(script.Format(generated(t, seed)), "ack nack") {
			return seed
		}
	}
}

func TestGeneratedScenariosReachEveryFeature(t *testing.T) {
	var all strings.Builder
	for seed := range uint64(300) {
		require.Equal(t, differential.Generate(seed, 1), differential.Generate(seed, 1))
		all.WriteString(script.Format(generated(t, seed)))
	}
	for _, sign := range []string{
		"ack nack", ":maxlen:", ":expired:", ":rejected:", ":delivery_limit:", ":rejected:2", " redelivered", "x-delivery-count=2",
		"404 NOT_FOUND - no queue", "at-least-once", "\npolicy ", "\ndelete-operator-policy ", "tx-commit", "global=true", "x-max-priority",
	} {
		require.True(t, strings.Contains(all.String(), sign), sign)
	}
	require.False(t, strings.Contains(all.String(), "error 400"), "every policy is valid")
}

func TestPaceChangesNoResult(t *testing.T) {
	for seed := range uint64(50) {
		slow, err := script.Parse([]byte(differential.Generate(seed, 2)))
		require.NoError(t, err)
		slow, err = simulated(t.Context(), slow)
		require.NoError(t, err)
		for i, l := range generated(t, seed) {
			if !strings.Contains(l.Text, "full=true") { // which shows the expiration
				require.Equal(t, l.Results, slow[i].Results)
			}
		}
	}
}

func TestVerdicts(t *testing.T) {
	seed := seedWithANack(t)
	onlyWhenHurried := func(ctx context.Context, lines []script.Line, pace int) ([]script.Line, error) {
		if pace == 1 {
			return neverNacks(ctx, lines, pace)
		}
		return steady(ctx, lines, pace)
	}
	for want, broker := range map[differential.Verdict]func(context.Context, []script.Line, int) ([]script.Line, error){
		differential.Same: steady, differential.Unsteady: onlyWhenHurried, differential.Different: neverNacks,
	} {
		got, _, err := differential.Comparison{Real: broker, Simulated: simulated}.Check(t.Context(), seed)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}

	down := errors.New("down")
	_, _, err := differential.Comparison{
		Real:      func(context.Context, []script.Line, int) ([]script.Line, error) { return nil, down },
		Simulated: simulated,
	}.Check(t.Context(), seed)
	require.ErrorIs(t, err, down)
}

func TestShrinkKeepsOnlyWhatTheDifferenceNeeds(t *testing.T) {
	c := differential.Comparison{Real: neverNacks, Simulated: simulated}
	_, long, err := c.Check(t.Context(), seedWithANack(t))
	require.NoError(t, err)

	short := c.Shrink(t.Context(), long)
	require.Less(t, len(script.Format(short)), len(script.Format(long)))
	require.LessOrEqual(t, len(short), 5, script.Format(short))
	replayed, err := simulated(t.Context(), short)
	require.NoError(t, err)
	require.False(t, slices.Equal(short[len(short)-1].Results, replayed[len(short)-1].Results))
}
