package main

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The shop's queues.
const (
	Orders   = "orders"
	Receipts = "receipts"
)

// A Shop charges each order exactly once, and sends at least one receipt for it.
type Shop struct {
	URL    string
	Config amqp.Config
	Charge func(order string)
	// QueueType is x-queue-type, or "". Transactions are used in place of confirms.
	QueueType    string
	Transactions bool
	Mistake      Mistake
}

// connected calls use with a new connection until it succeeds, or ctx ends.
func (s *Shop) connected(ctx context.Context, use func(*amqp.Connection, *amqp.Channel) error) {
	for {
		conn, err := amqp.DialConfig(s.URL, s.Config)
		if err == nil {
			err = s.prepare(conn, use)
			_ = conn.CloseDeadline(time.Now().Add(time.Second)) // a broker under an alarm does not answer
		} else if s.Mistake == DialsOnce {
			return
		}
		if err == nil || s.Mistake == NeverReconnects {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

func (s *Shop) prepare(conn *amqp.Connection, use func(*amqp.Connection, *amqp.Channel) error) error {
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	args := amqp.Table{}
	if s.QueueType != "" {
		args["x-queue-type"] = s.QueueType
	}
	for _, name := range []string{Orders, Receipts} {
		if _, err := ch.QueueDeclare(name, s.Mistake != TransientQueue, s.Mistake == AutoDeleteQueue, false, false, args); err != nil {
			return err
		}
	}
	switch {
	case s.Transactions:
		err = ch.Tx()
	case s.Mistake != NoConfirms:
		err = ch.Confirm(false)
	}
	if err != nil {
		return err
	}
	return use(conn, ch)
}

// send returns nil once the broker has the message.
func (s *Shop) send(ctx context.Context, ch *amqp.Channel, queue, id, body string) error {
	m := amqp.Publishing{MessageId: id, Timestamp: time.Now(), DeliveryMode: amqp.Persistent, Body: []byte(body)}
	if s.Mistake == TransientMessages {
		m.DeliveryMode = amqp.Transient
	}
	for try := 1; ; try++ {
		confirm, err := ch.PublishWithDeferredConfirm("", queue, false, false, m)
		if err != nil || confirm == nil {
			return errors.Join(err, s.commit(ch))
		}
		if s.Mistake == AssumesConfirm {
			select {
			case <-confirm.Done():
			case <-time.After(5 * time.Second):
				return nil
			}
		}
		acked, err := confirm.WaitContext(ctx)
		switch {
		case acked || err != nil:
			return err
		case ch.IsClosed():
			return amqp.ErrClosed
		case s.Mistake == IgnoresNacks, s.Mistake == RetriesOnce && try == 2:
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *Shop) commit(ch *amqp.Channel) error {
	if s.Transactions {
		return ch.TxCommit()
	}
	return nil
}

// Produce returns when the broker has every order. One that it sends twice has the same id both times.
func (s *Shop) Produce(ctx context.Context, orders ...string) {
	id := rand.Text()
	s.connected(ctx, func(_ *amqp.Connection, ch *amqp.Channel) error {
		for len(orders) > 0 {
			err := s.send(ctx, ch, Orders, id, orders[0])
			if err == nil || s.Mistake == ForgetsUnsent {
				orders = orders[1:]
			}
			if err == nil || s.Mistake == ForgetsUnsent || s.Mistake == NewIDs {
				id = rand.Text()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Work handles orders until ctx ends.
func (s *Shop) Work(ctx context.Context) {
	charged := map[string]bool{}
	s.connected(ctx, func(conn *amqp.Connection, ch *amqp.Channel) error {
		if err := ch.Qos(1, 0, false); err != nil {
			return err
		}
		closed := ch.NotifyClose(make(chan *amqp.Error, 1))
		if s.Mistake == WatchesConnection {
			closed = conn.NotifyClose(make(chan *amqp.Error, 1))
		}
		deliveries, err := ch.Consume(Orders, "", s.Mistake == AutoAck, false, false, false, nil)
		for err == nil {
			select {
			case <-ctx.Done():
				return nil
			case <-closed:
				return amqp.ErrClosed
			case d, open := <-deliveries:
				if open {
					err = s.handle(ctx, ch, d, charged)
				} else if deliveries = nil; s.Mistake != IgnoresCancel && s.Mistake != WatchesConnection {
					err = errors.New("the subscription has ended")
				}
			}
		}
		return err
	})
}

func (s *Shop) handle(ctx context.Context, ch *amqp.Channel, d amqp.Delivery, charged map[string]bool) error {
	ack := func() error { return errors.Join(d.Ack(false), s.commit(ch)) }
	switch {
	case s.Mistake == DropsRedelivered && d.Redelivered, s.Mistake == SkipsReceipt && charged[d.MessageId]:
		return ack()
	case s.Mistake == AcksFirst:
		if err := ack(); err != nil {
			return err
		}
	}
	if !charged[d.MessageId] || s.Mistake == NotIdempotent {
		charged[d.MessageId] = true
		s.Charge(string(d.Body))
	}
	if err := s.send(ctx, ch, Receipts, d.MessageId, string(d.Body)); err != nil || s.Mistake == AcksFirst || s.Mistake == AutoAck {
		return err
	}
	return ack()
}
