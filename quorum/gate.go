package quorum

import "github.com/rabbitsim/rabbitsim/internal/core/queue"

// A gate is reject-publish. It blocks channels rather than messages: going over
// a limit blocks every channel that has published, and the queue lets them all
// go at once when it drains to 80%. Under drop-head it never does, so a channel
// that was blocked before a policy changed the overflow stays so.
type gate struct {
	publishers map[*queue.Channel]publisher
	registered uint64 // how many publishers there have been
	blocked    uint64 // publishers up to this number are blocked
	cause      *queue.Setting
	// low says that the queue was down to 80% after its last operation.
	low bool
	// slack is how many more publishes pass, as on a cluster that is slow to tell them.
	slack int
}

type publisher struct {
	number uint64
	burst  uint64 // the burst that was last let in
}

// admit returns the limit that keeps the publisher out, or nil. over is the
// limit that the queue exceeds now, if any.
func (g *gate) admit(from queue.Publisher, over *queue.Setting) *queue.Setting {
	if from.Channel == nil { // an ordinary dead letter cannot be refused
		return nil
	}
	p, known := g.publishers[from.Channel]
	if !known {
		if g.publishers == nil {
			g.publishers = map[*queue.Channel]publisher{}
		}
		g.registered++
		p.number = g.registered
		g.publishers[from.Channel] = p
		if over != nil {
			g.blocked = g.registered
		}
	}
	// The messages of a burst are all on their way before the first arrives.
	if from.Burst != 0 && from.Burst == p.burst {
		return nil
	}
	if p.number <= g.blocked {
		if g.slack == 0 {
			return g.cause
		}
		g.slack--
	}
	if from.Burst != 0 {
		g.publishers[from.Channel] = publisher{p.number, from.Burst}
	}
	return nil
}

func (g *gate) block(cause *queue.Setting, slack int) {
	if g.cause == nil {
		g.slack = slack
	}
	g.blocked, g.cause = g.registered, cause
}

func (g *gate) open() { g.blocked, g.cause = 0, nil }

// drained reports whether n is at most 80% of the limit, rounded down.
func drained(n int64, limit *queue.Setting) bool {
	return limit == nil || float64(n) <= float64(limit.Int(0))*0.8
}
