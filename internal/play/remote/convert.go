package remote

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
)

func toTable(t field.Table) amqp.Table {
	return field.Rewrite(t, func(v any) any {
		switch v := v.(type) {
		case field.Table:
			return amqp.Table(v)
		case field.Decimal:
			return amqp.Decimal(v)
		}
		return v
	}).(amqp.Table)
}

func toPublishing(m op.Publish) amqp.Publishing {
	p := m.Properties
	out := amqp.Publishing{
		Body: m.Body, Headers: toTable(p.Headers), Expiration: p.Expiration, Priority: p.Priority,
		DeliveryMode: p.DeliveryMode, ContentType: p.ContentType, ContentEncoding: p.ContentEncoding,
		CorrelationId: p.CorrelationID, MessageId: p.MessageID, ReplyTo: p.ReplyTo,
		UserId: p.UserID, AppId: p.AppID, Type: p.Type,
	}
	if p.Timestamp != 0 {
		out.Timestamp = time.Unix(p.Timestamp, 0)
	}
	return out
}

func fromDelivery(d amqp.Delivery) *player.Delivery {
	out := &player.Delivery{Exchange: d.Exchange, Key: d.RoutingKey, Body: d.Body, Consumer: d.ConsumerTag, Tag: d.DeliveryTag, Redelivered: d.Redelivered}
	p := &out.Properties
	p.Headers, _ = field.CopyTable(d.Headers) // a scenario can publish no table that this refuses
	p.Expiration, p.Priority, p.DeliveryMode = d.Expiration, d.Priority, d.DeliveryMode
	p.ContentType, p.ContentEncoding, p.CorrelationID, p.ReplyTo = d.ContentType, d.ContentEncoding, d.CorrelationId, d.ReplyTo
	p.MessageID, p.Type, p.UserID, p.AppID = d.MessageId, d.Type, d.UserId, d.AppId
	if !d.Timestamp.IsZero() {
		p.Timestamp = d.Timestamp.Unix()
	}
	return out
}
