package app

import (
	"maps"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// activity is what the clients have been seen to do. It is guarded by the host's lock.
type activity struct {
	watching bool
	// signs counts what shows that the applications are not idle, and last is when the latest came.
	signs uint64
	last  time.Time
	// ready is the count of signs at the last subscription before any work, and worked says that there has been some.
	ready  uint64
	worked bool
	// seen has the latest point of each place, and is nil until the first wait.
	seen map[point.Place]sighting
	// chatter has the places at which points never stop, so that they are no sign.
	chatter Chatter
	// read has the queues that a client has consumed from or polled, which are therefore no delay queues.
	read map[engine.Place]bool
}

type sighting struct {
	point *point.Point
	at    time.Time
}

// Chatter has a point of each place where they never stop coming.
type Chatter map[point.Place]*point.Point

// Watch begins to follow the clients, which do not count as busy for the chatter. Otherwise that begins when it is first needed.
func (g *Group) Watch(known Chatter) {
	g.host.Lock()
	defer g.host.Unlock()
	g.watch()
	maps.Copy(g.chatter, known)
}

func (g *Group) watch() {
	if g.watching {
		return
	}
	g.activity = activity{watching: true, last: time.Now(), chatter: Chatter{}, read: map[engine.Place]bool{}}
	g.faults.Watch(g.see)
}

// Chatter returns what is known of it. It needs the lock.
func (g *Group) Chatter() Chatter { return maps.Clone(g.chatter) }

func (a *activity) stir() {
	a.signs++
	a.last = time.Now()
}

// mostPlaces bounds what a long-lived server remembers.
const mostPlaces = 100_000

func (a *activity) see(p *point.Point) {
	if len(a.seen)+len(a.read) > mostPlaces {
		clear(a.seen)
		clear(a.read)
	}
	if p.Name == point.Subscribe || p.Name == point.Get {
		a.read[engine.Place{VHost: p.VHost, Name: p.Subject}] = true
	}
	if IsBackground(p) || len(a.chatter) > 0 && a.chatter[p.Place()] != nil {
		return
	}
	a.stir()
	a.worked = a.worked || point.PhaseOf(p.Name) == point.Work
	if p.Name == point.Subscribed && !a.worked {
		a.ready = a.signs
	}
	if a.seen != nil {
		a.seen[p.Place()] = sighting{p, a.last}
	}
}

// IsBackground reports whether a point is of the kind that an idle application goes on
// making: a poll, or a message that only listeners with made-up, temporary queues get.
func IsBackground(p *point.Point) bool {
	if p.Name == point.Get || p.Name == point.GetEmpty {
		return true
	}
	isNamed := func(queue string) bool { return !point.LooksRandom(queue) }
	return p.Temporary && point.PhaseOf(p.Name) == point.Work && !slices.ContainsFunc(p.Queues, isNamed)
}

// takeAsChatter takes all that has happened since a time to go on for ever.
func (a *activity) takeAsChatter(since time.Time) {
	for place, s := range a.seen {
		if !s.at.Before(since) {
			a.chatter[place] = s.point
		}
	}
}
