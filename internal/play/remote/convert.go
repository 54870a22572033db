package remote

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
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

func toPublishing(m player.Message) amqp.Publishing {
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

func fromDelivery(d amqp.Delivery) player.Delivery {
	headers, _ := field.CopyTable(d.Headers) // a scenario can publish no table that this refuses
	p := &message.Properties{
		Headers: headers, Expiration: d.Expiration, Priority: d.Priority,
		DeliveryMode: d.DeliveryMode, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		CorrelationID: d.CorrelationId, MessageID: d.MessageId, ReplyTo: d.ReplyTo,
		UserID: d.UserId, AppID: d.AppId, Type: d.Type,
	}
	if !d.Timestamp.IsZero() {
		p.Timestamp = d.Timestamp.Unix()
	}
	return player.Delivery{
		Message:  player.Message{Exchange: d.Exchange, Key: d.RoutingKey, Properties: p, Body: d.Body},
		Consumer: d.ConsumerTag, Tag: d.DeliveryTag, Redelivered: d.Redelivered,
	}
}
