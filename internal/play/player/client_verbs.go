package player

import (
	"context"
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// A request is a step in the hands of its client.
type request struct {
	ctx context.Context
	*Player
	*client
	*script.Step
}

func (r request) flag(name string) bool   { return script.Option(r.Step, name, false) }
func (r request) text(name string) string { return script.Option(r.Step, name, "") }
func (r request) number(name string) int64 {
	return script.Option(r.Step, name, int64(0))
}

var clientVerbs = map[string]func(request) error{
	"queue":           request.declareQueue,
	"inspect":         request.inspect,
	"purge":           request.purge,
	"delete-queue":    request.deleteQueue,
	"exchange":        func(r request) error { return r.ch.DeclareExchange(r.Words[1], r.declaration()) },
	"delete-exchange": func(r request) error { return r.ch.DeleteExchange(r.Words[0], r.flag("if-unused")) },
	"bind":            func(r request) error { return r.ch.Bind(r.binding(false)) },
	"unbind":          func(r request) error { return r.ch.Unbind(r.binding(false)) },
	"bind-exchange":   func(r request) error { return r.ch.Bind(r.binding(true)) },
	"unbind-exchange": func(r request) error { return r.ch.Unbind(r.binding(true)) },
	"publish":         request.publish,
	"republish":       request.republish,
	"get":             request.get,
	"drain":           request.drain,
	"prefetch":        func(r request) error { return r.ch.Prefetch(count(r.Step), r.flag("global")) },
	"consume":         request.consume,
	"cancel":          func(r request) error { return r.ch.Cancel(r.Words[0]) },
	"ack":             request.settle,
	"nack":            request.settle,
	"reject":          request.settle,
	"recover": func(r request) error {
		r.unsettled = nil
		return r.ch.Recover(script.Option(r.Step, "requeue", true))
	},
	"tx-select": func(r request) error {
		r.confirmsOrTx = true
		return r.ch.TxSelect()
	},
	"tx-commit":     func(r request) error { return r.ch.TxCommit() },
	"tx-rollback":   func(r request) error { return r.ch.TxRollback() },
	"close-channel": func(r request) error { return r.ch.Close() },
	"disconnect":    func(r request) error { return r.ch.Disconnect() },
}

func (r request) declaration() Declaration {
	return Declaration{
		Name:       r.Words[0],
		Durable:    script.Option(r.Step, "durable", true),
		AutoDelete: r.flag("auto-delete"),
		Exclusive:  r.flag("exclusive"),
		Internal:   r.flag("internal"),
		Args:       r.Table,
	}
}

func (r request) binding(toExchange bool) Binding {
	return Binding{Destination: r.Words[0], Source: r.Words[1], Key: r.Words[2], ToExchange: toExchange, Args: r.Table}
}

func (r request) declareQueue() error {
	name, err := r.ch.DeclareQueue(r.declaration())
	if err == nil && strings.HasPrefix(name, "amq.gen-") {
		r.say("named amq.gen-*")
	}
	return err
}

func (r request) inspect() error {
	ready, consumers, err := r.ch.InspectQueue(r.Words[0])
	if err == nil {
		r.say(fmt.Sprintf("ready=%d consumers=%d", ready, consumers))
	}
	return err
}

func (r request) purge() error {
	n, err := r.ch.PurgeQueue(r.Words[0])
	if err == nil {
		r.say(fmt.Sprintf("purged %d", n))
	}
	return err
}

func (r request) deleteQueue() error {
	n, err := r.ch.DeleteQueue(r.Words[0], r.flag("if-unused"), r.flag("if-empty"))
	if err == nil {
		r.say(fmt.Sprintf("deleted with %d", n))
	}
	return err
}

func (r request) publish() error {
	return r.send(r.Words[1:], func(body string) []byte { return pad(body, int(r.number("size"))) }, message.Properties{
		Headers:         r.Table,
		Expiration:      r.text("expiration"),
		Priority:        uint8(r.number("priority")),
		DeliveryMode:    uint8(r.number("delivery-mode")),
		ContentType:     r.text("content-type"),
		ContentEncoding: r.text("content-encoding"),
		CorrelationID:   r.text("correlation-id"),
		MessageID:       r.text("message-id"),
		ReplyTo:         r.text("reply-to"),
		UserID:          r.text("user-id"),
		AppID:           r.text("app-id"),
		Type:            r.text("type"),
		Timestamp:       r.number("timestamp"),
	})
}

// republish sends a copy of an unsettled delivery with its headers, as a retrying consumer does.
func (r request) republish() error {
	d, ok := r.oldest(r.Words[1])
	if !ok {
		return fmt.Errorf("the client holds no unsettled delivery %.60q to republish", r.Words[1])
	}
	properties := message.Properties{Headers: d.Properties.Headers, Expiration: r.text("expiration")}
	return r.send(r.Words[1:], func(string) []byte { return d.Body }, properties)
}

func (r request) send(labels []string, body func(label string) []byte, properties message.Properties) error {
	if !r.confirmsOrTx {
		r.confirmsOrTx = true
		if err := r.ch.Confirm(); err != nil {
			return err
		}
	}
	properties.FlagNonZero()
	m, mandatory := Message{Exchange: r.text("exchange"), Key: r.Words[0], Properties: &properties}, r.flag("mandatory")
	var outcomes []Outcome
	defer func() { // those before a refusal still count
		if len(outcomes) > 0 {
			r.say(condense(outcomes))
		}
	}()
	for _, label := range labels {
		if r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		}
		m.Body = body(label)
		outcome, err := r.ch.Publish(m, mandatory)
		if err != nil {
			return err
		}
		if outcome != Unconfirmed {
			outcomes = append(outcomes, outcome)
		}
	}
	return nil
}

func (r request) get() error {
	d, found, err := r.ch.Get(r.Words[0], r.flag("auto-ack"))
	switch {
	case err != nil:
		return err
	case !found:
		r.say("empty")
		return nil
	case !r.flag("auto-ack"):
		r.hold(d)
	}
	return r.sayFetched(d, r.flag("full"))
}

func (r request) drain() error {
	for first := true; r.ctx.Err() == nil; first = false {
		d, found, err := r.ch.Get(r.Words[0], true)
		if err != nil {
			return err
		}
		if !found {
			if first {
				r.say("empty")
			}
			return nil
		}
		if err := r.sayFetched(d, r.flag("full")); err != nil {
			return err
		}
	}
	return context.Cause(r.ctx)
}

func (r request) consume() error {
	c := Consumer{Name: r.Words[0], Queue: r.Words[1], AutoAck: r.flag("auto-ack"), Exclusive: r.flag("exclusive"), Args: r.Table}
	r.consumers[c.Name] = consumer{autoAck: c.AutoAck, full: r.flag("full")}
	return r.ch.Consume(c)
}

func (r request) settle() error {
	tag, multiple, requeue := uint64(r.number("tag")), r.flag("multiple"), r.flag("requeue")
	if tag == 0 {
		d, ok := r.oldest(r.Words...)
		if !ok {
			r.say("nothing to settle")
			return nil
		}
		tag = d.Tag
	}
	r.forget(tag, multiple)
	switch r.Verb {
	case "ack":
		return r.ch.Ack(tag, multiple)
	case "nack":
		return r.ch.Nack(tag, multiple, requeue)
	}
	return r.ch.Reject(tag, requeue)
}
