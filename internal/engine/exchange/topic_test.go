package exchange

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

func topicMatches(pattern, key []string) bool {
	switch {
	case len(pattern) == 0:
		return len(key) == 0
	case pattern[0] == "#":
		return topicMatches(pattern[1:], key) || len(key) > 0 && topicMatches(pattern, key[1:])
	}
	return len(key) > 0 && (pattern[0] == "*" || pattern[0] == key[0]) && topicMatches(pattern[1:], key[1:])
}

func TestTopicAgreesWithTheDefinition(t *testing.T) {
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "#"}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		table, key := New(Setup[int]{Kind: Topic}), words.Draw(t, "key")
		var want []int
		var removed []*Binding[int]
		for i, pattern := range rapid.SliceOf(words).Draw(t, "patterns") {
			b := &Binding[int]{Key: strings.Join(pattern, "."), To: i}
			table.Bind(b)
			if rapid.Bool().Draw(t, "remove") {
				removed = append(removed, b)
			} else if topicMatches(pattern, key) {
				want = append(want, i)
			}
		}
		for _, b := range removed {
			table.Unbind(b)
		}
		got := table.Route(nil, &message.Message{Key: strings.Join(key, ".")})
		slices.Sort(got)
		require.Equal(t, want, got)
	})
}

func TestManyHashesDoNotBlowUp(t *testing.T) {
	table, key := New(Setup[int]{Kind: Topic}), strings.Repeat("a.", 127)
	table.Bind(&Binding[int]{Key: strings.Repeat("#.", 100) + "x", To: 1})
	require.Empty(t, table.Route(nil, &message.Message{Key: key + "y"}))
	require.Equal(t, []int{1}, table.Route(nil, &message.Message{Key: key + "x"}))
}
