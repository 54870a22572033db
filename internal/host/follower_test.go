package host

import (
	"testing"
	"time"

	benbjohnson "github.com/benbjohnson/clock"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/clock"
)

func TestFollowerWakesAtTheEarliestTimeAskedFor(t *testing.T) {
	mock, woken := benbjohnson.NewMock(), make(chan struct{}, 9)
	f := follow(mock, func() { woken <- struct{}{} })
	for _, at := range []time.Duration{time.Hour, time.Minute, 2 * time.Minute} {
		require.True(t, f.WakeAt(at))
	}
	mock.Add(time.Minute)
	<-woken
	require.False(t, f.WakeAt(time.Minute))

	require.True(t, f.WakeAt(2*time.Minute))
	require.True(t, f.WakeAt(clock.Never))
	require.Equal(t, f.Start().Add(time.Minute), mock.WaitForAllTimers(), "no timer is left")
}

func TestANilMockIsNamed(t *testing.T) {
	defer func() { require.Contains(t, recover(), "clock.NewMock()") }()
	follow((*benbjohnson.Mock)(nil), nil)
}
