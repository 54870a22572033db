package fault

import (
	"cmp"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/internal/serve/transport"
)

// An Injector has the faults of one server. It is safe for concurrent use.
type Injector struct {
	host *host.Host
	// Transport is the server's, which the injector stands in front of.
	Transport *transport.Server

	// The rest is guarded by the host's lock.
	decoder  wire.Decoder
	armed    []*Armed
	refusals int
	timers   []*timer
	hurried  bool
	refused  struct {
		at    time.Time
		dials int
	}

	recording bool
	reporting bool // it is to record for a while once a fault strikes
	points    []*Point
	counts    map[[2]string]int
	names     map[string]string

	lockStep
}

// New returns an injector, and its transport, whose connections get their sessions from begin.
func New(h *host.Host, begin func(*transport.Conn, *engine.Engine) transport.Session) *Injector {
	in := &Injector{host: h}
	in.Transport = transport.New(h, func(link *transport.Conn, e *engine.Engine) transport.Session {
		t := &tap{Session: begin(link, e), in: in, link: link, engine: e, origin: in.dialling}
		link.Filter = t.filter
		return t
	})
	in.Transport.Refuses = func() bool {
		if in.refusals == 0 {
			return false
		}
		in.refusals--
		in.note(&Point{Frame: refusedDial, At: h.Now(), FromClient: true})
		return true
	}
	return in
}

const refusedDial = "refused dial"

// An Armed is a fault that waits for its frame.
type Armed struct {
	Fault
	// What says in plain words what struck, or is "". Index is then the number of
	// points up to Point. Read them through Injector.Struck.
	What  string
	Point *Point
	Index int

	matched int
}

// How long a fault lasts unless it says: longer than the time-outs that
// applications usually have, or where time is real, as long as a test can bear.
const (
	simulatedFor = 35 * time.Second
	realFor      = time.Second
)

// Arm adds a fault that has been checked. It strikes at no frame that a client has already written.
func (in *Injector) Arm(f Fault) *Armed {
	if f.Times == 0 && f.Kind == Restart {
		f.Times = Several
	}
	if f.For == 0 && host.InBubble() {
		f.For = simulatedFor
	}
	f.Nth, f.Times, f.For = max(f.Nth, 1), max(f.Times, 1), cmp.Or(f.For, realFor)
	f.After = f.side() == "after" && f.Kind != Delay
	a := &Armed{Fault: f}
	in.host.LockDrained()
	defer in.host.Unlock()
	in.armed = append(in.armed, a)
	return a
}

// Struck returns the fault as it is once all that clients have written is taken in.
func (in *Injector) Struck(a *Armed) Armed {
	in.host.LockDrained()
	defer in.host.Unlock()
	return *a
}

// Disarm ends the recording, and takes away the faults that have not struck, or those of them that are listed.
func (in *Injector) Disarm(only ...*Armed) {
	in.host.Lock()
	defer in.host.Unlock()
	in.armed = slices.DeleteFunc(in.armed, func(a *Armed) bool { return only == nil || slices.Contains(only, a) })
	in.recording = in.recording && only != nil
}

// Clear takes away every fault, and ends those that have struck.
func (in *Injector) Clear() {
	in.Disarm()
	in.Hurry()
	in.host.Lock()
	defer in.host.Unlock()
	in.refusals = 0
}

// Record starts to keep points: all of them, or only enough for a report.
func (in *Injector) Record(all bool) {
	in.host.Lock()
	defer in.host.Unlock()
	in.recording, in.reporting = all, !all
}

// MaxPoints is how many a recording keeps.
const MaxPoints = 100_000

// Points returns those recorded so far.
func (in *Injector) Points() []*Point {
	in.host.Lock()
	defer in.host.Unlock()
	return in.points
}

func (in *Injector) active() bool { return in.recording || len(in.armed) > 0 }

// wants reports whether to make a point of a method, which is negative if the broker sends it.
func (in *Injector) wants(method int64) bool {
	if method == 0 || !in.active() {
		return false
	}
	frame := frameNames[method]
	if frame == "" || frame == "queue.declare" || in.recording && (!in.reporting || reported(frame)) {
		return frame != ""
	}
	return slices.ContainsFunc(in.armed, func(a *Armed) bool {
		switch a.At { // these take their names or messages from an earlier frame
		case confirm, "return", commit, commitOK:
			return frame == a.At || frame == publish || frame == commit
		case delivery, "basic.get-empty":
			return frame == a.At || frame == "basic.get"
		}
		return a.At == "" || strings.HasPrefix(a.At, frame)
	})
}

func (in *Injector) steady(name string) string {
	if _, known := in.names[name]; !known {
		if len(in.names) == 0 || len(in.names) > MaxPoints {
			in.names = map[string]string{}
		}
		in.names[name] = steady(name)
	}
	return in.names[name]
}

func (in *Injector) note(p *Point) {
	if len(in.counts) == 0 || len(in.counts) > MaxPoints {
		in.counts = make(map[[2]string]int, 32)
	}
	key := [2]string{p.Frame, p.Target}
	in.counts[key]++
	if p.Nth = in.counts[key]; in.recording && len(in.points) < MaxPoints {
		in.points = append(in.points, p)
		in.recording = !in.reporting || len(in.points) <= shownPoints
	}
}

// pass shows the faults a point, which may be nil, and returns those that strike there.
func (in *Injector) pass(p *Point) (struck []*Armed) {
	if p == nil || !in.active() {
		return nil
	}
	in.note(p)
	in.armed = slices.DeleteFunc(in.armed, func(a *Armed) (spent bool) {
		if !a.matches(p) || a.point != nil && a.What == "" && p.Nth != a.point.Nth {
			return false
		}
		if a.matched++; a.matched < a.Nth {
			return false
		}
		if a.What == "" {
			a.What, a.Point, a.Index = a.describe(p), p, len(in.points)
			in.recording = in.recording || in.reporting
		}
		struck = append(struck, a)
		return a.Kind != Nack || a.matched == a.Nth+a.Times-1
	})
	return struck
}

func (in *Injector) admin(only *engine.VHost, o op.Op) {
	_, _ = in.host.Admin(only, o) // a runaway has no one to be reported to, and shows as a warning
}

// A timer ends a fault. Like heartbeats it runs on real time or a bubble's, and never on the broker's own clock.
type timer struct {
	*time.Timer
	end func()
}

func (in *Injector) after(d time.Duration, end func()) {
	t := &timer{end: end}
	t.Timer = time.AfterFunc(d, func() {
		in.host.Lock()
		defer in.host.Unlock()
		if i := slices.Index(in.timers, t); i >= 0 {
			in.timers = slices.Delete(in.timers, i, i+1)
			end()
		}
	})
	in.timers = append(in.timers, t)
}

// Hurry ends the faults that last for a time, and reports whether there were any.
func (in *Injector) Hurry() bool {
	in.host.Lock()
	defer in.host.Unlock()
	timers := in.timers
	in.timers, in.hurried = nil, in.hurried || len(timers) > 0
	for _, t := range timers {
		t.Stop()
		t.end()
	}
	return len(timers) > 0
}

// Hurried reports whether Hurry has cut a fault short.
func (in *Injector) Hurried() bool {
	in.host.Lock()
	defer in.host.Unlock()
	return in.hurried
}

// busyDials is how many dials may be refused at one instant of a bubble.
const busyDials = 1000

// Dial connects in memory. A client that dials again and again with no pause
// would stop a bubble's clock, so in the end each refusal takes a second.
func (in *Injector) Dial() (net.Conn, error) {
	in.awaitTurn()
	c, err := in.Transport.Dial()
	if err != nil && host.InBubble() {
		in.host.Lock()
		r := &in.refused
		if time.Now().After(r.at) {
			r.at, r.dials = time.Now(), 0
		}
		r.dials++
		busy := r.dials > busyDials
		if busy {
			r.at = time.Now().Add(time.Second)
		}
		if in.host.Unlock(); busy {
			time.Sleep(time.Second)
		}
	}
	return c, err
}
