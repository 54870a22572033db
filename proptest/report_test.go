package proptest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/proptest"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func TestFailurePrintsAScenarioThatReproducesIt(t *testing.T) {
	log, failed := check(losesNothing(ignoresNacks))
	require.True(t, failed)
	_, text, found := strings.Cut(log, "the case as a scenario:\n")
	require.True(t, found, log)

	s, err := scenario.Parse("failure", []byte(text))
	require.NoError(t, err)
	played, err := s.Record(t.Context(), sim.New())
	require.NoError(t, err)
	assert.Contains(t, played.String(), "publish orders order-0", "what the producer sent is in it")
	assert.Equal(t, 1, strings.Count(played.String(), "> nack"), "it is shrunk to one lost order:\n%s", played)
}

func TestPanicPrintsTheScenarioToo(t *testing.T) {
	log, failed := check(func(t *rapid.T) {
		require.NoError(t, proptest.New(t).DeclareQueue("orders", nil))
		panic("a bug")
	})
	assert.True(t, failed)
	assert.Contains(t, log, "\nqueue orders\n")
}

func TestUnknownNamesPanicWithTheChoices(t *testing.T) {
	assert.PanicsWithValue(t, `proptest: unknown queue type "lazy", want one of ["classic" "quorum" "stream"]`,
		func() { proptest.QueueArgs("lazy") })
	assert.Panics(t, func() { proptest.OverflowArgs("reject") })
}

func TestOperationsOnAnEmptyBrokerOnlyWait(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := proptest.New(t)
		b.Do(b.Operations().Draw(t, "operations")...)
		b.Do(proptest.Operation{})
		require.Regexp(t, `^(advance \S+\n)?$`, b.Scenario())
	})
}
