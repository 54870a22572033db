package sim

import "github.com/rabbitsim/rabbitsim/internal/core/op"

// DropConnections cuts every connection without a word, as a network failure
// would. Unacknowledged messages are requeued.
func (b *Broker) DropConnections() error { return errorOf(b.do(op.DropConnections{})) }

// Restart stops the broker cleanly and starts it again, in no time.
//
// Connections are closed with code 320, and what they held is requeued. Durable
// queues survive: a classic one with its persistent messages, a quorum queue or
// stream with all. Exchanges and policies survive too.
func (b *Broker) Restart() error { return errorOf(b.do(op.Restart{})) }

// RefuseConnections refuses new connections until [Broker.AcceptConnections]. Open ones stay.
func (b *Broker) RefuseConnections() { _, _ = b.do(op.RefuseConnections{On: true}) }

// AcceptConnections undoes [Broker.RefuseConnections].
func (b *Broker) AcceptConnections() { _, _ = b.do(op.RefuseConnections{}) }

// BlockPublishers acts as a memory or disk alarm until [Broker.UnblockPublishers].
// An AMQP client that publishes gets connection.blocked and waits; a publish
// from this package fails with [ErrBlocked].
func (b *Broker) BlockPublishers() { _, _ = b.do(op.BlockPublishers{On: true}) }

// UnblockPublishers undoes [Broker.BlockPublishers].
func (b *Broker) UnblockPublishers() { _, _ = b.do(op.BlockPublishers{}) }

// NackNext has the next n publishes refused, whoever makes them, [Broker.Publish]
// included. It replaces any number set before. A publisher without confirms is not told.
func (b *Broker) NackNext(n uint) { _, _ = b.do(op.NackNext{Count: uint64(n)}) }
