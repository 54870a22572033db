package sim_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

// A meter times one piece of work.
type meter struct {
	start        time.Time
	before, held float64
}

// ready leaves out the time so far.
func (m *meter) ready() {
	runtime.GC()
	m.start = time.Now()
}

// peak is for when the work holds the most, and is not timed.
func (m *meter) peak() {
	paused := time.Now()
	m.held = liveBytes() - m.before
	m.start = m.start.Add(time.Since(paused))
}

// growth reports time and live memory at size n against a tenth of it.
func growth(b *testing.B, n int, work func(r rig, n int, m *meter)) {
	var spent [2]time.Duration
	var held [2]float64
	for b.Loop() {
		// The small size runs ten times, so that both allocate, and collect, as much.
		for i, size := range []int{n, n / 10} {
			for range n / size {
				m := meter{before: liveBytes(), start: time.Now()}
				work(rig{sim.New(), b}, size, &m)
				spent[i], held[i] = spent[i]+time.Since(m.start), m.held
			}
		}
	}
	b.ReportMetric(float64(spent[0].Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(10*float64(spent[0])/float64(spent[1]), "x-time")
	b.ReportMetric(held[0]/held[1], "x-memory")
}

func fill(r rig, queue string, n int, vary func(m *sim.Message, i int)) {
	m := sim.Message{Body: make([]byte, 16)}
	for i := range n {
		if vary != nil {
			vary(&m, i)
		}
		_, err := r.Publish("", queue, m)
		check(err)
	}
}

func BenchmarkGrowth(b *testing.B) {
	b.Run("expire-into-a-second-queue", func(b *testing.B) {
		growth(b, 1_000_000, func(r rig, n int, m *meter) {
			r.declare("dead", nil)
			r.declare("q", to("dead", sim.Table{"x-message-ttl": 1000}))
			fill(r, "q", n, nil)
			r.advance(time.Second)
			m.peak()
			require.Equal(b, n, r.info("dead").Ready)
		})
	})
	for _, args := range []sim.Table{{"x-queue-type": "classic", "x-max-priority": 9}, {"x-queue-type": "quorum"}} {
		kind := args["x-queue-type"].(string)
		b.Run("mixed-ttls-and-priorities/"+kind, func(b *testing.B) {
			growth(b, 1_000_000, func(r rig, n int, m *meter) {
				r.declare("q", args)
				fill(r, "q", n, func(m *sim.Message, i int) { m.Expiration, m.Priority = strconv.Itoa(1+i%997), uint8(i%10) })
				m.peak()
				r.advance(time.Second)
				require.Zero(b, r.info("q").Ready)
			})
		})
		b.Run("settle-in-any-order/"+kind, func(b *testing.B) {
			growth(b, 1_000_000, func(r rig, n int, m *meter) {
				r.declare("q", args)
				fill(r, "q", n, nil)
				ch := r.channel()
				for range n {
					_, _, err := ch.Get("q")
					check(err)
				}
				m.peak()
				for i := range n {
					if tag := uint64(i*7919%n + 1); i%2 == 0 {
						check(ch.Ack(tag))
					} else {
						check(ch.Nack(tag, sim.Requeue))
					}
				}
				require.Equal(b, n/2, r.info("q").Ready)
			})
		})
		b.Run("consumers/"+kind, func(b *testing.B) {
			growth(b, 100_000, func(r rig, n int, m *meter) {
				r.declare("q", args)
				ch, consumers := r.channel(), make([]*sim.Consumer, n)
				for i := range consumers {
					var err error
					consumers[i], err = ch.Consume("q", "", nil)
					check(err)
				}
				fill(r, "q", n, nil)
				m.peak()
				for _, c := range consumers {
					d, _ := c.Next()
					check(ch.Ack(d.Tag))
					check(c.Cancel())
				}
			})
		})
	}
	b.Run("queues-with-deadlines", func(b *testing.B) {
		growth(b, 100_000, func(r rig, n int, m *meter) {
			for i := range n {
				name := strconv.Itoa(i)
				check(r.DeclareQueue(name, sim.Table{"x-message-ttl": 1 + i*7919%n, "x-expires": n + 1 + i}))
				fill(r, name, 1, nil)
			}
			m.peak()
			r.advance(time.Hour)
			require.Empty(b, r.Queues())
		})
	})
}

func BenchmarkGrowthOfPolicies(b *testing.B) {
	for name, policy := range map[string]func(i int) sim.Policy{
		"one-queue-each": func(i int) sim.Policy { return sim.Policy{Pattern: fmt.Sprintf("^q%d$", i)} },
		"unanchored":     func(i int) sim.Policy { return sim.Policy{Pattern: fmt.Sprintf("(?i)q%04d", i)} },
		"all-hidden":     func(i int) sim.Policy { return sim.Policy{Pattern: "q", Priority: -i} },
		"all-winning":    func(i int) sim.Policy { return sim.Policy{Pattern: "q", Priority: i} },
	} {
		b.Run(name, func(b *testing.B) {
			growth(b, 1000, func(r rig, n int, m *meter) {
				for i := range 1000 {
					check(r.DeclareQueue(fmt.Sprint("q", i), nil))
					check(r.DeclareExchange(fmt.Sprint("x", i), "direct", nil))
				}
				m.ready()
				for i := range n {
					p := policy(i)
					p.Name, p.Definition = strconv.Itoa(i), sim.Table{"max-length": i}
					check(r.SetPolicy(p))
				}
				m.peak()
			})
		})
	}
}

func BenchmarkGrowthOfRollbacks(b *testing.B) {
	holding := func(r rig, n int) *sim.Channel {
		r.declare("q", nil)
		fill(r, "q", n, nil)
		ch, _ := r.consume("q", 0, nil)
		check(ch.TxSelect())
		return ch
	}
	b.Run("one-large", func(b *testing.B) {
		growth(b, 500_000, func(r rig, n int, m *meter) {
			ch := holding(r, n)
			for i := range n {
				_, err := ch.Publish("", "q", sim.Message{})
				check(err)
				check(ch.Ack(uint64(n - i)))
			}
			m.peak()
			check(ch.TxRollback())
		})
	})
	b.Run("many-small", func(b *testing.B) {
		growth(b, 500_000, func(r rig, n int, m *meter) {
			ch := holding(r, n)
			m.peak()
			m.ready()
			for i := range n {
				check(ch.Ack(uint64(i + 1)))
				check(ch.TxRollback())
			}
		})
	})
}

func BenchmarkGrowthOfDefinitionsInPieces(b *testing.B) {
	growth(b, 10_000, func(r rig, n int, m *meter) {
		for i := range n {
			check(r.LoadDefinitions(fmt.Appendf(nil, `{"queues": [{"name": "q%d"}], "exchanges": [{"name": "x%[1]d", "type": "topic"}],
				"bindings": [{"source": "x%[1]d", "destination": "q%[1]d", "destination_type": "queue", "routing_key": "#"}]}`, i)))
		}
		m.peak()
	})
}

func BenchmarkGrowthOfASharedPrefetch(b *testing.B) {
	for name, queueOf := range map[string]func(int) string{"one-queue": func(int) string { return "q" }, "a-queue-each": strconv.Itoa} {
		b.Run(name, func(b *testing.B) {
			growth(b, 20_000, func(r rig, n int, m *meter) {
				ch := r.channel()
				check(ch.Prefetch(10, sim.Global))
				for i := range n {
					check(r.DeclareQueue(queueOf(i), nil))
					_, err := ch.Consume(queueOf(i), "", nil)
					check(err)
					fill(r, queueOf(i), 5, nil)
				}
				m.peak()
				m.ready()
				for i := range 5 * n {
					check(ch.Ack(uint64(i + 1)))
				}
			})
		})
	}
}

func BenchmarkGrowthOfADeadLetterChain(b *testing.B) {
	b.Run("alike", func(b *testing.B) { chain(b, nil) })
	b.Run("each-its-own-history", func(b *testing.B) {
		chain(b, func(m *sim.Message, i int) { m.Expiration = strconv.Itoa(1 + i) })
	})
}

func chain(b *testing.B, vary func(*sim.Message, int)) {
	growth(b, 400, func(r rig, n int, m *meter) {
		for i := range n {
			r.declare(strconv.Itoa(i), to(strconv.Itoa(i+1), sim.Table{"x-message-ttl": 1}))
		}
		r.declare(strconv.Itoa(n), nil)
		fill(r, "0", 10_000, vary)
		r.advance(time.Second)
		m.peak()
		require.Equal(b, 10_000, r.info(strconv.Itoa(n)).Ready)
	})
}
