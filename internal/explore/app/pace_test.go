package app

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
)

// awaitsEffects reports whether a wait, with the timing of real time, lasts until an effect has followed each of the pauses.
func awaitsEffects(t *testing.T, pace *Pace, pauses ...time.Duration) (all bool) {
	synctest.Test(t, func(t *testing.T) {
		h, _ := host.Of(sim.New())
		faults := fault.New(h, func() {})
		g := New(h, faults, 0)
		g.Timing, g.Pace = Real(host.DefaultSettleTime), pace
		g.Timing.BackOff = 0
		done := 0
		go func() {
			for _, pause := range pauses {
				time.Sleep(pause + time.Microsecond) // never at the instant of a look, which could see the count before the effect
				h.Lock()
				done++
				h.Unlock()
				_ = faults.Own.Effect("charge", "", nil)
			}
		}()
		_, err := g.AwaitIdle(t.Context(), Goal{
			Reached:  func(*engine.Engine) bool { return done == len(pauses) },
			Progress: func(*engine.Engine) int { return done },
		})
		require.NoError(t, err)
		h.Lock()
		all = done == len(pauses)
		h.Unlock()
		time.Sleep(time.Hour) // for the goroutine to end
	})
	return all
}

func TestASlowRunMakesTheOthersMorePatient(t *testing.T) {
	var pace Pace
	require.False(t, awaitsEffects(t, &pace, 25*time.Second))
	require.True(t, awaitsEffects(t, &pace, 8*time.Second))
	require.True(t, awaitsEffects(t, &pace, 25*time.Second))
	require.False(t, awaitsEffects(t, &pace, 150*time.Second))
}

func TestSteadyProgressIsNoChatter(t *testing.T) {
	var pauses []time.Duration
	for range 40 {
		pauses = append(pauses, time.Second)
	}
	require.True(t, awaitsEffects(t, nil, pauses...))
}
