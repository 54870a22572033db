package quorum

import (
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

const name = "quorum"

var defaultDeliveryLimit = queue.Default(queue.DeliveryLimit, int64(20))

// Type is how the broker makes quorum queues. It is opaque, and of no use elsewhere.
var Type = queue.Seal(description)

var description = &queue.Type{
	Name:    name,
	Module:  "rabbit_quorum_queue",
	ApplyTo: "quorum_queues",
	Arguments: []string{
		queue.DeadLetterExchange, queue.DeadLetterRoutingKey, queue.DeadLetterStrategy, queue.Expires,
		queue.MaxLength, queue.MaxLengthBytes, queue.MaxInMemoryLength, queue.MaxInMemoryBytes, queue.Overflow,
		queue.SingleActiveConsumer, queue.QueueType, queue.InitialGroupSize, queue.DeliveryLimit,
		queue.MessageTTL, queue.LeaderLocator,
	},
	ConsumerArguments: []string{"x-priority"},
	Keys: []queue.Key{
		{Name: queue.MaxLength, Winner: queue.LowerWins},
		{Name: queue.MaxLengthBytes, Winner: queue.LowerWins},
		{Name: queue.Overflow, Winner: queue.PolicyWins, Default: queue.Default(queue.Overflow, queue.DropHead)},
		{Name: queue.MessageTTL, Winner: queue.LowerWins},
		{Name: queue.Expires, Winner: queue.LowerWins},
		{Name: queue.DeliveryLimit, Winner: queue.LowerWins, Default: defaultDeliveryLimit},
		{Name: queue.DeadLetterExchange},
		{Name: queue.DeadLetterRoutingKey},
		{Name: queue.DeadLetterStrategy},
		{Name: queue.InitialGroupSize},
		{Name: queue.SingleActiveConsumer},
		queue.ConsumerTimeoutKey,
	},
	Unsupported: []string{queue.QueueMode, queue.MasterLocator, queue.MaxAge, queue.SegmentSize, queue.InitialClusterSize},
	Replicated:  true,
	Check: func(q queue.Resource, args field.Table, rules queue.Rules) error {
		if rules.RefuseQuorumRejectDLX && args["x-"+queue.Overflow] == queue.RejectPublishDLX {
			return queue.Errorf(queue.PreconditionFailed,
				"invalid arg 'x-overflow' for %s: quorum queues do not support reject-publish-dlx", q)
		}
		return nil
	},
	New: func(s queue.Setup) queue.Queue {
		return &machine{resource: s.Resource, rules: s.Rules, ready: newReadyList(&s.Rules), standby: standby{byAge: s.Rules.SuccessionByAge}}
	},
}
