package exchange

import (
	"cmp"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A delayed-message exchange has no router of its own: it holds a message back
// for its delay, and then routes as another type does.

const (
	// DelayedType is the argument that names the type to route as.
	DelayedType = "x-delayed-type"
	// DelayHeader has a message's delay, in milliseconds.
	DelayHeader = "x-delay"
	// MaxDelay is the longest delay, in milliseconds.
	MaxDelay = math.MaxUint32
)

// RoutesAs returns the type whose router an exchange has.
func RoutesAs(kind string, args field.Table) string {
	if kind == Delayed {
		kind, _ = args[DelayedType].(string)
	}
	return kind
}

func checkDelayedType(args field.Table) error {
	switch kind, isText := args[DelayedType].(string); {
	case !isText:
		return queue.Errorf(queue.PreconditionFailed, "Invalid argument, '%s' must be an existing exchange type", DelayedType)
	case kind == Delayed:
		return queue.Errorf(queue.PreconditionFailed, "Invalid argument, '%s' can't be used for '%s'", Delayed, DelayedType)
	}
	return nil
}

// AskedDelay returns the milliseconds in a message's x-delay, if the plugin can read a number there.
func AskedDelay(m *message.Message) (millis int64, ok bool) {
	if m.Rest == nil {
		return 0, false
	}
	switch v := m.Rest.Headers[DelayHeader].(type) {
	case int8: // the one integer type that the plugin's list leaves out
		return 0, false
	case string:
		n, err := strconv.ParseInt(v, 10, 64)
		return n, err == nil
	case float32:
		return truncate(float64(v))
	case float64:
		return truncate(v)
	default:
		return field.Int(v)
	}
}

func truncate(f float64) (int64, bool) { return int64(f), math.Abs(f) < 1<<63 }

// Delay returns how long a delayed-message exchange holds a message back, or 0.
func Delay(m *message.Message) time.Duration {
	if millis, ok := AskedDelay(m); ok && millis > 0 && millis <= MaxDelay {
		return time.Duration(millis) * time.Millisecond
	}
	return 0
}

// AfterDelay returns the message with its x-delay negated, so that it is not held back again.
func AfterDelay(m *message.Message) *message.Message {
	due, rest := *m, *m.Rest
	rest.Headers = maps.Clone(rest.Headers)
	rest.Headers[DelayHeader] = -Delay(m).Milliseconds()
	path := *cmp.Or(m.Path, &message.Path{})
	due.Rest, due.Path, path.Released = &rest, &path, true
	return &due
}
