package checkout

import (
	"context"
	"database/sql"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const pollInterval = 100 * time.Millisecond

// A Relay publishes each event of the outbox at least once.
type Relay struct {
	Config
	Store *Store
}

// Run returns when the context ends, or at the first error.
func (r Relay) Run(ctx context.Context) error {
	defer r.backOff(ctx)
	conn, ch, err := r.connect()
	if err != nil {
		return err
	}
	defer hangUp(conn)
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		if err := r.drain(ctx, ch); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
		}
	}
}

func (r Relay) drain(ctx context.Context, ch *amqp.Channel) error {
	for {
		e, err := r.Store.nextUnsent(ctx)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err == nil && r.Variant == MarksSentFirst {
			err = r.Store.markSent(ctx, e)
		}
		if err != nil {
			return err
		}
		if err := r.publish(ctx, ch, exchange, e.topic, e.order+"/"+e.topic, e.body); err != nil {
			return err
		}
		if err := r.Store.markSent(ctx, e); err != nil {
			return err
		}
	}
}
