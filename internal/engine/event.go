package engine

import (
	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

// An Event is one thing that happened. Package explain has the words for it.
// It is small, since every operation records several.
type Event struct {
	At Time
	// Place is never nil.
	Place *Place
	// Msg is the message concerned, or nil. On Died and Retried it is the dead
	// letter, with its new exchange and key, if one was made.
	Msg *message.Message
	// Cause is the setting responsible, or nil.
	Cause *queue.Setting
	// Detail is nil on the events of a message that goes its usual way.
	Detail *Detail
	// Deadline, on Enqueued and Died, is when the copy expires, or clock.Never. On Postponed it is when it is due.
	Deadline Time
	// Consumer is a tag, on Delivered ("" for a get), ConsumerStarted and ConsumerCancelled.
	Consumer string
	Kind     EventKind
	// Fate is set on Published, Released, Refused, Died and Retried.
	Fate Fate
	Why  Why
	// Lost says that a copy ended here without being consumed or purged, and
	// without its sender being told.
	Lost bool
	// Redelivered and AutoAck are set on Delivered.
	Redelivered, AutoAck bool
	// Overtook, on Died, says that the message expired late at the head of its queue, which it had reached by priority.
	Overtook bool

	// large says that the trace counts its message. Dropping an old event then need not fetch a small one.
	large bool
	// nextOffset, on Delivered, is one past a stream's offset, and 0 for any other queue.
	nextOffset uint64
}

// Delivery returns the event's message, on Delivered with what its queue added.
func (ev *Event) Delivery() *Delivery {
	if ev.Detail != nil && ev.Detail.Delivery != nil {
		return ev.Detail.Delivery
	}
	d := &Delivery{Entry: queue.Entry{Msg: ev.Msg}, Redelivered: ev.Redelivered}
	if ev.nextOffset > 0 {
		d.FromStream, d.Seq = true, ev.nextOffset-1
	}
	return d
}

// Detail is what only the rarer events have.
type Detail struct {
	// Op is what was declared, deleted, bound, unbound or set, with its names
	// resolved, or the Fault.
	Op op.Op
	// Err is why a publish was Invalid, a policy refused, or a channel or
	// connection closed. A connection that was dropped has none.
	Err error
	// Conn and Channel say what was closed.
	Conn    string
	Channel uint16
	// DeadEnd, on Unroutable and Returned, is where routing ended.
	DeadEnd DeadEnd
	// Messages, on QueueDeleted, counts those that it held.
	Messages int
	// Type is set on QueueDeclared.
	Type *queue.Type
	// Via, on Published, is the first exchange of an unusual type on its way, or nil.
	// On Postponed and Released it is the one that holds the message.
	Via *Exchange
	// Held, on Published, says that a delayed-message exchange keeps the message back.
	Held bool
	// Delivery is set on Delivered if that is counted in a header, and always once ReportRoutes is called.
	Delivery *Delivery
	// Refusal is set on Denied.
	Refusal *access.Refusal
	// Miss goes with DeadEnd.
	Miss Miss
	// Note, on ChannelClosed and Published, is for the Observer to set.
	Note *Note
	// Header is the one that makes a message Unstorable.
	Header string
	// Stuck says why a Held letter has no route: it is Unroutable, or has a MissingExchange.
	Stuck Fate
}

// A Note is what an observer adds to an event, since the trace outlasts the state that explains it.
type Note struct {
	Text string
	// Msg is the message that the text names, or nil.
	Msg *message.Message
}

// A Miss is the exchanges on a message's way in which none of the bindings matched it.
type Miss struct {
	Exchanges []*Exchange
	serial    uint64 // the latest at the time
}

// BindingExisted reports whether the binding was there when the message missed it.
func (m Miss) BindingExisted(b *Binding) bool { return b.serial <= m.serial }

// A DeadEnd is the first exchange of a routing that passed the message nowhere.
// The zero value is the one published to, with nothing to add.
type DeadEnd struct {
	// Loop says that there is none: every way led round a loop of exchanges.
	Loop bool
	// Onward says that it is not the one published to, and is named by Exchange.
	Onward   bool
	Exchange string
	// ByHeaders says that it has bindings, and matches by headers.
	ByHeaders bool
	// HasAlternate says that its Alternate exchange does not exist.
	HasAlternate bool
	Alternate    string
}

// A Place is a queue, or a vhost as a whole if Name is "".
type Place struct{ VHost, Name string }

// An EventKind says what happened. Those up to Discarded have a message.
type EventKind uint8

// The kinds of event.
const (
	Published EventKind = iota
	Enqueued
	Refused
	Delivered
	Acked
	Requeued
	// Overdue is a delivery taken back by a consumer timeout. What becomes of it follows.
	Overdue
	// Due is the end of a delayed retry.
	Due
	// Postponed and Released begin and end a wait in a delayed-message exchange.
	Postponed
	Released
	Died
	Retried
	CycleDropped
	Purged
	Trimmed
	Discarded
	QueueDeclared
	QueueDeleted
	ExchangeDeclared
	ExchangeDeleted
	Bound
	Unbound
	PolicySet
	PolicyRefused
	PolicyDeleted
	ConsumerStarted
	ConsumerCancelled
	ChannelClosed
	ConnectionClosed
	Fault
	// Configured is a queue taking its effective settings. It and those after it are not traced: only the Observer sees them.
	Configured
	// PluginMissed is a declare refused for a plugin that is off.
	PluginMissed
	// OpRefused is a declare, a bind or a consume that has failed, just before its channel closes.
	OpRefused
	// Denied is the broker refusing a user.
	Denied
	// Sent follows a publish that was not nacked. In a transaction it comes at once, and Published at the commit.
	Sent
	// GivenBack is a client's nack or reject of one delivery. Why is Rejected if it is without requeue.
	GivenBack
	// StillHeld is a retry of an at-least-once dead letter that has got nowhere.
	StillHeld
	// PrefetchSet is a basic.qos for the channel's consumers to come.
	PrefetchSet
	// ChannelEnded comes however a channel closes, while it still holds its deliveries.
	ChannelEnded
	// ConnectionEnded and VHostEnded are the last events of each.
	ConnectionEnded
	VHostEnded
)

var kindNames = [...]string{
	Published: "published", Enqueued: "enqueued", Refused: "refused", Delivered: "delivered", Acked: "acked", Requeued: "requeued",
	Overdue: "timed-out", Due: "due", Postponed: "delayed", Released: "released",
	Died: "died", Retried: "retried", CycleDropped: "cycle-dropped", Purged: "purged", Trimmed: "trimmed", Discarded: "discarded",
	QueueDeclared: "queue-declared", QueueDeleted: "queue-deleted", ExchangeDeclared: "exchange-declared", ExchangeDeleted: "exchange-deleted",
	Bound: "bound", Unbound: "unbound", PolicySet: "policy-set", PolicyRefused: "policy-refused", PolicyDeleted: "policy-deleted",
	ConsumerStarted: "consumer-started", ConsumerCancelled: "consumer-cancelled",
	ChannelClosed: "channel-closed", ConnectionClosed: "connection-closed", Fault: "fault",
}

// Name returns the name that users know a traced kind by.
func (k EventKind) Name() string { return kindNames[k] }

// A Fate says what became of a message that was routed or refused.
type Fate uint8

// The fates.
const (
	// Routed reached queues, each of which has an event of its own next.
	Routed Fate = iota + 1
	// Unroutable matched no binding.
	Unroutable
	// Returned was unroutable and mandatory.
	Returned
	// Faulted was refused by NackNext.
	Faulted
	// Invalid was refused with the error in Detail, which closes the channel.
	Invalid
	// Uncommitted was published in a transaction that never committed.
	Uncommitted
	// Nacked was refused, and the sender told.
	Nacked
	// Silent was refused without the sender hearing of it.
	Silent
	// NoExchange died in a queue with no dead-letter exchange.
	NoExchange
	// MissingExchange died in a queue whose dead-letter exchange does not exist.
	MissingExchange
	// Held waits in its queue for a retry, under at-least-once.
	Held
	// Looping was dropped because its message has made LoopCopies in a loop of queues.
	Looping
	// OutOfMemory was dropped because it would multiply past Engine.MemoryCeiling.
	OutOfMemory
)

// A Why is the cause of an event. The zero value is a client's own request.
type Why uint8

// The causes.
const (
	// Rejected, Expired, Overflowed, KeptOut and ReturnedTooOften are those of Died and Retried.
	Rejected Why = iota + 1
	Expired
	Overflowed
	// KeptOut is a refusal under reject-publish-dlx: the message never entered the queue.
	KeptOut
	ReturnedTooOften

	// Behind, on Enqueued, says that a message now waits behind one that expires later.
	Behind
	// Draining, on Refused, says that the queue is within its limits, and refuses until it has drained further.
	Draining
	// StillBlocked, on Refused, says that the queue has room, and that a policy's change has kept it from telling the publisher.
	StillBlocked

	// NotRequeued, on Acked, says that the client asked a stream for a requeue.
	NotRequeued

	// Unavailable, on Refused and ConsumerCancelled, says that a fault in flight has struck the queue.
	Unavailable
	// Restored, on Enqueued, says that a kill has undone the message's acknowledgement.
	Restored

	// Delayed, on Requeued, says that the message is not ready until the Deadline.
	Delayed

	// OwnerClosed to Unused are why a queue was deleted, and so why its messages were Discarded.
	OwnerClosed
	NotDurable
	VHostDeleted
	// Abandoned is the loss of an auto-delete queue's last consumer, or such an exchange's last binding.
	Abandoned
	Unused

	// NotPersistent to StrategyEnded are the other causes of Discarded.
	NotPersistent
	Unstorable
	NackHidden
	NoReplyConsumer
	StrategyEnded

	// ExchangeGone, on Released, says that the exchange was deleted meanwhile.
	ExchangeGone

	// ChannelGone to TimedOut are those of ConsumerCancelled.
	ChannelGone
	QueueGone
	TimedOut

	// MemoryLimit, on a Fault, says that the broker has raised or cleared the alarm itself.
	MemoryLimit
)

var deathReasons = [...]dlx.Reason{
	Rejected: dlx.Rejected, Expired: dlx.Expired, Overflowed: dlx.MaxLen, KeptOut: dlx.MaxLen, ReturnedTooOften: dlx.DeliveryLimit,
}

// Reason returns the reason of a death as x-death has it, and "" for any other cause.
func (w Why) Reason() dlx.Reason {
	if int(w) < len(deathReasons) {
		return deathReasons[w]
	}
	return ""
}

// A Report is what the engine hands back, in order.
type Report struct {
	Requests []Request
	Events   []Event
	// Routes is empty until ReportRoutes is called.
	Routes []Route
}

// SetVerbose says whether there are reports. Without it they are empty.
func (e *Engine) SetVerbose(on bool) {
	e.verbose = on
	if !on {
		e.ClearReport()
	}
}

// Report returns what has happened since ClearReport. The trace's limit does not apply.
func (e *Engine) Report() *Report { return &e.report }

// ClearReport ends the life of a report.
func (e *Engine) ClearReport() {
	e.report = Report{reuse(e.report.Requests), reuse(e.report.Events), nil}
}
