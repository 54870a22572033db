// Package clock holds the simulator's notion of time: a fake clock that visits
// deadlines in order.
//
// A time is a [time.Duration] since the clock began. Tests seldom need this
// package: they call Advance on a broker.
//
// Deadlines are not timers of a benbjohnson Mock, because a Mock sleeps a
// millisecond for each timer, and runs callbacks on other goroutines.
package clock

import (
	"math"
	"time"
)

// Never is later than every time that a clock reaches.
const Never time.Duration = math.MaxInt64

// Epoch returns the date at which a broker's own clock begins: 2026-01-01 00:00 UTC.
func Epoch() time.Time { return time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC) }

// After returns t+d, or [Never] where that would overflow. Neither may be negative.
func After(t, d time.Duration) time.Duration {
	if d > Never-t {
		return Never
	}
	return t + d
}
