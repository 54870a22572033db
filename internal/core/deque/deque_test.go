package deque

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOrderSurvivesGrowingAndShrinking(t *testing.T) {
	var d Deque[int]
	next := 0
	for i := range 30_000 {
		if d.Push(i); i%3 == 0 {
			require.Equal(t, next, d.Pop())
			next++
		}
	}
	require.Equal(t, 29_999, *d.At(d.Len() - 1))
	for ; d.Len() > 0; next++ {
		require.Equal(t, next, d.Pop())
	}
	require.Equal(t, 30_000, next)
	require.LessOrEqual(t, len(d.items), keep)
}
