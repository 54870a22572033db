package message

import (
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/xdeath"
)

// Letters makes one queue's dead letters. Messages mostly die as the one
// before did, and then share its history. The zero value is ready to use.
type Letters struct {
	last death
	path *Path
}

// A death is all that decides a dead letter's Path.
type death struct {
	from                      *Path
	exchange, key, expiration string
	reason                    dlx.Reason
	second                    int64
}

// Make returns m with one more death in its history. It loses its expiration,
// so that it does not expire again in the next queue.
func (l *Letters) Make(m *Message, queue string, reason dlx.Reason, at time.Time) *Message {
	d := death{m.Path, m.Exchange, m.Key, m.expiration(), reason, at.Unix()}
	if d != l.last || m.Path != nil && m.Path.Extra != nil { // routing may take those keys away
		l.last, l.path = d, d.path(queue)
	}
	letter := *m
	letter.Path, letter.TTLMillis = l.path, 0
	letter.Flags &^= HasExpiration
	return &letter
}

func (d *death) path(queue string) *Path {
	path := new(Path)
	if d.from != nil {
		*path = *d.from
	}
	if path.Claimed != nil {
		path.Deaths, path.Claimed, path.Failed = *path.Claimed, nil, true
	}
	path.Failed = path.Failed || d.reason == dlx.Rejected || d.reason == dlx.DeliveryLimit
	if d.expiration != "" {
		path.expirationSize = uint8(1 + len(d.expiration))
	}
	keys := append([]string{d.key}, path.Extra...)
	for _, blind := range path.Blind {
		if i := slices.Index(keys, blind); i >= 0 {
			keys = slices.Delete(keys, i, i+1)
		}
	}
	path.Deaths = path.Deaths.Add(dlx.Death{
		Queue: queue, Reason: d.reason, Exchange: d.exchange, RoutingKeys: keys, Time: time.Unix(d.second, 0), OriginalExpiration: d.expiration,
	})
	path.extendLap(queue, d.reason)
	return path
}

// A lap has the queues that a message has died in since it was last rejected, so that a long
// chain of them is not searched at each step. Its copies share it, so it may have too many.
type lap struct {
	// start is the history up to where queues begins.
	start  xdeath.History
	queues map[string]struct{}
}

func (p *Path) extendLap(queue string, reason dlx.Reason) {
	const short = 8 // which is as quick to search
	switch {
	case reason == dlx.Rejected:
		p.lap, p.lapLength = nil, 0
	case p.lap != nil:
		p.lap.queues[queue] = struct{}{}
	case p.lapLength == short:
		p.lap = &lap{p.Deaths, map[string]struct{}{}}
	default:
		p.lapLength++
	}
}

// Cycles is [xdeath.History.Cycles].
func (p *Path) Cycles(queue string) bool {
	if p.lap != nil {
		if _, died := p.lap.queues[queue]; !died {
			return p.lap.start.Cycles(queue)
		}
	}
	return p.Deaths.Cycles(queue)
}
