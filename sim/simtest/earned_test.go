package simtest_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// These tests are of searches that would pass a wrong application if they did not try each class in full.

// sendsAgainAfter31s makes a duplicate when its confirm is late. around wraps its wait.
func sendsAgainAfter31s(t *testing.T, b *simtest.Broker, around func(wait func())) {
	declare(t, b, "q")
	go persist(t.Context(), b, func(ch *amqp.Channel) error {
		err := ch.Confirm(false)
		for late := true; late && err == nil; {
			var confirm *amqp.DeferredConfirmation
			if confirm, err = ch.PublishWithDeferredConfirm("", "q", false, false, durable("a")); err != nil {
				break
			}
			around(func() {
				select {
				case <-confirm.Done():
					late = false
				case <-time.After(31 * time.Second):
				}
			})
		}
		return err
	})
}

var lateConfirm = []sim.Option{simtest.WithFaults(simtest.Fault{Kind: simtest.Delay, At: "confirm"}), simtest.FailOnDuplicates("q")}

func TestAFaultDoesNotShrinkToFitASleep(t *testing.T) {
	for _, sleep := range []time.Duration{0, time.Second, time.Minute} {
		finds(t, func(t *testing.T, b *simtest.Broker) {
			sendsAgainAfter31s(t, b, func(wait func()) { wait() })
			time.Sleep(sleep)
		}, lateConfirm, "delay_confirm_1_to_q: duplicated", "came 35s late")
	}
}

func TestAFaultThatEndsEarlyAtAMutexDoesNotCount(t *testing.T) {
	test := func(t *testing.T, b *simtest.Broker) {
		var mu sync.Mutex
		sendsAgainAfter31s(t, b, func(wait func()) {
			mu.Lock()
			defer mu.Unlock()
			go func() { mu.Lock(); mu.Unlock() }() //nolint:staticcheck // it only waits
			wait()
		})
	}
	finds(t, test, lateConfirm, "0 of 4 runs", "the fault had to end early", "delay_confirm_1_to_q", `simtest.WithTCP\(\)`,
		regexp.QuoteMeta(`simtest.WithoutFaults(simtest.Fault{Kind: "delay", At: "confirm"})`))
	passes(t, test, simtest.WithFaults(simtest.Fault{Kind: simtest.Delay}, simtest.Fault{Kind: simtest.Kill}, simtest.Fault{At: "confirm.select"}),
		simtest.WithoutFaults(simtest.Fault{Kind: "delay", At: "confirm"}))
}

func TestARarePointIsTriedWhateverTheBudget(t *testing.T) {
	finds(t, func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "orders", "totals")
		require.NoError(t, b.Bind("orders", "amq.direct", "order", nil))
		require.NoError(t, b.Bind("totals", "amq.direct", "total", nil))
		sent := 0
		persist(t.Context(), b, func(ch *amqp.Channel) error {
			for err := ch.Confirm(false); sent < 1500; sent++ {
				if sent == 1000 {
					_ = publish(ch, "amq.direct", "total", durable("total"))
				}
				if err != nil || publish(ch, "amq.direct", "order", durable(fmt.Sprint(sent))) != nil {
					return errNoAck
				}
			}
			return nil
		})
	}, append(only(simtest.Fault{Kind: simtest.Nack}), simtest.WithBudget(1)), `nack_publish_1001_to_amq.direct: lost: .* "totals"`, "left out 2998")
}

func TestAQueueNamedAfterTheTestIsReachedAgain(t *testing.T) {
	names := map[string]bool{}
	summary := finds(t, func(t *testing.T, b *simtest.Broker) {
		require.False(t, names[t.Name()], "each run has a name of its own")
		names[t.Name()] = true
		queue := strings.ToLower(strings.ReplaceAll(t.Name(), "/", "_")) + ".orders"
		declare(t, b, queue)
		persist(t.Context(), b, func(ch *amqp.Channel) error { return ch.Publish("", queue, false, false, durable("a")) })
	}, nil, "cut_before_publish_1_to_ID.orders: lost")
	assert.NotContains(t, summary, "in full")
}

func TestTheTestsInputIsDeliveredAsItWasWritten(t *testing.T) {
	relay := func(mode func(amqp.Delivery) uint8) func(*testing.T, *simtest.Broker) {
		return func(t *testing.T, b *simtest.Broker) {
			declare(t, b, "out")
			consuming(consumer{handle: func(ch *amqp.Channel, d amqp.Delivery) error {
				if err := publish(ch, "", "out", amqp.Publishing{Body: d.Body, DeliveryMode: mode(d)}); err != nil {
					return err
				}
				return d.Ack(false)
			}})(t, b)
		}
	}
	finds(t, relay(func(d amqp.Delivery) uint8 { return d.DeliveryMode }), nil, `in queue "out". Message "a" was transient at a restart`)
	passes(t, relay(func(amqp.Delivery) uint8 { return amqp.Persistent }))
}

func TestATestThatStopsItsApplicationTooSoonIsToldSo(t *testing.T) {
	summary := finds(t, func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		give(t, b, "q", three...)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go consumer{queue: "q"}.run(ctx, b)
		time.Sleep(100 * time.Millisecond)
	}, nil, "the test stopped its application before", "sleep a minute longer")
	assert.Regexp(t, "^0 of", summary)
}

func TestStartUpErrorsAreOneFinding(t *testing.T) {
	finds(t, func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		_ = connect(b, func(ch *amqp.Channel) error {
			if err := ch.Qos(1, 0, false); err != nil {
				return err
			}
			return ch.Publish("", "q", false, false, durable("a"))
		})
	}, nil, "for 2 causes", `start-up: .*\n +\d runs, such as cut_before_connection.start_1`, "written but never stored")
}

func TestTheOrderOfThePlan(t *testing.T) {
	names := tried(t, func(b *simtest.Broker) {
		declare(t, b, "q")
		produce(context.Background(), b, "q", durable, "1", "2", "3", "4", "5")
	}, simtest.WithFaults(simtest.Fault{Kind: simtest.Cut}))
	var order []string
	for _, name := range names {
		if name, before := strings.CutPrefix(name, "cut_before_"); before {
			order = append(order, strings.TrimSuffix(name, "_to_q"))
		}
	}
	assert.Equal(t, strings.Fields(`publish_1 confirm_1
		connection.start_1 connection.start-ok_1 connection.open_1 channel.open_1 confirm.select_1 connection.close_1
		publish_3 confirm_3 publish_5 confirm_5 publish_2 confirm_2 publish_4 confirm_4`), order)
}

func TestAFaultWithATwinIsSkippedUnlessTheTwinMayBeLeftOut(t *testing.T) {
	test := func(b *simtest.Broker) {
		declare(t, b, "q")
		produce(context.Background(), b, "q", durable, "a", "b")
	}
	all := tried(t, test)
	assert.Subset(t, all, []string{"cut_before_confirm_1_to_q", "cut_after_publish_2_to_q"})
	assert.NotContains(t, all, "cut_before_confirm_2_to_q")
	assert.Contains(t, tried(t, test, simtest.WithoutFaults(simtest.Fault{At: "publish"})), "cut_before_confirm_2_to_q")
}

func TestAGoroutineThatOutlivesTheCleanRunStopsNothing(t *testing.T) {
	out, _ := runChild(t, "janitor") // this package's own check for leaks then fails
	assert.Contains(t, out, "--- PASS: TestChild (")
	assert.Contains(t, out, "0 of 6 runs")
}

func TestAMistypedNameFails(t *testing.T) {
	out, passed := runChildWith(t, "named", "-test.run=^TestChild$/^cut_befor_publish")
	assert.False(t, passed)
	assert.Contains(t, out, "no fault was tried, as the search has no fault")

	for _, pattern := range []string{"^TestChild$/^cut_before_publish_1_to_ID.q$", "TestNone|Child/(cut|none)_b[a-z]+_pub.*_\\d"} {
		out, passed = runChildWith(t, "named", "-test.run="+pattern)
		assert.False(t, passed)
		assert.Contains(t, out, "1 of 1 runs with faults failed")
	}
}

func TestTheFaultIsNamedWhenTheProgramDies(t *testing.T) {
	out, passed := runChildWith(t, "dies", "-test.run=^TestChild$")
	assert.False(t, passed)
	assert.Contains(t, out, "panic: out of stock")
	assert.Contains(t, out, "rabbitsim was running TestChild/close-channel_before_publish_1_to_q\n")
}

func TestASocketInABubbleIsExplainedWithinSeconds(t *testing.T) {
	t.Parallel()
	out, passed := runChild(t, "socket")
	assert.False(t, passed)
	assert.Contains(t, out, "waits for a real socket")
	assert.Contains(t, out, "simtest.WithTCP()")
}

func TestOptionsThatMakeNoSenseAreRefused(t *testing.T) {
	for want, options := range map[string][]sim.Option{
		`the kind of a fault is "cutt"`:          only(simtest.Fault{Kind: "cutt"}),
		"may be negative":                        {simtest.WithoutFaults(simtest.Fault{Nth: -1})},
		`"fail" cannot strike at "ack", only at`: only(simtest.Fault{Kind: simtest.Fail, At: "ack"}),
		"at an effect can name one":              only(simtest.Fault{Kind: simtest.Cut, Effect: "charge"}),
		`the verdict is "lots"`:                  {simtest.Accept("lots", "q")},
		"needs the name of a queue or an effect": {simtest.Accept(simtest.Lost)},
		"WithParallel needs at least 1":          {simtest.WithParallel(0)},
		"cannot go with WithTCP":                 {simtest.WithTCP(), simtest.WithSchedules(1)},
		"add WithTCP":                            {simtest.WithTLS()},
	} {
		assert.ErrorContains(t, simtest.CheckOptions(options...), want)
	}
}

func TestASearchThatCannotTryAnythingSaysWhy(t *testing.T) {
	for want, options := range map[string][]sim.Option{
		`the selection {queue="qq"} matches no point`: only(simtest.Fault{}, simtest.Fault{Queue: "qq"}),
		"no fault of those kinds fits":                {simtest.WithoutFaults(simtest.Fault{At: "set-up"}, simtest.Fault{At: "work"}, simtest.Fault{At: "closing"})},
	} {
		_, err := simtest.Search(t, fireAndForget("a"), options...)
		assert.ErrorContains(t, err, want)
	}
	_, err := simtest.Search(t, func(*testing.T, *simtest.Broker) {})
	assert.ErrorContains(t, err, "no client connected")
}

func TestAFindingHasAPageInItsOwnVHost(t *testing.T) {
	report, err := simtest.Search(t, func(t *testing.T, b *simtest.Broker) { charging(acksFirst, "a")(t, b.VHost("shop")) },
		simtest.WithFaults(simtest.Fault{Kind: simtest.Crash, At: "effect"}), simtest.WithFailurePage("unwritten"))
	require.NoError(t, err)
	page := report.Findings[0].Filmed.Page("")
	assert.Regexp(t, `crashed just before effect 1.*verdict lost: effect "charge" took place 0 times, but once.*harmed message "a"`, fmt.Sprint(page.Runs[0].Remarks))
	assert.Regexp(t, `"a" published.*"a" acknowledged.*the fault strikes`, fmt.Sprint(page.Script))
}
