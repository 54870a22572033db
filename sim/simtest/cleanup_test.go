package simtest_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func TestAppsStopBeforeEarlierCleanUps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t)
		var stopped atomic.Bool
		t.Cleanup(func() { assert.True(t, stopped.Load(), "its database is closed under it") })
		b.Start("relay", func(ctx context.Context, _ *simtest.App) error {
			<-ctx.Done()
			stopped.Store(true)
			return nil
		})
	})
}

func TestADeferredCloseOfWhatAnAppPollsIsNoFailure(t *testing.T) {
	simtest.Explore(t, func(_ *testing.T, b *simtest.Broker) {
		var closed atomic.Bool
		defer closed.Store(true)
		b.Start("relay", func(ctx context.Context, app *simtest.App) error {
			conn, err := amqp.DialConfig(app.URL(), amqp.Config{Dial: app.Dial})
			if err != nil {
				return err
			}
			for ctx.Err() == nil && !closed.Load() {
				time.Sleep(time.Second)
			}
			return errors.Join(errors.New("the database is closed"), conn.Close())
		})
		b.AwaitIdle()
	})
}
