package heap_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/internal/core/heap"
)

func TestPopReturnsTheLeast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h, sorted []int
		for _, n := range rapid.SliceOfN(rapid.IntRange(-10, 30), 50, -1).Draw(t, "steps") {
			if n >= 0 {
				heap.Push(&h, n, cmp.Compare)
				sorted = append(sorted, n)
				slices.Sort(sorted)
			} else if len(sorted) > 0 {
				require.Equal(t, sorted[0], heap.Pop(&h, cmp.Compare))
				sorted = sorted[1:]
			}
		}
		require.ElementsMatch(t, sorted, h)
	})
}
