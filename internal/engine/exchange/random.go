package exchange

import (
	"math/rand/v2"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// random routes to one binding, whatever the keys.
type random[T any] struct {
	anyBinding
	list[T]
	source *rand.PCG
}

// Route draws nothing for a message that was never published, so that an inspection
// changes no later pick. Such a message gets all that it could reach.
func (x *random[T]) Route(out []T, m *message.Message) []T {
	if len(x.list) == 0 || m.Number == 0 {
		return x.list.Route(out, m)
	}
	return append(out, x.list[x.source.Uint64()%uint64(len(x.list))].To)
}

func (x *random[T]) Share(*Binding[T]) (part, whole int64) { return 1, int64(len(x.list)) }

// localRandom picks among the classic queues of the publisher's node, which on one node is all of them.
type localRandom[T any] struct{ random[T] }

func (*localRandom[T]) Check(p Proposal) error {
	switch {
	case p.Key != "":
		return queue.Errorf(queue.PreconditionFailed, "Non empty binding '%s' key not permitted", p.Key)
	case p.Queue == nil:
		return queue.Errorf(queue.PreconditionFailed, "Destination not found")
	case p.Queue.Replicated:
		return queue.Errorf(queue.PreconditionFailed, "Queue type rabbit_%s_queue not valid for this exchange type", p.Queue.Name)
	}
	return nil
}
