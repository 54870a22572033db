package host_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

const (
	ms       = time.Millisecond
	settle   = host.DefaultSettleTime
	longWait = 10 * settle
	// tries is how often a worker is given a message before it parks it.
	tries = 4
)

// A rig is a broker on its own clock, with the queues of a retry loop. It is in a bubble only so
// that real time costs nothing and can be measured exactly: the broker does not use the bubble.
type rig struct {
	*sim.Broker
	t       *testing.T
	host    *host.Host
	server  *server.Server
	began   time.Time
	handled atomic.Int32
	ended   atomic.Bool
}

func toWork(ttl int) sim.Table {
	return sim.Table{"x-message-ttl": ttl, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work"}
}

func withRig(t *testing.T, name string, test func(*rig), options ...server.Option) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{Broker: sim.New(), t: t}
			r.server, r.began = server.New(r.Broker, options...), r.Now()
			r.host, _ = host.Of(r.Broker)
			defer time.Sleep(time.Hour) // for handlers to end
			defer r.ended.Store(true)
			defer func() { _ = r.server.Close() }()
			r.declare("work", sim.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "delay"})
			r.declare("delay", toWork(60_000))
			r.declare("parked", nil)
			r.declare("log", nil)
			test(r)
		})
	})
}

func (r *rig) declare(queue string, args sim.Table) {
	require.NoError(r.t, r.DeclareQueue(queue, args))
}

func (r *rig) send(queue string, bodies ...string) {
	for _, body := range bodies {
		_, err := r.Publish("", queue, sim.Message{Body: []byte(body)})
		require.NoError(r.t, err)
	}
}

// distract sets deadlines that a clock which does not wait would run on to.
func (r *rig) distract() {
	r.declare("other", nil)
	for i := range 10 {
		_, err := r.Publish("", "other", sim.Message{Expiration: fmt.Sprint(30_000 + i*60_000)})
		require.NoError(r.t, err)
	}
}

func (r *rig) channel() *amqp.Channel {
	conn, err := amqp.DialConfig("amqp://guest:guest@localhost/?heartbeat=0", amqp.Config{Dial: r.server.Dial})
	require.NoError(r.t, err)
	ch, err := conn.Channel()
	require.NoError(r.t, err)
	return ch
}

func (r *rig) consume(autoAck bool) (*amqp.Channel, <-chan amqp.Delivery) {
	ch := r.channel()
	deliveries, err := ch.Consume("work", "", autoAck, false, false, false, nil)
	require.NoError(r.t, err)
	return ch, deliveries
}

func (r *rig) ready(queue string) int {
	info, _ := r.Queue(queue)
	return info.Ready
}

func (r *rig) elapsed() time.Duration { return r.Now().Sub(r.began) }

func (r *rig) advance(d time.Duration) { require.NoError(r.t, r.Advance(d)) }

func (r *rig) until(done func() bool) error {
	return r.host.AdvanceUntil(r.t.Context(), host.Goal{Done: done, Timeout: 10 * time.Second})
}

func (r *rig) codes() (codes []string) {
	for _, w := range r.Warnings() {
		if w.Code == "consumer-late" || w.Code == "advance-gave-up" {
			codes = append(codes, w.Code)
		}
	}
	return codes
}

// took returns how much real time f takes, to the nearest 100 ms.
func took(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began).Round(100 * ms)
}

func publish(ch *amqp.Channel, queue, body string) {
	_ = ch.Publish("", queue, false, false, amqp.Publishing{Body: []byte(body)})
}

// A worker handles each message of "work" by its steps.
type worker struct {
	// steps are letters: Ack, Work, Retry or park, retry For ever, reJect, Log an event, Commit.
	// Several words are the steps for one delivery after another, and the last is repeated.
	steps string
	// atOnce handles each message in a goroutine of its own, and polls fetches them with gets.
	autoAck, atOnce, polls, tx bool
	// elsewhere publishes on another connection, and rewrites changes the body at each retry.
	elsewhere, rewrites bool
}

func (w worker) start(r *rig, work time.Duration) {
	in := r.channel()
	out := in
	if w.elsewhere {
		out = r.channel()
	}
	if w.tx {
		require.NoError(r.t, in.Tx())
	}
	var mu sync.Mutex
	attempts := map[byte]int{}
	handle := func(d amqp.Delivery) {
		words := strings.Split(w.steps, " ")
		steps := words[min(int(r.handled.Add(1)), len(words))-1]
		mu.Lock()
		attempts[d.Body[0]]++
		last := attempts[d.Body[0]] == tries
		mu.Unlock()
		body := string(d.Body)
		if w.rewrites {
			body += "!"
		}
		for _, step := range steps {
			switch {
			case step == 'W':
				time.Sleep(work)
			case step == 'L':
				publish(out, "log", "event")
			case step == 'C':
				_ = in.TxCommit()
			case step == 'A':
				_ = d.Ack(false)
			case step == 'R' && last:
				publish(out, "parked", body)
			case step == 'R', step == 'F':
				publish(out, "delay", body)
			case step == 'J' && last:
				publish(out, "parked", body)
				_ = d.Ack(false)
			case step == 'J':
				_ = d.Reject(false)
			}
		}
	}
	if w.polls {
		go func() {
			for time.Sleep(50 * ms); !r.ended.Load(); time.Sleep(100 * ms) {
				if d, found, _ := in.Get("work", w.autoAck); found {
					handle(d)
				}
			}
		}()
		return
	}
	deliveries, err := in.Consume("work", "", w.autoAck, false, false, false, nil)
	require.NoError(r.t, err)
	go func() {
		for d := range deliveries {
			if w.atOnce {
				go handle(d)
			} else {
				handle(d)
			}
		}
	}()
}

// workers returns each kind of handler in each way of running it.
func workers() (all []worker) {
	for _, steps := range []string{"WRA", "RWA", "WJ", "AWR", "ALWR", "LAWR", "AWRL", "RAWL", "JWL", "WR", "LWR", "AWRC", "WRAC"} {
		w := worker{steps: steps, autoAck: steps == "WR" || steps == "LWR", tx: steps[len(steps)-1] == 'C'}
		for variant := range 16 {
			w.atOnce, w.polls, w.elsewhere, w.rewrites = variant&1 != 0, variant&2 != 0, variant&4 != 0, variant&8 != 0
			if !w.atOnce || !w.polls && !w.tx {
				all = append(all, w)
			}
		}
	}
	return all
}
