package wire

import (
	"errors"
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// Method is any method. One type serves them all so that decoding allocates
// nothing; layout says which fields each ID uses.
type Method struct {
	ID    ID
	Cause ID // the method that a close answers

	Queue        string
	Exchange     string // in an exchange binding, the source
	Destination  string
	ExchangeType string
	RoutingKey   string
	ConsumerTag  string
	VHost        string
	Mechanism    string // in connection.start, all that are offered
	Locale       string
	Secret       string      // a SASL challenge or response, or a new secret
	Text         string      // a reply text or a reason
	Table        field.Table // arguments, or a peer's properties

	DeliveryTag   uint64
	Messages      uint32
	Consumers     uint32
	PrefetchSize  uint32
	FrameMax      uint32
	PrefetchCount uint16
	ChannelMax    uint16
	Heartbeat     uint16 // seconds
	Code          uint16

	Passive, Durable, Exclusive, AutoDelete, Internal bool
	IfUnused, IfEmpty, NoWait, NoAck, Global, Active  bool
	Mandatory, Immediate, Redelivered                 bool
	Multiple, Requeue                                 bool
}

// AppendMethod appends a method frame to dst.
func AppendMethod(dst []byte, channel uint16, m *Method) []byte {
	c := coder{buf: beginFrame(dst, FrameMethod, channel)}
	m.layout(&c)
	return endFrame(c.buf, len(dst))
}

// Method decodes a method frame's payload into m, which keeps no part of it.
// After an error m.ID is still right, if the payload held one.
func (d *Decoder) Method(payload []byte, m *Method) error {
	*m = Method{}
	c := coder{Decoder: d, buf: payload}
	m.layout(&c)
	err := c.finish()
	if err != nil && errors.Is(err, errLength) {
		const idSize, shown = 4, 64
		return fmt.Errorf("cannot decode %s", octets(payload[min(idSize, len(payload)):min(shown, len(payload))]))
	}
	return err
}

func (m *Method) layout(c *coder) {
	var ( // for the fields that are reserved, or that RabbitMQ ignores
		ticket uint16
		text   string
		flag   bool
	)
	c.long((*uint32)(&m.ID))
	switch m.ID {
	case ConnectionStart:
		version := uint16(0<<8 | 9)
		c.short(&version)
		c.table(&m.Table)
		c.longString(&m.Mechanism)
		c.longString(&m.Locale)
	case ConnectionStartOK:
		c.table(&m.Table)
		c.name(&m.Mechanism)
		c.longString(&m.Secret)
		c.name(&m.Locale)
	case ConnectionSecure, ConnectionSecureOK:
		c.longString(&m.Secret)
	case ConnectionTune, ConnectionTuneOK:
		c.short(&m.ChannelMax)
		c.long(&m.FrameMax)
		c.short(&m.Heartbeat)
	case ConnectionOpen:
		c.name(&m.VHost)
		c.name(&text)
		c.bits(&flag)
	case ConnectionClose, ChannelClose:
		c.short(&m.Code)
		c.name(&m.Text)
		c.long((*uint32)(&m.Cause))
	case ConnectionBlocked:
		c.name(&m.Text)
	case ConnectionUpdateSecret:
		c.longString(&m.Secret)
		c.name(&m.Text)
	case ConnectionOpenOK, ChannelOpen, BasicGetEmpty:
		c.name(&text)
	case ChannelOpenOK:
		c.longString(&text)
	case ChannelFlow, ChannelFlowOK:
		c.bits(&m.Active)
	case AccessRequest:
		c.name(&text)
		c.bits(&flag)
	case AccessRequestOK:
		ticket = 1
		c.short(&ticket)

	case ExchangeDeclare:
		c.short(&ticket)
		c.name(&m.Exchange)
		c.name(&m.ExchangeType)
		c.bits(&m.Passive, &m.Durable, &m.AutoDelete, &m.Internal, &m.NoWait)
		c.table(&m.Table)
	case ExchangeDelete:
		c.short(&ticket)
		c.name(&m.Exchange)
		c.bits(&m.IfUnused, &m.NoWait)
	case ExchangeBind, ExchangeUnbind:
		c.short(&ticket)
		c.name(&m.Destination)
		c.name(&m.Exchange)
		c.name(&m.RoutingKey)
		c.bits(&m.NoWait)
		c.table(&m.Table)

	case QueueDeclare:
		c.short(&ticket)
		c.name(&m.Queue)
		c.bits(&m.Passive, &m.Durable, &m.Exclusive, &m.AutoDelete, &m.NoWait)
		c.table(&m.Table)
	case QueueDeclareOK:
		c.name(&m.Queue)
		c.long(&m.Messages)
		c.long(&m.Consumers)
	case QueueBind, QueueUnbind:
		c.short(&ticket)
		c.name(&m.Queue)
		c.name(&m.Exchange)
		c.name(&m.RoutingKey)
		if m.ID == QueueBind {
			c.bits(&m.NoWait)
		}
		c.table(&m.Table)
	case QueuePurge:
		c.short(&ticket)
		c.name(&m.Queue)
		c.bits(&m.NoWait)
	case QueueDelete:
		c.short(&ticket)
		c.name(&m.Queue)
		c.bits(&m.IfUnused, &m.IfEmpty, &m.NoWait)
	case QueuePurgeOK, QueueDeleteOK:
		c.long(&m.Messages)

	case BasicQos:
		c.long(&m.PrefetchSize)
		c.short(&m.PrefetchCount)
		c.bits(&m.Global)
	case BasicConsume:
		c.short(&ticket)
		c.name(&m.Queue)
		c.name(&m.ConsumerTag)
		c.bits(&flag, &m.NoAck, &m.Exclusive, &m.NoWait) // the first is no-local
		c.table(&m.Table)
	case BasicConsumeOK, BasicCancelOK:
		c.name(&m.ConsumerTag)
	case BasicCancel:
		c.name(&m.ConsumerTag)
		c.bits(&m.NoWait)
	case BasicPublish:
		c.short(&ticket)
		c.shortString(&m.Exchange)
		c.shortString(&m.RoutingKey)
		c.bits(&m.Mandatory, &m.Immediate)
	case BasicReturn:
		c.short(&m.Code)
		c.shortString(&m.Text)
		c.shortString(&m.Exchange)
		c.shortString(&m.RoutingKey)
	case BasicDeliver, BasicGetOK:
		if m.ID == BasicDeliver {
			c.shortString(&m.ConsumerTag)
		}
		c.longLong(&m.DeliveryTag)
		c.bits(&m.Redelivered)
		c.shortString(&m.Exchange)
		c.shortString(&m.RoutingKey)
		if m.ID == BasicGetOK {
			c.long(&m.Messages)
		}
	case BasicGet:
		c.short(&ticket)
		c.name(&m.Queue)
		c.bits(&m.NoAck)
	case BasicAck:
		c.longLong(&m.DeliveryTag)
		c.bits(&m.Multiple)
	case BasicReject:
		c.longLong(&m.DeliveryTag)
		c.bits(&m.Requeue)
	case BasicNack:
		c.longLong(&m.DeliveryTag)
		c.bits(&m.Multiple, &m.Requeue)
	case BasicRecover, BasicRecoverAsync:
		c.bits(&m.Requeue)
	case ConfirmSelect:
		c.bits(&m.NoWait)

	case ConnectionCloseOK, ConnectionUnblocked, ConnectionUpdateSecretOK, ChannelCloseOK,
		ExchangeDeclareOK, ExchangeDeleteOK, ExchangeBindOK, ExchangeUnbindOK, QueueBindOK, QueueUnbindOK,
		BasicQosOK, BasicRecoverOK, ConfirmSelectOK,
		TxSelect, TxSelectOK, TxCommit, TxCommitOK, TxRollback, TxRollbackOK:
	default:
		if c.decoding() {
			c.fail(fmt.Errorf("unknown method %v", m.ID))
		}
	}
}
