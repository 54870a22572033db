package server

import "time"

const (
	// pollTime is how long a client in a run of requests is given to send the next.
	pollTime = 100 * time.Microsecond
	// runLength is how many replies make a run. It bounds what polling in vain
	// costs to a microsecond or two for each request.
	runLength = 64
)

// pace decides when a reader polls its socket instead of sleeping. Waking a
// thread takes longer than the broker's work on a request, so a client that asks
// again as soon as it is answered is served about a quarter faster by polling.
type pace struct {
	replies int
	until   time.Time
}

func (p *pace) replied(now time.Time) {
	if p.replies++; p.replies >= runLength {
		p.until = now.Add(pollTime)
	}
}

// polling reports whether to try again at once. A client that takes longer ends its run.
func (p *pace) polling(now time.Time) bool {
	if p.replies >= runLength && now.After(p.until) {
		p.replies = 0
	}
	return p.replies >= runLength
}
