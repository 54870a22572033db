package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Steps take time on a real broker and none on the simulator. So that this
// never decides a result, an act, the steps between two advances, must take
// less than shortTTL, and the other times keep more than that apart.
const (
	shortTTL = 8 * time.Second // outlasts an act, but not an advance
	longTTL  = time.Hour       // outlasts the scenario
	pause    = shortTTL + 2*time.Second

	// A queue with x-expires outlasts one longPause and the acts around it, but
	// not two, although a quorum queue looks at the time only every five seconds.
	idleTime  = longPause + 3*shortTTL
	longPause = 3*shortTTL + 8*time.Second
)

// Generate writes the scenario of that seed, without results. A higher pace
// stretches its times by that factor, and changes nothing else.
func Generate(seed uint64, pace int) string {
	g := &generator{rand: rand.New(rand.NewPCG(seed, 0)), pace: time.Duration(pace)}
	g.line("# Generated from seed %d.", seed)
	g.timed = g.chance(50)
	g.expiring = g.timed && g.chance(30)
	g.topology()
	if g.timed {
		for range either(g.expiring, 3, 2+g.rand.IntN(2)) {
			g.act(either(g.expiring, 2, 6) + g.rand.IntN(either(g.expiring, 4, 7))) // a busy queue would never expire
			g.line("advance %v", g.pace*either(g.expiring, longPause, pause))
			if g.expiring {
				g.line("queues")
			}
		}
		g.act(4)
	} else {
		g.act(20 + g.rand.IntN(25))
	}
	g.finish()
	return g.text.String()
}

type generator struct {
	rand            *rand.Rand
	pace            time.Duration
	timed, expiring bool
	cyclic          bool // dead letters may come back to a queue that is published to
	text            strings.Builder
	queues          []*queue // those that are published to come first
	sources         int
	workers         []*worker
	policies        []string // as delete steps name them
	serial          int      // numbers bodies and consumers
}

type queue struct {
	name, target string // where its dead letters go, if anywhere
	quorum       bool
	single       bool // has x-single-active-consumer
	rejects      bool // if quorum: whether its overflow mode is reject-publish
	expiresSoon  bool // may hold messages with shortTTL
	acceptsZero  bool // may hold messages with a TTL of 0
}

// A worker is a client that takes messages. It keeps to one queue, since the
// order in which a closing channel reaches several queues is open.
type worker struct {
	name      string
	queue     *queue
	consumers []string
	inTx      bool
	// shares says that it has set a global prefetch. It then requeues nothing,
	// since the requeue would race with the credit that it frees.
	shares bool
}

func (g *generator) line(format string, args ...any) {
	g.text.WriteString(strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ") + "\n")
}

func (g *generator) chance(percent int) bool { return g.rand.IntN(100) < percent }

// maybe returns the formatted text that often, and otherwise nothing.
func (g *generator) maybe(percent int, format string, args ...any) string {
	return either(g.chance(percent), " "+fmt.Sprintf(format, args...), "")
}

func (g *generator) millis(d time.Duration) int64 { return (g.pace * d).Milliseconds() }

func pick[T any](g *generator, choices ...T) T { return choices[g.rand.IntN(len(choices))] }

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// topology declares one or two queues to publish to, each at the start of its
// own chain of dead-letter targets: dead letters from two sources would race.
func (g *generator) topology() {
	g.sources = pick(g, 1, 1, 1, 2)
	for i := range g.sources {
		g.queues = append(g.queues, &queue{name: fmt.Sprint("q", i+1), quorum: g.chance(50), expiresSoon: g.timed})
	}
	for _, source := range slices.Clone(g.queues) {
		source.acceptsZero = !source.quorum // a quorum queue takes 0 for 1 ms, which is a race
		last := source
		for depth := 1; depth <= 2 && g.chance(110-35*depth); depth++ {
			next := &queue{name: fmt.Sprint(source.name, "-dead", depth), quorum: g.chance(35)}
			g.queues, last.target, last = append(g.queues, next), next.name, next
		}
		if !g.timed && g.chance(25) {
			last.target, g.cyclic = source.name, true
		}
	}
	for _, q := range slices.Backward(g.queues) {
		g.declare(q)
	}
	if g.sources > 1 {
		g.line("exchange all fanout")
		for _, q := range g.queues[:g.sources] {
			g.line(`bind %s all ""`, q.name)
		}
	}
	for i := range 1 + g.rand.IntN(3) {
		g.workers = append(g.workers, &worker{name: fmt.Sprint("w", i+1), queue: g.someQueue()})
	}
}

func (g *generator) declare(q *queue) {
	q.rejects, q.single = g.chance(35) && g.mayReject(q), g.chance(12)
	args := g.settings(q, "x-", false)
	if q.quorum {
		args = " x-queue-type=quorum" + args
	} else {
		args += g.maybe(30, "x-max-priority=%d", pick(g, 1, 3, 9))
	}
	if q.target != "" && g.chance(85) {
		args += ` x-dead-letter-exchange="" x-dead-letter-routing-key=` + q.target
	}
	g.line("queue %s %s %s", q.name, args, either(q.single, "x-single-active-consumer=true", ""))
}

// mayReject keeps reject-publish off a quorum queue that another may forward to at
// least once: whether the next dead letter gets in before the refusal is a race.
func (g *generator) mayReject(q *queue) bool {
	return !slices.ContainsFunc(g.queues, func(source *queue) bool { return source.quorum && source.target == q.name })
}

// settings draws what arguments and policies have in common.
func (g *generator) settings(q *queue, prefix string, operator bool) string {
	var out string
	set := func(percent int, key string, value any) { out += g.maybe(percent, "%s%s=%v", prefix, key, value) }
	set(50, "max-length", pick(g, 0, 1, 2, 2, 3, 3, 4, 5, 6))
	set(20, "max-length-bytes", pick(g, 0, 10, 20, 30, 50))
	// RabbitMQ keeps nacking after a policy takes reject-publish from a quorum
	// queue. The simulator does not, on purpose, so no scenario does that.
	switch {
	case !q.quorum:
		set(55, "overflow", pick(g, "drop-head", "reject-publish", "reject-publish-dlx"))
	case q.rejects:
		set(either(prefix == "", 30, 100), "overflow", "reject-publish")
	default:
		set(30, "overflow", pick(g, "drop-head", "reject-publish-dlx"))
	}
	if ttl, ok := g.ttl(q); ok {
		set(45, "message-ttl", ttl)
	}
	if g.expiring && q.expiresSoon {
		set(70, "expires", g.millis(idleTime))
	}
	if q.quorum {
		set(55, "delivery-limit", pick(g, -1, 0, 1, 1, 2, 3))
		if !operator {
			set(either(q.rejects, 45, 10), "dead-letter-strategy", pick(g, "at-least-once", "at-least-once", "at-most-once"))
		}
	}
	return out
}

func (g *generator) ttl(q *queue) (millis int64, ok bool) {
	switch {
	case q.expiresSoon && g.chance(70):
		return g.millis(shortTTL), true
	case q.acceptsZero && g.chance(20):
		return 0, true
	}
	return g.millis(longTTL), g.chance(40)
}

// someQueue prefers the queues that are published to.
func (g *generator) someQueue() *queue {
	return pick(g, either(g.chance(65), g.queues[:g.sources], g.queues)...)
}

// finish brings to light every message that is left.
func (g *generator) finish() {
	for _, w := range g.workers {
		g.line("%s: close-channel", w.name)
	}
	for _, q := range g.queues {
		g.line("drain %s %s", q.name, g.maybe(15, "full=true"))
	}
}
