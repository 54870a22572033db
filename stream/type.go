package stream

import (
	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

const name = "stream"

// Type is how the broker makes streams. It is opaque, and of no use elsewhere.
var Type = queue.Seal(description)

var description = &queue.Type{
	Name:    name,
	Module:  "rabbit_stream_queue",
	ApplyTo: "streams",
	Arguments: []string{
		queue.MaxLengthBytes, queue.QueueType, queue.MaxAge, queue.SegmentSize, queue.InitialClusterSize, queue.LeaderLocator,
	},
	ConsumerArguments: []string{offsetArgument, filterArgument, unfilteredArgument},
	Keys: []queue.Key{
		{Name: queue.MaxLengthBytes, Winner: queue.PolicyWins},
		{Name: queue.MaxAge, Winner: queue.PolicyWins},
		{Name: queue.SegmentSize, Winner: queue.PolicyWins, Fixed: true, Default: queue.Default(queue.SegmentSize, int64(500_000_000))},
		queue.ConsumerTimeoutKey,
	},
	Unsupported: []string{
		queue.Expires, queue.MessageTTL, queue.DeadLetterExchange, queue.DeadLetterRoutingKey, queue.MaxLength,
		queue.MaxInMemoryLength, queue.MaxInMemoryBytes, queue.Overflow, queue.QueueMode, queue.DeliveryLimit,
		queue.MasterLocator, queue.DeadLetterStrategy, queue.TargetGroupSize,
	},
	Replicated: true,
	Log:        true,
	Check:      check,
	Header:     headerFate,
	New: func(s queue.Setup) queue.Queue {
		return &machine{resource: s.Resource, wording: s.Rules.Wording, start: s.Start, log: log{segments: []*segment{{}}}, timer: clock.Never}
	},
}

func check(_ queue.Resource, args field.Table, _ queue.Rules) error {
	if n, _ := field.Int(args["x-"+queue.SegmentSize]); n > queue.MaxSegmentSize {
		return queue.Errorf(queue.PreconditionFailed, "Exceeded max value for x-%s", queue.SegmentSize)
	}
	if v, set := args["x-"+queue.FilterSize]; set && !queue.ValidFilterSize(v) {
		return queue.Errorf(queue.PreconditionFailed, "Invalid value for x-%s", queue.FilterSize)
	}
	return nil
}
