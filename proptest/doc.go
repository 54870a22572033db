// Package proptest tests properties of RabbitMQ topologies, and of the code that
// uses them, with [pgregory.net/rapid].
//
// [New] makes a simulated broker for one case. [QueueArgs], [OverflowArgs],
// [Message], [Faults] and [Broker.Operations] draw what to put it through, and
// [Broker.Do] checks the built-in invariants after each operation. When a
// property fails, rapid shrinks the case and the broker logs it as a scenario
// that "rabbitsim run" plays.
package proptest
