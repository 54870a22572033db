package simtest_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

var three = []string{"a", "b", "c"}

// fireAndForget sends each body on a connection of its own, with no confirms.
func fireAndForget(bodies ...string) func(*testing.T, *simtest.Broker) {
	return func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		for _, body := range bodies {
			persist(t.Context(), b, func(ch *amqp.Channel) error { return ch.Publish("", "q", false, false, durable(body)) })
		}
	}
}

func consuming(c consumer) func(*testing.T, *simtest.Broker) {
	return func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		give(t, b, "q", three...)
		c.queue = "q"
		go c.run(t.Context(), b)
	}
}

func TestALossIsNamedWithItsCause(t *testing.T) {
	for want, test := range map[string]func(*testing.T, *simtest.Broker){
		`(?s)lost: 2 of 3 messages reached their end in queue "q". Message "a" was written but never stored\..*message "a" \(publish 1 to q\):\n  0s  written for`: fireAndForget(three...),
		`2 of 3 messages .* "tick" was written but never stored|2 of 3 messages .* never reached the broker`:                                                       fireAndForget("tick", "tick", "tick"),
		`Message "a" was transient at a restart`: func(t *testing.T, b *simtest.Broker) {
			declare(t, b, "q")
			produce(t.Context(), b, "q", func(body string) amqp.Publishing { return amqp.Publishing{Body: []byte(body)} }, three...)
		},
		`Message "a" was nacked and never sent again`: func(t *testing.T, b *simtest.Broker) {
			declare(t, b, "q")
			persist(t.Context(), b, func(ch *amqp.Channel) error {
				if err := ch.Confirm(false); err != nil {
					return err
				}
				if _ = publish(ch, "", "q", durable("a")); ch.IsClosed() {
					return amqp.ErrClosed
				}
				return nil
			})
		},
		`Message "a" was auto-acked but never received`: consuming(consumer{autoAck: true}),
		`Message "a" was rejected`: consuming(consumer{handle: func(_ *amqp.Channel, d amqp.Delivery) error {
			if d.Redelivered {
				return d.Reject(false)
			}
			return d.Ack(false)
		}}),
		`Message "[abc]" was dropped`: func(t *testing.T, b *simtest.Broker) {
			require.NoError(t, b.DeclareQueue("q", nil, sim.AutoDelete))
			give(t, b, "q", three...)
			go func() { _ = connect(b, consumer{queue: "q"}.use(t.Context())) }()
		},
	} {
		t.Run("", func(t *testing.T) { finds(t, test, nil, want) })
	}
}

func TestAConsumerThatNeverSubscribesAgainStrandsMessages(t *testing.T) {
	wrong := consumer{queue: "q", ignoresCancel: true}
	summary := finds(t, consuming(wrong), nil, `stranded: queue "q" is left with 2 messages never handled.* Message "b" still waits`, "for 1 cause")
	assert.NotContains(t, summary, "lost")
	finds(t, consuming(wrong), only(simtest.Fault{Kind: simtest.Cancel, Nth: 3}), `stranded: queue "q" ends with 0 consumers, but with 1 in the clean run`)

	// That the test then stops it hides nothing.
	finds(t, func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go wrong.run(ctx, b)
		time.Sleep(5 * time.Minute)
	}, nil, `stranded: queue "q" ends with 0 consumers, but with 1`)
}

func TestDuplicatesAreCountedAndFailOnlyWhereAsked(t *testing.T) {
	test := func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q", "other")
		produce(t.Context(), b, "q", durable, three...)
	}
	assert.Regexp(t, `Duplicates, as AMQP allows: queue "q" in \d+ runs`, passes(t, test, simtest.FailOnDuplicates("other")))
	finds(t, test, []sim.Option{simtest.FailOnDuplicates("q")}, `duplicated: queue "q" had 1 duplicate more`, "for 1 cause", `message "a" \(publish 2 to q\)`)
	_, err := simtest.Search(t, test, simtest.FailOnDuplicates("qq"))
	assert.ErrorContains(t, err, `queue "qq", but the clean run has no such queue`)
}

// retriedOnce fails each message once, and sends a copy through a delay queue.
func retriedOnce(send func(*amqp.Channel, amqp.Publishing) error) func(*testing.T, *simtest.Broker) {
	return func(t *testing.T, b *simtest.Broker) {
		require.NoError(t, b.DeclareQueue("later", sim.Table{"x-message-ttl": 3_600_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "q"}))
		failed := map[string]bool{}
		consuming(consumer{handle: func(ch *amqp.Channel, d amqp.Delivery) error {
			if body := string(d.Body); !failed[body] {
				failed[body] = true
				if err := send(ch, durable(body)); err != nil {
					return err
				}
			}
			return d.Ack(false)
		}})(t, b)
	}
}

func TestARetryIsFollowedThroughItsDelay(t *testing.T) {
	passes(t, retriedOnce(func(ch *amqp.Channel, m amqp.Publishing) error { return publish(ch, "", "later", m) }))
	finds(t, retriedOnce(func(ch *amqp.Channel, m amqp.Publishing) error { _ = publish(ch, "", "later", m); return nil }), nil,
		`lost: a consumer's copy of a message never reached its end in queue "later", and the original is gone. Message "a" was nacked`)
}

func TestAParkingQueueCanBeAccepted(t *testing.T) {
	test := func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "parked", "done")
		require.NoError(t, b.DeclareQueue("q", sim.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "parked"}))
		give(t, b, "q", three...)
		go consumer{queue: "q", handle: func(ch *amqp.Channel, d amqp.Delivery) error {
			if publish(ch, "", "done", withNewID("done "+string(d.Body))) != nil {
				return d.Reject(false)
			}
			return d.Ack(false)
		}}.run(t.Context(), b)
	}
	finds(t, test, nil, `stranded: queue "parked" is left with 1 message`)
	passes(t, test, simtest.Accept(simtest.Stranded, "parked"))
	finds(t, test, []sim.Option{simtest.Accept(simtest.Lost, "parked")}, "stranded")
	passes(t, fireAndForget(three...), simtest.Accept(simtest.Lost, "q"))
}

// stoppedBy has the test stop a sound consumer once wait returns.
func stoppedBy(wait func(b *simtest.Broker, handled <-chan bool)) func(*testing.T, *simtest.Broker) {
	return func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		give(t, b, "q", three...)
		ctx, cancel := context.WithCancel(t.Context())
		handled := make(chan bool, 100)
		var running sync.WaitGroup
		running.Go(func() {
			consumer{queue: "q", handle: func(_ *amqp.Channel, d amqp.Delivery) error {
				handled <- true
				return d.Ack(false)
			}}.run(ctx, b)
		})
		wait(b, handled)
		cancel()
		running.Wait()
	}
}

func TestASoundApplicationRaisesNoAlarm(t *testing.T) {
	var cleanRuns atomic.Int32
	for name, test := range map[string]func(*testing.T, *simtest.Broker){
		"a new id for each try": func(t *testing.T, b *simtest.Broker) {
			declare(t, b, "q")
			go consumer{queue: "q"}.run(t.Context(), b)
			produce(t.Context(), b, "q", withNewID, three...)
		},
		"bodies that are alike": func(t *testing.T, b *simtest.Broker) {
			declare(t, b, "q")
			go consumer{queue: "q"}.run(t.Context(), b)
			produce(t.Context(), b, "q", durable, "tick", "tick", "tick")
		},
		"random names": func(t *testing.T, b *simtest.Broker) {
			b = b.VHost("v" + rand.Text()[:6])
			in, out := "in."+rand.Text()[:4], rand.Text()[:5]+".out"
			declare(t, b, in, out)
			go consumer{queue: in, handle: func(ch *amqp.Channel, d amqp.Delivery) error {
				if err := publish(ch, "", out, withNewID(rand.Text())); err != nil {
					return err
				}
				return d.Ack(false)
			}}.run(t.Context(), b)
			produce(t.Context(), b, in, withNewID, rand.Text(), rand.Text())
		},
		"replies": func(t *testing.T, b *simtest.Broker) {
			declare(t, b, "q")
			go consumer{queue: "q", handle: func(ch *amqp.Channel, d amqp.Delivery) error {
				return errors.Join(ch.Publish("", d.ReplyTo, false, false, amqp.Publishing{CorrelationId: d.CorrelationId}), d.Ack(false))
			}}.run(t.Context(), b)
			for range 2 {
				persist(t.Context(), b, call)
			}
		},
		"chatter by chance": func(t *testing.T, b *simtest.Broker) {
			declare(t, b, "q", "metrics")
			for i := range 1 + cleanRuns.Add(1)%3 {
				_ = connect(b, func(ch *amqp.Channel) error {
					return ch.Publish("", "metrics", false, false, amqp.Publishing{Body: fmt.Append(nil, i)})
				})
			}
			produce(t.Context(), b, "q", durable, "a")
		},
		"chatter without end": func(t *testing.T, b *simtest.Broker) {
			declare(t, b, "q", "alive")
			go persist(t.Context(), b, func(ch *amqp.Channel) (err error) {
				for ; err == nil && t.Context().Err() == nil; time.Sleep(20 * time.Second) {
					err = ch.Publish("", "alive", false, false, amqp.Publishing{Body: []byte(time.Now().String())})
				}
				return err
			})
			produce(t.Context(), b, "q", durable, "a")
		},
		"a duplicate that is rejected": func(t *testing.T, b *simtest.Broker) {
			declare(t, b, "parked")
			require.NoError(t, b.DeclareQueue("q", sim.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "parked"}))
			seen := map[string]bool{}
			go consumer{queue: "q", handle: func(_ *amqp.Channel, d amqp.Delivery) error {
				if seen[string(d.Body)] {
					return d.Reject(false)
				}
				seen[string(d.Body)] = true
				return d.Ack(false)
			}}.run(t.Context(), b)
			produce(t.Context(), b, "q", durable, three...)
		},
		"results that expire": func(t *testing.T, b *simtest.Broker) {
			require.NoError(t, b.DeclareQueue("q", sim.Table{"x-message-ttl": 200_000, "x-max-length": 2}))
			produce(t.Context(), b, "q", durable, three...)
		},
		"a poll": func(t *testing.T, b *simtest.Broker) {
			declare(t, b, "q")
			give(t, b, "q", three...)
			go persist(t.Context(), b, func(ch *amqp.Channel) error {
				for t.Context().Err() == nil {
					d, found, err := ch.Get("q", false)
					if err != nil || found && d.Ack(false) != nil {
						return amqp.ErrClosed
					}
					time.Sleep(5 * time.Second)
				}
				return nil
			})
		},
		"stopped after a sleep":     stoppedBy(func(*simtest.Broker, <-chan bool) { time.Sleep(5 * time.Minute) }),
		"stopped after an Advance":  stoppedBy(func(b *simtest.Broker, _ <-chan bool) { b.Advance(10 * time.Second) }),
		"stopped once it is empty":  stoppedBy(func(b *simtest.Broker, _ <-chan bool) { b.AwaitEmpty("q") }),
		"stopped after three calls": stoppedBy(func(_ *simtest.Broker, handled <-chan bool) { <-handled; <-handled; <-handled }),
	} {
		t.Run(name, func(t *testing.T) {
			summary := passes(t, test)
			assert.Equal(t, name == "chatter by chance" || name == "chatter without end", strings.Contains(summary, "Not judged"), summary)
		})
	}
}

// call makes one request, and waits a while for its reply on a queue of its own.
func call(ch *amqp.Channel) error {
	q, err := ch.QueueDeclare("", false, true, true, false, nil)
	if err != nil {
		return err
	}
	replies, err := ch.Consume(q.Name, "", true, false, false, false, nil)
	if err == nil {
		err = ch.Publish("", "q", false, false, amqp.Publishing{ReplyTo: q.Name, CorrelationId: rand.Text()})
	}
	if err != nil {
		return err
	}
	select {
	case _, open := <-replies:
		if open {
			return nil
		}
	case <-time.After(10 * time.Second):
	}
	return errors.New("no reply")
}

func TestAssertNoLossSeesWhatAFaultLostInFlight(t *testing.T) {
	for want, lose := range map[string]func(*testing.T, *simtest.Broker){
		`message "b" was written but never stored`: func(t *testing.T, b *simtest.Broker) {
			b.Inject(simtest.Fault{Kind: simtest.Cut, At: "publish", Nth: 2})
			fireAndForget(three...)(t, b)
		},
		`message "a" was auto-acked but never received`: func(t *testing.T, b *simtest.Broker) {
			b.Inject(simtest.Fault{Kind: simtest.Cut, At: "delivery"})
			consuming(consumer{autoAck: true})(t, b)
		},
		"": func(t *testing.T, b *simtest.Broker) {
			b.Inject(simtest.Fault{Kind: simtest.Cut, At: "publish"})
			b.Inject(simtest.Fault{Kind: simtest.Nack, Nth: 3})
			declare(t, b, "q")
			produce(t.Context(), b, "q", withNewID, three...)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			told := &errorsOnly{T: t}
			b := simtest.New(told, sim.WithTraceLimit(0))
			lose(t, b)
			assert.Equal(t, want == "", b.AssertNoLoss())
			assert.Contains(t, told.text, want)
		})
	}
}

// errorsOnly keeps a broker's errors from failing the test.
type errorsOnly struct {
	*testing.T
	text string
}

func (e *errorsOnly) Errorf(format string, args ...any) { e.text += fmt.Sprintf(format, args...) }
