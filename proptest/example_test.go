package proptest_test

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/proptest"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A producer sends one order, and calls pause when it backs off.
type producer func(b *sim.Broker, order string, pause func()) error

func ignoresNacks(b *sim.Broker, order string, _ func()) error {
	_, err := b.Publish("", "orders", sim.Message{Body: []byte(order), DeliveryMode: 2})
	return err
}

func retries(b *sim.Broker, order string, pause func()) error {
	for {
		outcome, err := b.Publish("", "orders", sim.Message{Body: []byte(order), DeliveryMode: 2})
		if err != nil || !outcome.Nacked {
			return err
		}
		pause()
	}
}

// losesNothing is the property: whatever the limits and faults, a consumer that
// works only while the producer pauses gets every order.
func losesNothing(send producer) func(*rapid.T) {
	return func(t *rapid.T) {
		b := proptest.New(t)
		require.NoError(t, b.DeclareQueue("orders", proptest.OverflowArgs("reject-publish").Draw(t, "arguments")))
		var sent, received []string
		consume := func() {
			for d, ok, _ := b.Get("orders"); ok; d, ok, _ = b.Get("orders") {
				received = append(received, string(d.Body))
			}
		}
		for i, faults := range rapid.SliceOf(proptest.Faults()).Draw(t, "faults before each order") {
			b.Do(faults...)
			sent = append(sent, "order-"+strconv.Itoa(i))
			require.NoError(t, send(b.Broker, sent[i], consume))
		}
		consume()
		require.Equal(t, sent, received)
	}
}

// In a test of your own, the property is run by rapid.Check(t, losesNothing(send)).
func Example() {
	_, failed := check(losesNothing(ignoresNacks))
	fmt.Println("a producer that ignores nacks loses an order:", failed)
	_, failed = check(losesNothing(retries))
	fmt.Println("a producer that retries loses an order:", failed)
	// Output:
	// a producer that ignores nacks loses an order: true
	// a producer that retries loses an order: false
}

// check runs a property outside a test, and returns what rapid logged.
func check(property func(*rapid.T)) (log string, failed bool) {
	r := &recorder{}
	rapid.Check(r, property)
	return r.log.String(), r.failed
}

// A recorder has the methods that rapid.Check calls on a *testing.T.
type recorder struct {
	rapid.TB
	log    strings.Builder
	failed bool
}

func (r *recorder) Helper()                         {}
func (r *recorder) FailNow()                        {}
func (r *recorder) Name() string                    { return "example" }
func (r *recorder) Failed() bool                    { return r.failed }
func (r *recorder) Logf(format string, args ...any) { fmt.Fprintf(&r.log, format+"\n", args...) }
func (r *recorder) Errorf(format string, args ...any) {
	r.Logf(format, args...)
	r.failed = true
}
