package simtest_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// This file has the small applications that the searches are tried on.

// An address is a broker's or an app's.
type address interface {
	URL() string
	Dial(network, address string) (net.Conn, error)
}

// connect runs use on a channel of a new connection.
func connect(at address, use func(*amqp.Channel) error) error {
	config := amqp.Config{}
	if strings.Contains(at.URL(), ":0/") {
		config.Dial = at.Dial
	}
	conn, err := amqp.DialConfig(at.URL(), config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) }()
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	return use(ch)
}

// persist connects until use succeeds, or ctx ends.
func persist(ctx context.Context, at address, use func(*amqp.Channel) error) {
	for connect(at, use) != nil && ctx.Err() == nil {
		time.Sleep(time.Second)
	}
}

func durable(body string) amqp.Publishing {
	return amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent}
}

var errNoAck = errors.New("no ack")

// publish returns nil once the broker has confirmed. It may be called again on the channel.
func publish(ch *amqp.Channel, exchange, key string, m amqp.Publishing) error {
	confirm, err := ch.PublishWithDeferredConfirm(exchange, key, false, false, m)
	if err == nil && confirm == nil {
		panic("the channel has no confirms")
	}
	if err == nil && !confirm.Wait() {
		return errNoAck
	}
	return err
}

// produce sends each body until it is confirmed.
func produce(ctx context.Context, at address, queue string, message func(body string) amqp.Publishing, bodies ...string) {
	persist(ctx, at, func(ch *amqp.Channel) error {
		err := ch.Confirm(false)
		for err == nil && len(bodies) > 0 {
			if err = publish(ch, "", queue, message(bodies[0])); err == nil {
				bodies = bodies[1:]
			}
		}
		return err
	})
}

// A consumer handles the messages of a queue, one at a time, on a channel with confirms.
type consumer struct {
	queue   string
	autoAck bool
	// ignoresCancel has it wait for ever once its deliveries end while its channel is open.
	ignoresCancel bool
	// handle is nil to ack.
	handle func(*amqp.Channel, amqp.Delivery) error
}

func (c consumer) use(ctx context.Context) func(*amqp.Channel) error {
	return func(ch *amqp.Channel) error {
		if err := errors.Join(ch.Qos(1, 0, false), ch.Confirm(false)); err != nil {
			return err
		}
		deliveries, err := ch.Consume(c.queue, "", c.autoAck, false, false, false, nil)
		for err == nil {
			select {
			case <-ctx.Done():
				return nil
			case d, open := <-deliveries:
				switch {
				case !open && c.ignoresCancel && !ch.IsClosed():
					deliveries = nil
				case !open:
					err = amqp.ErrClosed
				case c.handle != nil:
					err = c.handle(ch, d)
				case !c.autoAck:
					err = d.Ack(false)
				}
			}
		}
		return err
	}
}

func (c consumer) run(ctx context.Context, at address) { persist(ctx, at, c.use(ctx)) }

func declare(t *testing.T, b *simtest.Broker, queues ...string) {
	for _, q := range queues {
		require.NoError(t, b.DeclareQueue(q, nil))
	}
}

// give publishes the test's own input, which is transient.
func give(t *testing.T, b *simtest.Broker, queue string, bodies ...string) {
	for _, body := range bodies {
		_, err := b.Publish("", queue, sim.Message{Body: []byte(body)})
		require.NoError(t, err)
	}
}

func withNewID(body string) amqp.Publishing {
	m := durable(body)
	m.MessageId, m.Timestamp = rand.Text(), time.Now()
	return m
}

// findings returns all that a search of the test has to say.
func findings(t *testing.T, test func(*testing.T, *simtest.Broker), options ...sim.Option) (summary, stories string, green bool) {
	t.Helper()
	report, err := simtest.Search(t, test, options...)
	require.NoError(t, err)
	for _, f := range report.Findings {
		stories += fmt.Sprintln(f.Runs[0]+":", f.Story)
	}
	return report.Summary() + "\n" + report.Untried(), stories, len(report.Findings) == 0 && report.Untried() == ""
}

// finds checks that a search fails, and says each of those things.
func finds(t *testing.T, test func(*testing.T, *simtest.Broker), options []sim.Option, wants ...string) string {
	t.Helper()
	summary, stories, green := findings(t, test, options...)
	assert.False(t, green, summary)
	for _, want := range wants {
		assert.Regexp(t, want, summary+stories)
	}
	return summary
}

func passes(t *testing.T, test func(*testing.T, *simtest.Broker), options ...sim.Option) string {
	t.Helper()
	summary, stories, green := findings(t, test, options...)
	assert.True(t, green, "%s\n%s", summary, stories)
	return summary
}

func only(faults ...simtest.Fault) []sim.Option { return []sim.Option{simtest.WithFaults(faults...)} }
