package amqp091

import (
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// handleMethod turns a method into an operation, and sends the reply.
func (ch *channel) handleMethod(m *wire.Method) {
	c, flags := ch.conn, flagsOf(m)
	reply := wire.Method{ID: m.ID + 1} // for all but a few methods
	binding := op.Bind{Destination: m.Queue, Source: m.Exchange, Key: m.RoutingKey, Args: m.Table}
	if m.ID == wire.ExchangeBind || m.ID == wire.ExchangeUnbind {
		binding.Destination, binding.ToExchange = m.Destination, true
	}
	var r engine.Result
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
		ch.do(op.DeclareExchange{Name: m.Exchange, Kind: m.ExchangeType, Flags: flags, Args: m.Table})
	case wire.ExchangeDelete:
		ch.do(op.DeleteExchange{Name: m.Exchange, Flags: flags})
	case wire.ExchangeBind, wire.QueueBind:
		ch.do(binding)
	case wire.ExchangeUnbind, wire.QueueUnbind:
		if ch.do(op.Unbind(binding)); binding.ToExchange {
			reply.ID = wire.ExchangeUnbindOK
		}
	case wire.QueueDeclare:
		r = ch.do(op.DeclareQueue{Name: m.Queue, Flags: flags, Args: m.Table})
	case wire.QueuePurge:
		r = ch.do(op.Purge{Queue: m.Queue})
	case wire.QueueDelete:
		r = ch.do(op.DeleteQueue{Name: m.Queue, Flags: flags})

	case wire.BasicQos:
		if m.PrefetchSize != 0 {
			c.fail(queue.NotImplemented, "prefetch_size!=0 (%d)", m.PrefetchSize)
			return
		}
		ch.do(op.Qos{Prefetch: m.PrefetchCount, Flags: flags})
	case wire.BasicConsume: // the reply goes through Consuming, ahead of the deliveries
		ch.do(op.Consume{Queue: m.Queue, Tag: m.ConsumerTag, Flags: flags, Args: m.Table})
		return
	case wire.BasicCancel:
		ch.do(op.Cancel{Tag: m.ConsumerTag})
		reply.ConsumerTag = m.ConsumerTag
	case wire.BasicCancelOK: // the answer to a consumer timeout
		if c.broker.Options().Profile.Rules.TimeoutCancels {
			ch.do(op.Cancel{Tag: m.ConsumerTag})
		} else {
			c.fail(queue.CommandInvalid, "unimplemented method")
		}
		return
	case wire.BasicGet:
		if ch.do(op.Get{Queue: m.Queue, Flags: flags}).Delivery.Msg != nil {
			return
		}
		reply.ID = wire.BasicGetEmpty
	case wire.BasicAck:
		ch.do(op.Ack{Tag: m.DeliveryTag, Flags: flags})
		return
	case wire.BasicNack:
		ch.do(op.Nack{Tag: m.DeliveryTag, Flags: flags})
		return
	case wire.BasicReject:
		ch.do(op.Reject{Tag: m.DeliveryTag, Flags: flags})
		return
	case wire.BasicRecover, wire.BasicRecoverAsync:
		ch.do(op.Recover{Flags: flags})
		if m.ID == wire.BasicRecoverAsync {
			return
		}

	case wire.ConfirmSelect:
		ch.do(op.Confirm{})
		c.confirming = true
	case wire.TxSelect:
		ch.do(op.TxSelect{})
	case wire.TxCommit:
		ch.do(op.TxCommit{})
	case wire.TxRollback:
		ch.do(op.TxRollback{})
	default:
		c.fail(queue.CommandInvalid, "unimplemented method")
	}
	if ch.engine.Err() == nil && !m.NoWait {
		reply.Queue, reply.Messages, reply.Consumers = r.Name, uint32(r.Messages), uint32(r.Consumers)
		ch.send(&reply)
	}
}

func flagsOf(m *wire.Method) op.Flags {
	return op.Durable.If(m.Durable) | op.AutoDelete.If(m.AutoDelete) | op.Exclusive.If(m.Exclusive) |
		op.Internal.If(m.Internal) | op.Passive.If(m.Passive) | op.NoWait.If(m.NoWait) |
		op.IfUnused.If(m.IfUnused) | op.IfEmpty.If(m.IfEmpty) | op.Mandatory.If(m.Mandatory) |
		op.AutoAck.If(m.NoAck) | op.Multiple.If(m.Multiple) | op.Requeue.If(m.Requeue) | op.Global.If(m.Global)
}
