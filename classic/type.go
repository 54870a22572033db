package classic

import (
	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

const name = "classic"

// Type is how the broker makes classic queues. It is opaque, and of no use elsewhere.
var Type = queue.Seal(description)

var description = &queue.Type{
	Name:    name,
	Module:  "rabbit_classic_queue",
	ApplyTo: "classic_queues",
	Arguments: []string{
		queue.Expires, queue.MessageTTL, queue.DeadLetterExchange, queue.DeadLetterRoutingKey,
		queue.MaxLength, queue.MaxLengthBytes, queue.MaxPriority, queue.Overflow, queue.QueueMode,
		queue.QueueVersion, queue.SingleActiveConsumer, queue.QueueType, queue.MasterLocator, queue.LeaderLocator,
	},
	ConsumerArguments: []string{"x-priority"},
	Keys: []queue.Key{
		{Name: queue.MaxLength, Winner: queue.LowerWins},
		{Name: queue.MaxLengthBytes, Winner: queue.LowerWins},
		{Name: queue.Overflow, Default: queue.Default(queue.Overflow, queue.DropHead)},
		{Name: queue.MessageTTL, Winner: queue.LowerWins},
		{Name: queue.Expires, Winner: queue.LowerWins},
		{Name: queue.DeadLetterExchange},
		{Name: queue.DeadLetterRoutingKey},
		{Name: queue.MaxPriority},
		{Name: queue.SingleActiveConsumer},
		queue.ConsumerTimeoutKey,
	},
	Unsupported: []string{
		queue.MaxAge, queue.SegmentSize, queue.InitialClusterSize, queue.DeliveryLimit,
		queue.DeadLetterStrategy, queue.MaxInMemoryLength, queue.MaxInMemoryBytes, queue.TargetGroupSize,
	},
	AcksFirst: true,
	New: func(s queue.Setup) queue.Queue {
		return &machine{resource: s.Resource, rules: s.Rules, overflow: queue.DropHead, timer: clock.Never}
	},
}
