package management

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

func jsonName(p message.Property) string { return strings.ReplaceAll(p.Name, "-", "_") }

func readProperties(o *jsonobject.Object) (p message.Properties) {
	for _, property := range p.All() {
		name := jsonName(property)
		if _, isText := property.Value.(*string); !isText && property.Flag != message.HasHeaders {
			o.Must(name, jsonobject.Absent|jsonobject.Number, "a whole number")
		}
		if !o.Has(name) {
			continue
		}
		p.Flags |= property.Flag
		switch value := property.Value.(type) {
		case *string:
			*value = o.Text(name, "")
		case *uint8:
			*value = uint8(o.Count(name, 0, math.MaxUint8))
		case *int64:
			*value = o.Count(name, 0, math.MaxInt64)
		default:
			p.Headers = o.Table(name)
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
	for _, property := range p.All() {
		if p.Flags&property.Flag != 0 {
			f[jsonName(property)] = property.Value
		}
	}
	return f
}

// asClient runs f on a connection of its own, as RabbitMQ does for what touches messages.
func (r *request) asClient(f func(*engine.Channel) error) error {
	conn, err := r.e.ConnectAs(r.v.Name, r.Client, "management", nil)
	if refused := queue.AsError(err); refused != nil {
		return errAccess
	} else if err != nil {
		return err
	}
	ch, err := conn.OpenChannel(1, engine.NopOutbox{})
	if err == nil {
		err = f(ch)
	}
	if refusal := queue.AsError(err); refusal != nil {
		err = errors.New(refusal.Error()) // a 400, with the AMQP code in its text
	}
	return cmp.Or(err, conn.Close())
}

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
	var outcome engine.Result
	err = r.asClient(func(ch *engine.Channel) (err error) {
		if _, err = r.Host.Do(ch, op.Confirm{}); err == nil {
			outcome, err = r.Host.Do(ch, op.Publish{Exchange: exchange, Key: key, Flags: op.Mandatory, Properties: properties, Body: body})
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

var ackModes = map[string]op.Flags{
	"ack_requeue_true": op.Requeue, "ack_requeue_false": op.AutoAck, "reject_requeue_true": op.Requeue, "reject_requeue_false": 0,
}

func getMessages(r *request) (any, error) {
	q := r.v.Queue(r.names[0])
	if q == nil {
		return nil, missing("queue")
	}
	r.body.Need("ackmode", "count", "encoding")
	count, truncate := r.body.Count("count", 0, math.MaxInt32), int(r.body.Count("truncate", math.MaxInt32, math.MaxInt32))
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
	err := r.asClient(func(ch *engine.Channel) (err error) {
		var tags []uint64
		for range count {
			got, err := r.Host.Do(ch, op.Get{Queue: q.Name, Flags: mode & op.AutoAck})
			if refused := queue.AsError(err); refused != nil && refused.Code == queue.AccessRefused {
				return notAuthorised(refused.Text)
			} else if err != nil {
				return err
			} else if got.Delivery.Msg == nil {
				break
			}
			list = append(list, describeMessage(&got.Delivery, got.Messages, truncate, encoding))
			if !mode.Has(op.AutoAck) {
				tags = append(tags, got.Delivery.Tag)
			}
		}
		for _, tag := range tags {
			_, failure := r.Host.Do(ch, op.Nack{Tag: tag, Flags: mode})
			err = cmp.Or(err, failure)
		}
		return err
	})
	return list, err
}

// peek differs from getMessages in that the queue notices nothing: no message is redelivered, and x-expires runs on.
func peek(r *request) (any, error) {
	q := r.v.Queue(r.names[0])
	if q == nil {
		return nil, missing("queue")
	}
	list, ready := []fields{}, q.Stats().Ready
	for d := range q.Ready() {
		list = append(list, describeMessage(&d, ready-len(list)-1, math.MaxInt32, "base64"))
	}
	return list, nil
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
