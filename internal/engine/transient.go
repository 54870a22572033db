package engine

import "github.com/rabbitsim/rabbitsim/internal/core/op"

// loseTransient follows a restart that has left the spared connections open, by name.
// Mnesia keeps a transient exchange only in memory, where Khepri keeps
// them all on disk. A node that recovers from Mnesia removes no binding, so no auto-delete exchange goes.
func (v *VHost) loseTransient(spared map[string]bool) {
	mnesia := v.e.Profile().LosesTransientExchanges
	v.recovering = mnesia
	for _, q := range oldestFirst(v.queues) {
		if !q.Flags.Has(op.Durable) && !q.isUsedBy(spared) {
			q.delete(NotDurable, nil)
		}
	}
	for _, x := range oldestFirst(v.exchanges) {
		if mnesia && !x.Flags.Has(op.Durable) && !spared[x.Origin.Conn] {
			v.unbindAll(x.remove(NotDurable))
		}
	}
	v.recovering = false
}
