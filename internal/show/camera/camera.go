// Package camera films an engine: it turns events, and inspections of the queues,
// into the frames of a [scene.Run]. It changes nothing, and knows no queue rule.
package camera

import (
	"fmt"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// The limits of a film. Only tests change them.
var (
	MaxSteps  = 2000
	MaxEvents = 200_000
	MaxNodes  = 500      // queues, exchanges and consumers; each queue brings a few trays more
	MaxBytes  = 20 << 20 // about
	// MaxExtraBytes is for the lists of the messages that are not drawn, and as much again for their stories, and for those of copies.
	MaxExtraBytes = 8 << 20
)

// A Camera follows one virtual host of a broker until it is stopped.
type Camera struct {
	host  *host.Host
	vhost string

	// The rest is guarded by the broker's lock.
	engine  *engine.Engine
	start   engine.Time
	stopped bool
	run     scene.Run
	nodes   map[nodeKey]*node
	all     []*node // by id; the publisher is first
	queues  []*node
	counted int // towards MaxNodes
	dirty   []*node
	// messages has the index of each version in run.Messages.
	messages map[version]int
	labels   labels
	// reconfigured says that a policy has changed since the last frame.
	reconfigured bool

	line    int
	pending digest
	// spare is how many more operations of this step get a frame of their own.
	spare int
	film  *film // nil for glances
}

func attach(b host.Broker, profile string, f *film) *Camera {
	h, vhost := host.Of(b)
	e := h.LockDrained()
	defer h.Unlock()
	c := &Camera{
		host: h, vhost: vhost, engine: e, start: e.Now(), run: newRun(profile), line: -1, film: f,
		nodes: map[nodeKey]*node{}, messages: map[version]int{},
	}
	if f != nil {
		e.ReportRoutes()
	}
	c.node(nodeKey{kind: scene.Publisher, name: "publisher"})
	c.survey()
	h.Observe(c.watch)
	return c
}

func newRun(profile string) scene.Run {
	return scene.Run{Profile: profile, Messages: []scene.Message{}, Stories: map[uint64]*scene.Story{}}
}

// Glance starts a camera for the terminal. It gives one frame for each step,
// with the queues alone, and keeps nothing: a frame is valid until the next step.
func Glance(b host.Broker, profile string) *Camera { return attach(b, profile, nil) }

// Film starts a camera for a page. When it passes a limit it stops, and calls
// overrun under the broker's lock.
func Film(b host.Broker, profile string, overrun func(error)) *Camera {
	return attach(b, profile, newFilm(overrun, false))
}

// Follow starts a camera for a page that has no script: each operation becomes a
// step. When it passes a limit it stops, and says so in the run's notice.
func Follow(b host.Broker, profile string) *Camera {
	return attach(b, profile, newFilm(func(error) {}, true))
}

// survey takes the first frame, of what is there already.
func (c *Camera) survey() {
	const most = 30
	var queues []*engine.Queue
	if v := c.engine.VHost(c.vhost); v != nil {
		queues = v.Queues()
		if c.film != nil {
			c.film.notePrior(v)
		}
	}
	if c.film != nil && len(queues) > most {
		c.film.sparse = true
		c.run.Notice = fmt.Sprintf("The broker began with %s queues. Only those that something happens to are drawn.", scene.Count(len(queues)))
		queues = nil
	}
	for _, q := range queues {
		c.queue(q.Name)
	}
	c.shoot()
}

// Begin starts the step at that index of the script, and returns the time. A
// film gives each of the step's first operations, up to frames, a frame of its own.
func (c *Camera) Begin(line, frames int) int64 {
	c.host.LockDrained()
	defer c.host.Unlock()
	c.line = line
	if c.film != nil {
		c.spare = frames
	} else {
		c.run.Frames, c.run.Messages = c.run.Frames[:0], c.run.Messages[:0]
		clear(c.messages)
		c.labels.limit()
	}
	return c.since(c.engine.Now())
}

// End ends a step, and returns its last frame.
func (c *Camera) End(results []string) scene.Frame {
	c.host.LockDrained()
	defer c.host.Unlock()
	c.shoot()
	last := &c.run.Frames[len(c.run.Frames)-1]
	last.Results = results
	if c.film != nil {
		c.spend(results)
	}
	return *last
}

// Run returns what the frames refer to.
func (c *Camera) Run() *scene.Run { return &c.run }

// Stop ends the recording.
func (c *Camera) Stop() {
	c.host.LockDrained()
	defer c.host.Unlock()
	c.stop()
}

func (c *Camera) stop() {
	if c.film != nil && !c.stopped {
		c.shoot()
	}
	if c.stopped = true; c.film != nil {
		past := c.film.past
		c.tellAll()
		c.tellCopies(past)
		c.relabel()
	}
}

func (c *Camera) watch(r *engine.Report) {
	events := r.Events
	if c.stopped || c.film != nil && !c.admit(len(events)) {
		return
	}
	if c.film != nil {
		for _, route := range r.Routes {
			c.film.routes[route.Msg] = route
		}
	}
	for i := range events {
		if ev := &events[i]; !c.markFault(ev) && (ev.Place.VHost == c.vhost || ev.Kind == engine.Fault) {
			c.note(ev)
		}
	}
	switch {
	case c.pending.total == 0:
	case c.film != nil && c.film.unscripted:
		c.improvise()
	case c.spare > 0:
		c.spare--
		c.shoot()
	}
}

func (c *Camera) note(ev *engine.Event) {
	if ev.Place.Name != "" {
		c.touch(c.queue(ev.Place.Name))
	}
	if ev.Kind == engine.Postponed || ev.Kind == engine.Released {
		c.touch(c.waitingTray(ev.Detail.Via.Name))
	}
	c.reconfigured = c.reconfigured || ev.Kind == engine.PolicySet || ev.Kind == engine.PolicyDeleted
	var path []*node
	if c.film != nil {
		path = c.follow(ev)
	}
	if shown := c.pending.add(ev); shown != nil {
		*shown = scene.Event{Time: c.since(ev.At), Text: c.sentence(ev), Tone: toneOf(ev)}
		if len(path) > 0 {
			shown.Message = c.delivery(ev.Delivery())
		}
		for _, n := range path {
			shown.Path = append(shown.Path, n.id)
		}
	}
}

// shoot makes a frame of what has happened since the last one, unless that is of
// the same step and nothing has.
func (c *Camera) shoot() {
	frame := scene.Frame{Line: c.line, Time: c.since(c.engine.Now()), States: c.changes()}
	frame.Events = c.pending.take(c.since, c.labels.of)
	if n := len(c.run.Frames); n > 0 && len(frame.Events)+len(frame.States) == 0 {
		if last := c.run.Frames[n-1]; last.Line == frame.Line && last.Time == frame.Time {
			return
		}
	}
	slices.SortFunc(frame.States, func(a, b scene.State) int { return a.Node - b.Node })
	c.run.Frames = append(c.run.Frames, frame)
	if c.film != nil {
		c.spend(frame)
		for i := range frame.States {
			c.listMiddle(&frame.States[i], c.film.mostListed)
		}
	}
}

func (c *Camera) since(t engine.Time) int64 { return int64((t - c.start) / time.Millisecond) }
