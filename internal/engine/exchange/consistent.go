package exchange

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// The arguments of a consistent-hash exchange.
const (
	HashHeader   = "hash-header"
	HashProperty = "hash-property"
)

// maxWeight is far past the weight at which RabbitMQ, which stores each bucket, runs out of memory.
const maxWeight = math.MaxInt32

// consistent routes to the owner of one bucket, which a hash of the message picks.
type consistent[T comparable] struct {
	args field.Table
	ring []arc[T]
}

// An arc is the buckets of one destination: from the end of the arc before it, up to its own.
type arc[T comparable] struct {
	binding     *Binding[T]
	weight, end int64
}

func checkHashArguments(args field.Table) error {
	for _, name := range [...]string{HashHeader, HashProperty} {
		v, set := args[name]
		if _, isText := v.(string); set && !isText {
			return queue.Errorf(queue.PreconditionFailed, "invalid type '%s' for arg '%s'", field.TypeName(v), name)
		}
	}
	switch property, set := args[HashProperty].(string); {
	case set && args[HashHeader] != nil:
		return queue.Errorf(queue.PreconditionFailed, "hash-header and hash-property are mutually exclusive")
	case set && property != "correlation_id" && property != "message_id" && property != "timestamp":
		return queue.Errorf(queue.PreconditionFailed, "Unsupported property: %s", property)
	}
	return nil
}

func weightOf(key string) (int64, error) {
	switch n, err := strconv.ParseInt(key, 10, 64); { // out of range reads as the nearest
	case errors.Is(err, strconv.ErrSyntax):
		term := field.Term(key)
		if utf8.ValidString(key) && utf8.RuneCountInString(key) < len(key) {
			term = "<<" + strconv.Quote(key) + "/utf8>>"
		}
		return 0, queue.Errorf(queue.PreconditionFailed, "The binding key must be an integer: %s", term)
	case n < 1:
		return 0, queue.Errorf(queue.PreconditionFailed, "The binding key must be greater than 0")
	case n > maxWeight:
		return 0, queue.Errorf(queue.PreconditionFailed, "The binding key must be at most %d", maxWeight)
	default:
		return n, nil
	}
}

func (*consistent[T]) Check(p Proposal) error {
	_, err := weightOf(p.Key)
	return err
}

func (x *consistent[T]) find(to T) int {
	return slices.IndexFunc(x.ring, func(a arc[T]) bool { return a.binding.To == to })
}

func (x *consistent[T]) buckets() int64 {
	if len(x.ring) == 0 {
		return 0
	}
	return x.ring[len(x.ring)-1].end
}

// Bind adds no buckets for a destination that has some.
func (x *consistent[T]) Bind(b *Binding[T]) {
	if weight, err := weightOf(b.Key); err == nil && x.find(b.To) < 0 {
		x.ring = append(x.ring, arc[T]{b, weight, x.buckets() + weight})
	}
}

// Unbind takes all the destination's buckets, whichever binding gave them.
func (x *consistent[T]) Unbind(b *Binding[T]) {
	i := x.find(b.To)
	if i < 0 {
		return
	}
	for j := i + 1; j < len(x.ring); j++ {
		x.ring[j].end -= x.ring[i].weight
	}
	x.ring = slices.Delete(x.ring, i, i+1)
}

func (x *consistent[T]) Route(out []T, m *message.Message) []T {
	if len(x.ring) == 0 {
		return out
	}
	bucket := jump(seedOf(Hashed(x.args, m)), x.buckets())
	i, _ := slices.BinarySearchFunc(x.ring, bucket+1, func(a arc[T], end int64) int { return cmp.Compare(a.end, end) })
	return append(out, x.ring[i].binding.To)
}

func (x *consistent[T]) Share(b *Binding[T]) (part, whole int64) {
	if i := x.find(b.To); i >= 0 && x.ring[i].binding == b {
		part = x.ring[i].weight
	}
	return part, x.buckets()
}

// Hashed returns the table value that a consistent-hash exchange with those arguments
// takes from a message. It is nil if the message lacks it.
func Hashed(args field.Table, m *message.Message) any {
	if name, set := args[HashHeader].(string); set {
		return routingHeaders(m)[name]
	}
	switch property := args[HashProperty]; {
	case property == nil:
		return m.Key
	case m.Rest == nil:
	case property == "message_id" && m.Flags&message.HasMessageID != 0:
		return m.Rest.MessageID
	case property == "correlation_id" && m.Flags&message.HasCorrelationID != 0:
		return m.Rest.CorrelationID
	case property == "timestamp" && m.Flags&message.HasTimestamp != 0:
		return strconv.FormatUint(uint64(m.Rest.Timestamp), 10)
	}
	return nil
}

// seedOf takes an integer as it is, and hashes anything else: of an array or a table, only the first entry.
func seedOf(value any) uint64 {
	if n, isInt := field.Int(value); isInt {
		return uint64(n)
	}
	var h uint32
	switch v := value.(type) {
	case time.Time:
		return uint64(v.Unix() * 1000)
	case []any:
		h = hashItems(0, v[:min(len(v), 1)])
	case field.Table:
		h = hashEntries(0, v, field.Keys(v)[:min(len(v), 1)])
	default:
		h = hashValue(0, v)
	}
	return uint64(h & hashMask)
}
