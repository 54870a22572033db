package quorum

import "github.com/rabbitsim/rabbitsim/internal/core/queue"

// SingleActive reports whether x-single-active-consumer is set, and returns the consumer that is served, or nil.
func (q *machine) SingleActive() (active *queue.Consumer, single bool) {
	if !q.single {
		return nil, false
	}
	return q.active, true
}
