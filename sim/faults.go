package sim

import "github.com/rabbitsim/rabbitsim/internal/engine"

// DropConnections cuts every connection without a word, as a network failure
// would. Unacknowledged messages are requeued.
func (b *Broker) DropConnections() error { return b.act((*engine.Engine).DropConnections) }

// Restart stops the broker cleanly and starts it again, in no time.
//
// Connections are closed with code 320, and what they held is requeued. Durable
// queues survive: a classic one with its persistent messages, a quorum queue or
// stream with all. Exchanges and policies survive too.
func (b *Broker) Restart() error { return b.act((*engine.Engine).Restart) }

// RefuseConnections refuses new connections until [Broker.AcceptConnections]. Open ones stay.
func (b *Broker) RefuseConnections() { b.toggle((*engine.Engine).SetRefusing, true) }

// AcceptConnections undoes [Broker.RefuseConnections].
func (b *Broker) AcceptConnections() { b.toggle((*engine.Engine).SetRefusing, false) }

// BlockPublishers acts as a memory or disk alarm until [Broker.UnblockPublishers].
// An AMQP client that publishes gets connection.blocked and waits; a publish
// from this package fails with [ErrBlocked].
func (b *Broker) BlockPublishers() { b.toggle((*engine.Engine).SetBlocked, true) }

// UnblockPublishers undoes [Broker.BlockPublishers].
func (b *Broker) UnblockPublishers() { b.toggle((*engine.Engine).SetBlocked, false) }

// NackNext has the next n publishes refused, whoever makes them, [Broker.Publish]
// included. It replaces any number set before. A publisher without confirms is not told.
func (b *Broker) NackNext(n uint) {
	e := b.host.Look()
	defer b.host.Unlock()
	e.NackNext(uint64(n))
}

func (b *Broker) toggle(set func(*engine.Engine, bool), on bool) {
	e := b.host.Look()
	defer b.host.Unlock()
	set(e, on)
}
