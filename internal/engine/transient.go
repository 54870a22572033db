package engine

import "github.com/rabbitsim/rabbitsim/internal/core/op"

// loseTransient follows a restart. Mnesia keeps a transient exchange only in memory, where Khepri keeps
// them all on disk. A node that recovers from Mnesia removes no binding, so no auto-delete exchange goes.
func (v *VHost) loseTransient(spares func(*Queue) bool) {
	mnesia := v.e.Profile().LosesTransientExchanges
	v.recovering = mnesia
	for _, q := range oldestFirst(v.queues) {
		if !q.Flags.Has(op.Durable) && !spares(q) {
			q.delete(NotDurable, nil)
		}
	}
	for _, x := range oldestFirst(v.exchanges) {
		if mnesia && !x.Flags.Has(op.Durable) {
			v.unbindAll(x.remove(NotDurable))
		}
	}
	v.recovering = false
}
