package app

import (
	"sync/atomic"
	"time"
)

// A Pace is the longest silence after which the applications of any run of a search have gone on. On a busy
// machine a sound application may be silent for longer than any fixed time, and then so are those of the other runs.
// It is safe for concurrent use. A nil one knows of no silence.
type Pace struct{ longest atomic.Int64 }

// mostStretch bounds by how much a Pace lengthens a wait.
const mostStretch = 12

func (p *Pace) note(gap time.Duration) {
	for p != nil {
		known := p.longest.Load()
		if int64(gap) <= known || p.longest.CompareAndSwap(known, int64(gap)) {
			return
		}
	}
}

// stretch returns how long to wait where d would do on a quiet machine.
func (p *Pace) stretch(d time.Duration) time.Duration {
	if p == nil {
		return d
	}
	return min(max(d, 4*time.Duration(p.longest.Load())), mostStretch*d)
}
