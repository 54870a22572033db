package management

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A property is one of a message's, by its name in JSON and a pointer to its value.
type property struct {
	name  string
	flag  message.Flags
	value any
}

func propertiesOf(p *message.Properties) []property {
	return []property{
		{"content_type", message.HasContentType, &p.ContentType},
		{"content_encoding", message.HasContentEncoding, &p.ContentEncoding},
		{"headers", message.HasHeaders, &p.Headers},
		{"delivery_mode", message.HasDeliveryMode, &p.DeliveryMode},
		{"priority", message.HasPriority, &p.Priority},
		{"correlation_id", message.HasCorrelationID, &p.CorrelationID},
		{"reply_to", message.HasReplyTo, &p.ReplyTo},
		{"expiration", message.HasExpiration, &p.Expiration},
		{"message_id", message.HasMessageID, &p.MessageID},
		{"timestamp", message.HasTimestamp, &p.Timestamp},
		{"type", message.HasType, &p.Type},
		{"user_id", message.HasUserID, &p.UserID},
		{"app_id", message.HasAppID, &p.AppID},
		{"cluster_id", message.HasClusterID, &p.ClusterID},
	}
}

func readProperties(o *jsonobject.Object) (p message.Properties) {
	for _, property := range propertiesOf(&p) {
		if !o.Has(property.name) {
			continue
		}
		p.Flags |= property.flag
		switch value := property.value.(type) {
		case *string:
			*value = o.Text(property.name, "")
		case *uint8:
			*value = uint8(o.Count(property.name, 0, math.MaxUint8))
		case *int64:
			*value = o.Count(property.name, 0, math.MaxInt64)
		default:
			p.Headers = o.Table(property.name)
		}
	}
	return p
}

func describeProperties(p message.Properties) any {
	if p.Flags == 0 {
		return []any{} // as Erlang writes an empty object
	}
	f := fields{}
	p.Headers = jsonobject.FromTable(p.Headers)
	for _, property := range propertiesOf(&p) {
		if p.Flags&property.flag != 0 {
			f[property.name] = property.value
		}
	}
	return f
}

// asClient runs f on a connection of its own, as RabbitMQ does for what touches messages.
func (r *request) asClient(f func(*engine.Channel, *outbox) error) error {
	conn, err := r.e.Connect(r.v.Name, r.user, "management", nil)
	if err != nil {
		return err
	}
	out := &outbox{}
	ch, err := conn.OpenChannel(1, out)
	if err == nil {
		err = f(ch, out)
	}
	if refusal := queue.AsError(err); refusal != nil && refusal.Code != queue.AccessRefused {
		err = errors.New(refusal.Error()) // a 400, with the AMQP code in its text
	}
	return cmp.Or(err, conn.Close())
}

// An outbox needs to hear only what the channel's methods do not return.
type outbox struct{ remaining int }

func (o *outbox) Fetched(_ *engine.Delivery, remaining int) { o.remaining = remaining }
func (*outbox) Consuming(*queue.Consumer)                   {}
func (*outbox) Deliver(*engine.Delivery)                    {}
func (*outbox) Returned(*message.Message)                   {}
func (*outbox) Cancelled(*queue.Consumer)                   {}
func (*outbox) Closed(*queue.Error)                         {}

func publish(r *request) (any, error) {
	exchange := exchangeName(r.names[0])
	if r.v.Exchange(exchange) == nil {
		return nil, missing("exchange")
	}
	r.body.Need("routing_key", "properties", "payload", "payload_encoding")
	key, properties := r.body.Text("routing_key", ""), readProperties(r.body.Object("properties"))
	body, err := decodePayload(r.body.Text("payload", ""), r.body.Text("payload_encoding", ""))
	if err = cmp.Or(r.body.Err(), err); err != nil {
		return nil, err
	}
	var outcome engine.Outcome
	err = r.asClient(func(ch *engine.Channel, _ *outbox) (err error) {
		if err = ch.Confirm(); err == nil {
			outcome, err = ch.Publish(exchange, key, engine.Mandatory, &properties, body)
		}
		return err
	})
	if err == nil && outcome.Nacked {
		err = errors.New("Unable to publish message. Check queue limits.") //nolint:staticcheck // RabbitMQ's text
	}
	return fields{"routed": !outcome.Returned}, err
}

func decodePayload(payload, encoding string) ([]byte, error) {
	switch encoding {
	case "string":
		return []byte(payload), nil
	case "base64":
		return base64.StdEncoding.DecodeString(payload)
	}
	return nil, fmt.Errorf(`"payload_encoding" is %.60q, and must be "string" or "base64"`, encoding)
}

var ackModes = map[string]engine.Flags{
	"ack_requeue_true": engine.Requeue, "ack_requeue_false": engine.AutoAck, "reject_requeue_true": engine.Requeue, "reject_requeue_false": 0,
}

func getMessages(r *request) (any, error) {
	q := r.v.Queue(r.names[0])
	if q == nil {
		return nil, missing("queue")
	}
	r.body.Need("ackmode", "count", "encoding")
	count, truncate := r.body.Count("count", 0, math.MaxInt32), int(r.body.Count("truncate", message.MaxBody, math.MaxInt32))
	encoding := r.body.Text("encoding", "")
	mode, known := ackModes[r.body.Text("ackmode", "")]
	switch {
	case r.body.Err() != nil:
		return nil, r.body.Err()
	case !known:
		return nil, errors.New(`"ackmode" must be ack_requeue_true, ack_requeue_false, reject_requeue_true or reject_requeue_false`)
	case encoding != "auto" && encoding != "base64":
		return nil, errors.New(`"encoding" must be auto or base64`)
	}
	list := []fields{}
	err := r.asClient(func(ch *engine.Channel, out *outbox) (err error) {
		var tags []uint64
		for range count {
			d, found, err := ch.Get(q.Name, mode)
			if err != nil {
				return err
			} else if !found {
				break
			}
			list = append(list, describeMessage(&d, out.remaining, truncate, encoding))
			if !mode.Has(engine.AutoAck) {
				tags = append(tags, d.Tag)
			}
		}
		for _, tag := range tags {
			err = cmp.Or(err, ch.Nack(tag, mode))
		}
		return err
	})
	return list, err
}

func describeMessage(d *engine.Delivery, remaining, truncate int, encoding string) fields {
	body := d.Msg.Body[:min(truncate, len(d.Msg.Body))]
	f := fields{
		"payload_bytes": len(d.Msg.Body), "redelivered": d.Redelivered, "exchange": d.Msg.Exchange, "routing_key": d.Msg.Key,
		"message_count": remaining, "properties": describeProperties(d.Properties()),
		"payload": body, "payload_encoding": "base64", // which is how bytes are written
	}
	if encoding == "auto" && utf8.Valid(body) {
		f["payload"], f["payload_encoding"] = string(body), "string"
	} else if len(body) == 0 {
		f["payload"] = ""
	}
	return f
}
