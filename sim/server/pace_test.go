package server

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAClientInARunOfRequestsIsPolled(t *testing.T) {
	var p pace
	now := time.Unix(0, 0)
	for range 2 {
		for range runLength {
			require.False(t, p.polling(now))
			p.replied(now)
		}
		require.True(t, p.polling(now.Add(pollTime)))
		now = now.Add(pollTime + 1)
		require.False(t, p.polling(now), "an idle client must cost nothing")
	}
}
