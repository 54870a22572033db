package queue

// Rules are the ways in which the queues of brokers differ. The zero value is RabbitMQ 4.2.
type Rules struct {
	// ArgumentsWin lets a declared argument beat a user policy for every key.
	ArgumentsWin bool
	// DeclareRenewsQuorum counts a declare as use for a quorum queue's x-expires.
	DeclareRenewsQuorum bool
	// PolicyIsNoUse keeps a policy change from renewing a quorum queue's x-expires.
	PolicyIsNoUse bool
	// RefuseQuorumRejectDLX refuses reject-publish-dlx as a quorum queue's argument.
	RefuseQuorumRejectDLX bool
	// QuorumOvershoot is how many more publishes a quorum queue takes after it has begun to refuse.
	QuorumOvershoot int

	Priorities Priorities
	Counting   Counting
	// NegativeLimitBites takes a negative delivery limit at its word, so that no return is allowed.
	NegativeLimitBites bool
	// PropertiesCount adds a message's properties to its size in a quorum queue.
	PropertiesCount bool
	// PurgeTakesHeld has a purge remove the dead letters that wait for a target.
	PurgeTakesHeld bool
	// LiftingKeepsBlock leaves the publishers of a quorum queue blocked when a policy takes its last limit away.
	LiftingKeepsBlock bool
	// DropsReversed dead-letters what one operation drops from a quorum queue last first, and ahead of its other dead letters.
	DropsReversed bool

	// TimeoutCancels has a consumer timeout take back the overdue deliveries and
	// suspend their consumer, and not close the channel.
	TimeoutCancels bool
	// ConsumersByTag has a quorum queue visit its consumers in the order of their tags, and not by age.
	ConsumersByTag bool
	// SuccessionByAge makes the oldest of a quorum queue's consumers the single active one, whatever their priorities.
	SuccessionByAge bool
	// CancelLeavesIdle keeps a classic queue from serving its next single active consumer until something else happens.
	CancelLeavesIdle bool

	Wording Wording
}

// Priorities is how a quorum queue treats the priority property.
type Priorities uint8

// The treatments.
const (
	// TwoPriorities serves two messages above 4 for each of the others.
	TwoPriorities Priorities = iota
	NoPriorities
	// StrictPriorities has 32 levels, and serves the highest first.
	StrictPriorities
)

// Counting is what counts towards a delivery limit.
type Counting uint8

// The ways to count.
const (
	// CountReturns counts every return to the queue. A dead letter shows the failures that it brings.
	CountReturns Counting = iota
	// CountLocalReturns is the same, but a dead letter brings nothing.
	CountLocalReturns
	// CountFailures counts only basic.reject and the loss of the channel, in any queue that the message has been in.
	CountFailures
)

// Wording has the error texts that differ, as formats of a Resource. An empty one is as in RabbitMQ 4.2.
type Wording struct{ StreamPrefetch, StreamAutoAck, SingleActiveGet string }
