package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLookaround(t *testing.T) {
	for _, tc := range []struct{ pattern, matches, misses string }{
		{`^(?!amq\.)`, "orders amq amqp.x", "amq.gen"},
		{`^(?!.*\.dlq$).*`, "a a.dlq.b", "a.dlq"},
		{`^(?=.*eu)(?=.*ord)`, "orders.eu eu-orders", "orders eu"},
		{`(?<!\.dlq)$`, "a dlq", "a.dlq"},
		{`(?<=^eu\.|^us\.)ord`, "eu.orders us.ord", "orders xeu.ord"},
		{`^((?!dead).)*$`, "alive dea", "undead dead"},
		{`^(?!a(?!b))`, "ab b", "a ac"},
		{`(?i)^(?!tmp)\w+\b`, "Orders", "TMP1 tmp"},
		{`^(?:(?!b)[a-c]){2}$`, "ac", "ab a"},
		{`(?!x)[(?!]\(?=`, "?= !(=", "a="},
	} {
		m, err := compile(tc.pattern)
		require.NoError(t, err)
		for _, name := range strings.Fields(tc.matches) {
			require.True(t, m.MatchString(name), "%s on %s", tc.pattern, name)
		}
		for _, name := range strings.Fields(tc.misses) {
			require.False(t, m.MatchString(name), "%s on %s", tc.pattern, name)
		}
	}
}

func TestPatternsThatBacktrackElsewhereGetTheirAnswer(t *testing.T) {
	name := strings.Repeat("a", 254)
	for _, pattern := range []string{`^(a+)+$`, `^(?!x)(a+)+$`, `^(?=(a|aa)*$)`, `^((?=a*a*a*$)a*)*$`} {
		m, err := compile(pattern)
		require.NoError(t, err)
		require.True(t, m.MatchString(name), pattern)
		require.False(t, m.MatchString(name+"!"), pattern)
	}
}
