package checkout

// A Variant is one way to write the service.
type Variant string

// These are sound.
const (
	// Plain handles one order at a time, and rejects a failed one into the delay queue.
	Plain Variant = "plain"
	// QuorumPool has quorum queues, and handles three orders at once.
	QuorumPool Variant = "quorum-pool"
	// Republishes sends a failed order to the delay queue itself, and acks once that is confirmed.
	Republishes Variant = "republishes"
	// BacksOff waits a second before it exits with an error, as many services do.
	BacksOff Variant = "backs-off"
)

// These mistakes show only when a process dies, or the payment API or the database fails.
const (
	AcksFirst         Variant = "acks-before-the-work"
	MarksPaidFirst    Variant = "marks-paid-before-the-charge"
	NoIdempotencyKey  Variant = "no-idempotency-key"
	NewKeyEachTry     Variant = "new-key-for-each-try"
	IgnoresStatus     Variant = "ignores-the-http-status"
	IgnoresStoreError Variant = "ignores-a-database-error"
	NoWayBack         Variant = "mistyped-key-in-the-delay-queue"
)

// These mistakes show when the broker or the network fails.
const (
	MarksSentFirst    Variant = "marks-sent-before-the-publish"
	NoConfirms        Variant = "no-confirms"
	IgnoresNacks      Variant = "ignores-nacks"
	TransientMessages Variant = "transient-messages"
	StopsQuietly      Variant = "stops-when-deliveries-end"
)
