package engine

import (
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// This file has what a commit does about queues that were deleted after a publish was routed to them.

// firstUndeliverable finds the first publish that is not sent, as the commit has closed the connection by then.
func (tx *transaction) firstUndeliverable() (index int, err error) {
	for i := range tx.publishes {
		for _, q := range tx.publishes[i].queues {
			switch goesOn := q.v.e.Profile().CommitsToMissing; {
			case q.machine != nil:
			case goesOn && q.Type.Log:
				return i, queue.Errorf(queue.ResourceError, "Stream not found for %s", q.resource())
			case !goesOn && q.v.queues[q.Name] == nil:
				return i, queue.Errorf(queue.ResourceError, "failed to deliver message: %s", notFoundTerm(q.resource()))
			}
		}
		if tx.publishes[i].crashes() {
			return i + 1, errCrashed()
		}
	}
	return 0, nil
}

// notFoundTerm breaks its lines where Erlang does.
func notFoundTerm(r queue.Resource) string {
	vhost, name := field.Term(r.VHost), field.Term(r.Name)
	var outer, inner string
	if len(vhost)+len(name) > 21 {
		outer = "\n" + strings.Repeat(" ", 31)
	}
	if len(vhost)+len(name) > 28 {
		inner = "\n" + strings.Repeat(" ", 35)
	}
	return "{not_found," + outer + "{resource," + vhost + ",queue," + inner + name + "}}"
}

// successor returns the queue that gets what was routed to a deleted one, or nil.
// A replicated queue is addressed by its name, and a classic one by its process.
func (q *Queue) successor() *Queue {
	if successor := q.v.queues[q.Name]; successor != nil && q.Type.Replicated && successor.Type == q.Type {
		return successor
	}
	return nil
}
