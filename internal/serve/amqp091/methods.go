package server

import (
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// handleMethod turns a method into a call on the engine, and sends the reply.
//
// It has no use for the calls' errors: the engine reports a refusal by closing
// the channel or the connection, and anything else as a warning.
func (ch *channel) handleMethod(m *wire.Method) {
	var (
		c, e, flags = ch.conn, ch.engine, flagsOf(m)
		reply       = wire.Method{ID: m.ID + 1} // for all but a few methods
		n           int
	)
	switch m.ID {
	case wire.ChannelOpen:
		c.fail(queue.ChannelError, "second 'channel.open' seen")
	case wire.ChannelClose:
		ch.close()
		return
	case wire.ChannelFlow:
		if reply.Active = m.Active; !m.Active {
			c.fail(queue.NotImplemented, "active=false")
		}
	case wire.AccessRequest:

	case wire.ExchangeDeclare:
		_ = e.DeclareExchange(m.Exchange, m.ExchangeType, flags, m.Table)
	case wire.ExchangeDelete:
		_ = e.DeleteExchange(m.Exchange, flags)
	case wire.ExchangeBind:
		_ = e.BindExchange(m.Destination, m.Exchange, m.RoutingKey, m.Table)
	case wire.ExchangeUnbind:
		_ = e.UnbindExchange(m.Destination, m.Exchange, m.RoutingKey, m.Table)
		reply.ID = wire.ExchangeUnbindOK

	case wire.QueueDeclare:
		declared, _ := e.DeclareQueue(m.Queue, flags, m.Table)
		reply.Queue, reply.Consumers, n = declared.Name, uint32(declared.Consumers), declared.Messages
	case wire.QueueBind:
		_ = e.Bind(m.Queue, m.Exchange, m.RoutingKey, m.Table)
	case wire.QueueUnbind:
		_ = e.Unbind(m.Queue, m.Exchange, m.RoutingKey, m.Table)
	case wire.QueuePurge:
		n, _ = e.Purge(m.Queue)
	case wire.QueueDelete:
		n, _ = e.DeleteQueue(m.Queue, flags)

	case wire.BasicQos:
		if m.PrefetchSize != 0 {
			c.fail(queue.NotImplemented, "prefetch_size!=0 (%d)", m.PrefetchSize)
			return
		}
		_ = e.Qos(m.PrefetchCount, flags)
	case wire.BasicConsume: // the reply goes through Consuming, ahead of the deliveries
		_, _ = e.Consume(m.Queue, m.ConsumerTag, flags, m.Table)
		return
	case wire.BasicCancel:
		_ = e.Cancel(m.ConsumerTag)
		reply.ConsumerTag = m.ConsumerTag
	case wire.BasicPublish:
		ch.beginPublish(m, flags)
		return
	case wire.BasicGet:
		if _, found, _ := e.Get(m.Queue, flags); found {
			return
		}
		reply.ID = wire.BasicGetEmpty
	case wire.BasicAck:
		_ = e.Ack(m.DeliveryTag, flags)
		ch.noteAnswer(m.ID)
		return
	case wire.BasicNack, wire.BasicReject:
		_ = e.Nack(m.DeliveryTag, flags)
		ch.noteAnswer(m.ID)
		return
	case wire.BasicRecover, wire.BasicRecoverAsync:
		_ = e.Recover(flags)
		if ch.noteAnswer(m.ID); m.ID == wire.BasicRecoverAsync {
			return
		}

	case wire.ConfirmSelect:
		_ = e.Confirm()
	case wire.TxSelect:
		_ = e.TxSelect()
	case wire.TxCommit:
		_ = e.TxCommit()
		ch.noteAnswer(m.ID)
	case wire.TxRollback:
		_ = e.TxRollback()
		ch.noteAnswer(m.ID)
	default:
		c.fail(queue.CommandInvalid, "unimplemented method")
	}
	if e.Err() == nil && !m.NoWait {
		reply.Messages = uint32(n)
		ch.send(&reply)
	}
}

func flagsOf(m *wire.Method) engine.Flags {
	return engine.Durable.If(m.Durable) | engine.AutoDelete.If(m.AutoDelete) | engine.Exclusive.If(m.Exclusive) |
		engine.Internal.If(m.Internal) | engine.Passive.If(m.Passive) | engine.NoWait.If(m.NoWait) |
		engine.IfUnused.If(m.IfUnused) | engine.IfEmpty.If(m.IfEmpty) | engine.Mandatory.If(m.Mandatory) |
		engine.AutoAck.If(m.NoAck) | engine.Multiple.If(m.Multiple) | engine.Requeue.If(m.Requeue) | engine.Global.If(m.Global)
}
