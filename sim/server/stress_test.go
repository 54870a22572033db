package server_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

var stressFor = flag.Duration("stress", 0, "how long TestStress runs at least; also makes the test of memory use 10,000 sockets")

// ledger is what the clients of TestStress have seen.
type ledger struct {
	mu        sync.Mutex
	confirms  map[string]bool // acked or nacked; absent if the connection went first
	acked     map[string]bool // a consumer has sent an ack, which may not have arrived
	published int
}

func (l *ledger) note(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

var stressQueues = []string{"classic", "quorum", "delay", "dead"}

// TestStress runs 50 clients, half of them over TCP, through every fault, of the broker
// or in flight, and Advance. The topology loses nothing, so each confirmed message must have been
// acknowledged by a consumer or still be in a queue, once.
func TestStress(t *testing.T) {
	r := overTCP(t, server.WithSettleTime(0))
	for name, args := range map[string]sim.Table{
		"classic": {"x-max-length": 20, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"},
		"quorum":  {"x-queue-type": "quorum", "x-max-length": 20, "x-overflow": "reject-publish", "x-delivery-limit": 2, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"},
		"delay":   {"x-message-ttl": 5000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "classic"},
		"dead":    {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "delay"},
	} {
		require.NoError(t, r.DeclareQueue(name, args))
	}

	l := &ledger{confirms: map[string]bool{}, acked: map[string]bool{}}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var clients sync.WaitGroup
	for i := range 50 {
		transport, work := *r, l.publish
		if i%2 == 0 {
			transport.dial = r.server.Dial
		}
		if i >= 26 {
			work = l.consume
		}
		clients.Go(func() {
			for random := rand.New(rand.NewPCG(1, uint64(i))); ctx.Err() == nil; time.Sleep(time.Millisecond) {
				if conn, err := transport.connect(); err == nil {
					if ch, err := conn.Channel(); err == nil {
						work(ch, random)
					}
					_ = conn.Close()
				}
			}
		})
	}

	rounds := 0
	for start := time.Now(); rounds < 10 || time.Since(start) < *stressFor; rounds++ {
		armFaultsInFlight(r, rounds)
		l.awaitConfirms(t, 100)
		require.NoError(t, r.Advance(2*time.Second))
		injectFault(r, rounds)
	}
	var faults []struct {
		Kind   string
		Struck bool
	}
	require.NoError(t, json.Unmarshal(r.request("GET", "/sim/faults", "").Body.Bytes(), &faults))
	struck := map[string]int{}
	for _, f := range faults {
		if f.Struck {
			struck[f.Kind]++
		}
	}
	assert.Len(t, struck, len(faultsInFlight))
	stop()
	require.NoError(t, r.server.Close())
	clients.Wait()

	queued := map[string]int{}
	for _, q := range stressQueues {
		for _, body := range r.bodies(q) {
			queued[body]++
			require.Equal(t, 1, queued[body], "%s is queued twice", body)
		}
	}
	for body, confirmed := range l.confirms {
		require.Equal(t, confirmed, l.acked[body] || queued[body] > 0, "message %s", body)
	}
	assert.NotEmpty(t, l.acked)
	t.Logf("%d faults and in flight %v; %d published, %d answered, %d consumed, %d queued", rounds, struck, l.published, len(l.confirms), len(l.acked), len(queued))
}

var faultsInFlight = map[string][]string{
	"cut": {"publish", "confirm", "delivery", "ack", "reject"}, "half-open": {"publish", "confirm", "delivery", "ack"},
	"close-channel": {"publish", "confirm", "delivery", "ack"}, "delay": {"publish", "confirm", "delivery", "ack"},
	"restart": {"publish", "confirm", "delivery", "ack"}, "alarm": {"publish", "ack"}, "nack": {"publish"}, "cancel": {"delivery"},
}

// armFaultsInFlight arms one of each kind, at other frames in each round.
func armFaultsInFlight(r *rig, round int) {
	for kind, frames := range faultsInFlight {
		r.exchanges(fmt.Sprintf(`POST /sim/faults {"kind": %q, "at": %q, "after": %t, "nth": %d, "for": "5ms"} => 200`,
			kind, frames[round%len(frames)], round%3 == 0, 1+(round*7+len(kind)*5)%40))
	}
}

func injectFault(r *rig, round int) {
	switch round % 5 {
	case 0:
		r.NackNext(10)
	case 1:
		require.NoError(r.t, r.DropConnections())
	case 2:
		r.BlockPublishers()
		time.Sleep(5 * time.Millisecond)
		if round%2 == 0 {
			require.NoError(r.t, r.Restart())
		}
		r.UnblockPublishers()
	case 3:
		require.NoError(r.t, r.Restart())
	case 4:
		r.RefuseConnections()
		require.NoError(r.t, r.DropConnections())
		time.Sleep(5 * time.Millisecond)
		r.AcceptConnections()
	}
}

func (l *ledger) awaitConfirms(t *testing.T, more int) {
	count := func() (n int) {
		l.note(func() { n = len(l.confirms) })
		return n
	}
	goal := count() + more
	require.Eventually(t, func() bool { return count() >= goal }, hang, time.Millisecond, "the publishers are stuck")
}

func (l *ledger) publish(ch *amqp.Channel, random *rand.Rand) {
	confirms := ch.NotifyPublish(make(chan amqp.Confirmation, 1))
	for err := ch.Confirm(false); err == nil; {
		var body string
		l.note(func() { l.published++; body = fmt.Sprint(l.published) })
		queue := stressQueues[random.IntN(3)]
		if ch.Publish("", queue, false, false, amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent}) != nil {
			return
		}
		confirm, open := <-confirms
		if !open {
			return
		}
		l.note(func() { l.confirms[body] = confirm.Ack })
	}
}

func (l *ledger) consume(ch *amqp.Channel, random *rand.Rand) {
	_ = ch.Qos(5, 0, false)
	deliveries, err := ch.Consume([]string{"classic", "quorum", "dead"}[random.IntN(3)], "", false, false, false, false, nil)
	if err != nil {
		return
	}
	for d := range deliveries {
		if n := random.IntN(10); n < 2 {
			_ = d.Reject(n == 0)
		} else if d.Ack(false) == nil {
			l.note(func() { l.acked[string(d.Body)] = true })
		}
	}
}
