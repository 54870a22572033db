package clock_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/clock"
)

func Example() {
	var c clock.Fake[string]
	c.Set(&clock.Timer[string]{Value: "lunch"}, 3*time.Hour)
	c.Set(&clock.Timer[string]{Value: "coffee"}, time.Hour)
	for what, fired := c.Step(8 * time.Hour); fired; what, fired = c.Step(8 * time.Hour) {
		fmt.Println(c.Now(), what)
	}
	fmt.Println(c.Now())
	// Output:
	// 1h0m0s coffee
	// 3h0m0s lunch
	// 8h0m0s
}

func TestTimersFireByTimeThenRank(t *testing.T) {
	var c clock.Fake[int]
	timers := make([]clock.Timer[int], 4)
	for i := range timers {
		timers[i] = clock.Timer[int]{Value: i, Rank: uint64(10 - i)}
		c.Set(&timers[i], 5)
	}
	c.Set(&timers[0], 4)
	c.Set(&timers[2], clock.Never)

	_, fired := c.Step(3)
	require.False(t, fired)
	for _, want := range []int{0, 3, 1} {
		got, _ := c.Step(5)
		require.Equal(t, want, got)
	}
	require.Equal(t, clock.Never, c.Next())
	c.Step(1)
	require.EqualValues(t, 5, c.Now())
}

func TestAfterDoesNotOverflow(t *testing.T) {
	require.Equal(t, clock.Never, clock.After(2, clock.Never-1))
	require.EqualValues(t, 5, clock.After(2, 3))
}

func TestManyTimersFireInOrder(t *testing.T) {
	var c clock.Fake[int]
	random, timers := rand.New(rand.NewPCG(1, 1)), make([]clock.Timer[int], 500)
	for range 3000 {
		i := random.IntN(len(timers))
		timers[i].Value, timers[i].Rank = i, uint64(i)
		c.Set(&timers[i], []time.Duration{time.Duration(random.IntN(99)), clock.Never}[random.IntN(5)/4])
	}
	var want, got []int
	for at := range time.Duration(99) {
		for i := range timers {
			if timers[i].When() == at {
				want = append(want, i)
			}
		}
	}
	for i, fired := c.Step(99); fired; i, fired = c.Step(99) {
		got = append(got, i)
	}
	require.Greater(t, len(want), 300)
	require.Equal(t, want, got)
}
