package message

import (
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/dlx"
)

// Died returns m with one more death in its history. It loses its expiration,
// so that it does not expire again in the next queue.
func (m *Message) Died(queue string, reason dlx.Reason, at time.Time) *Message {
	both := &struct {
		letter Message
		path   Path
	}{letter: *m}
	letter, path := &both.letter, &both.path
	if m.Path != nil {
		*path = *m.Path
	}
	if path.Claimed != nil {
		path.Deaths, path.Claimed = *path.Claimed, nil
	}
	if m.Flags&HasExpiration != 0 {
		path.expirationSize = uint8(1 + len(m.expiration()))
	}
	keys := append([]string{m.Key}, path.Extra...)
	for _, blind := range path.Blind {
		if i := slices.Index(keys, blind); i >= 0 {
			keys = slices.Delete(keys, i, i+1)
		}
	}
	path.Deaths = path.Deaths.Add(dlx.Death{
		Queue: queue, Reason: reason, Exchange: m.Exchange, RoutingKeys: keys, Time: at, OriginalExpiration: m.expiration(),
	})
	path.extendLap(queue, reason)
	letter.Path, letter.TTLMillis = path, 0
	letter.Flags &^= HasExpiration
	return letter
}

// A lap has the queues that a message has died in since it was last rejected, so that a long
// chain of them is not searched at each step. Its copies share it, so it may have too many.
type lap struct {
	// start is the history up to where queues begins.
	start  dlx.History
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

// Cycles is [dlx.History.Cycles].
func (p *Path) Cycles(queue string) bool {
	if p.lap != nil {
		if _, died := p.lap.queues[queue]; !died {
			return p.lap.start.Cycles(queue)
		}
	}
	return p.Deaths.Cycles(queue)
}
