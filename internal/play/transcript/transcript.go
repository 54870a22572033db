// Package transcript writes down, as scenario steps, what is done to a broker.
package transcript

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// A Transcript follows one virtual host.
type Transcript struct {
	host  *host.Host
	vhost string

	// The rest is guarded by the broker's lock.
	engine  *engine.Engine
	start   engine.Time
	steps   []*script.Step
	at      engine.Time // of the last step
	clients []*client
	// nacks is how many publishes the steps so far leave to be nacked.
	nacks uint64
	// gaps are what it could not hold, and history is what a replay must repeat.
	gaps    []string
	history []fact
}

// A client stands for one channel of a connection at a time.
type client struct {
	name    string
	conn    *engine.Conn
	channel *engine.Channel
}

// Start begins a transcript.
func Start(h *host.Host, vhost string) *Transcript {
	e := h.LockDrained()
	defer h.Unlock()
	t := &Transcript{host: h, vhost: vhost, engine: e, start: e.Now(), at: e.Now()}
	if len(state(e, vhost)) > 0 || e.Blocked() || e.Refusing() {
		t.gap("what was done to the broker before it began")
	}
	t.keepNacks()
	h.Observe(t.observe)
	return t
}

// String returns the scenario so far, without result lines. Comments at its top
// say what it could not hold, and where a replay therefore differs.
func (t *Transcript) String() string {
	e := t.host.LockDrained()
	steps, gaps := append(slices.Clone(t.steps), t.elapsed(e.Now())...), slices.Clone(t.gaps)
	want, options, plugins := slices.Concat(t.history, state(e, t.vhost)), e.Options(), e.Plugins()
	t.host.Unlock()

	var body, top strings.Builder
	for _, s := range steps {
		body.WriteString(s.String() + "\n")
	}
	for _, gap := range gaps {
		top.WriteString("# This transcript leaves out " + gap + ".\n")
	}
	if difference := checkReplay(body.String(), options.Profile, want); difference != "" {
		top.WriteString("# A replay differs: " + field.Printable(difference) + ".\n")
	}
	if options.Profile.Name != profile.RabbitMQ42.Name {
		top.WriteString("profile " + options.Profile.Name + "\n")
	}
	top.WriteString(script.Format(script.WithPlugins(nil, plugins)))
	return top.String() + body.String()
}

func (t *Transcript) gap(what string) {
	if !slices.Contains(t.gaps, what) {
		t.gaps = append(t.gaps, what)
	}
}

func (t *Transcript) elapsed(now engine.Time) []*script.Step {
	if now > t.at {
		return []*script.Step{script.StepOf(script.Advance{By: now - t.at})}
	}
	return nil
}

func (t *Transcript) observe(r *engine.Report) {
	for _, request := range r.Requests {
		if request.VHost == nil || request.VHost.Name == t.vhost {
			t.write(request, r.Events)
		}
	}
	for i := range r.Events {
		if ev := &r.Events[i]; ev.Place.VHost == t.vhost {
			t.history = appendFact(t.history, ev, t.start)
			if ev.Fate == engine.Faulted {
				t.nacks--
			}
		}
	}
	t.keepNacks()
}

// keepNacks follows the publishes of other virtual hosts, which use up the nacks of this one too.
func (t *Transcript) keepNacks() {
	if left := t.engine.Nacks(); left != t.nacks {
		t.nacks = left
		t.add(t.engine.Now(), nil, op.NackNext{Count: left})
	}
}

// write adds the step of a request, which has had those events.
func (t *Transcript) write(r engine.Request, events []engine.Event) {
	switch o := r.Op.(type) {
	case op.Confirm, op.PutVHost: // a scenario's publisher always confirms, and its queues name their type
		return
	case op.Mark: // what the fault did has steps of its own
		return
	case op.Reset, op.DeleteVHost:
		t.gap("that the broker was reset, or the vhost deleted")
		return
	case op.QueueOutage:
		t.gap("the outage of a queue")
		return
	case op.Publish:
		if slices.ContainsFunc(events, func(ev engine.Event) bool { return ev.Kind == engine.Refused && ev.Why == engine.Unavailable }) {
			t.add(r.At, nil, op.NackNext{Count: t.nacks + 1})
		}
	case op.NackNext:
		t.nacks = o.Count
	case op.DropConnections, op.Restart:
		for _, c := range t.clients {
			c.conn, c.channel = nil, nil
		}
	case op.Disconnect:
		for _, c := range t.clients {
			if c.conn == r.Conn {
				t.add(r.At, c, o)
			}
		}
		return
	case op.CloseChannel:
		if !slices.ContainsFunc(t.clients, func(c *client) bool { return c.channel == r.Channel }) {
			return // it did nothing
		}
	case op.DeclareExchange:
		if o.Flags.Has(op.Passive) { // it has no step, and does nothing unless it fails
			if r.Op = (op.CloseChannel{}); r.Channel != nil && r.Channel.Err() != nil {
				t.write(r, events)
			}
			return
		}
	case op.DeclareQueue:
		r.Op = t.resolve(r.VHost, o, events)
	case op.Ack, op.Nack:
		if script.StepOf(o).Options["tag"] == nil && r.Channel.Err() == nil { // all of none
			return
		}
	}
	t.add(r.At, t.clientOf(r), r.Op)
}

// resolve fills in what a declare leaves to the broker.
func (t *Transcript) resolve(v *engine.VHost, o op.DeclareQueue, events []engine.Event) op.DeclareQueue {
	if _, typed := o.Args["x-"+queue.QueueType]; !typed && v.DefaultType(o.Flags) != t.engine.Types()[0].Name {
		o.Args = queue.With(o.Args, queue.QueueType, v.DefaultType(o.Flags))
	}
	if i := slices.IndexFunc(events, func(ev engine.Event) bool { return ev.Kind == engine.QueueDeclared }); i >= 0 && o.Name == "" {
		o.Name = events[i].Place.Name
	}
	return o
}

// A client may not declare a name that starts with "amq.", so the ones that the
// broker made up lose that.
var generatedNames = strings.NewReplacer("amq.gen-", "gen-")

// rename does the same to the name that a step's table has under key, if it has one.
func rename(t field.Table, key string) {
	if name, set := t[key].(string); set {
		t[key] = generatedNames.Replace(name)
	}
}

// add appends the step of an operation. The broker's own methods are the unnamed client, nil.
func (t *Transcript) add(at engine.Time, c *client, o op.Op) {
	s := script.StepOf(o)
	if c != nil {
		s.Client = c.name
	}
	switch o.(type) {
	case op.Ack, op.Nack, op.Reject:
		if s.Options["tag"] == nil { // a step would take the oldest delivery
			s.Options = field.Table{"tag": int64(-1)}
			t.gap("the unknown delivery tag 0, and has the unknown tag -1 in its place")
		}
	}
	names := s.Words
	if _, publishes := o.(op.Publish); publishes {
		names = names[:1] // the body is no name
	}
	for i, name := range names {
		names[i] = generatedNames.Replace(name)
	}
	rename(s.Options, "reply-to")
	rename(s.Table, "x-"+queue.DeadLetterRoutingKey)
	rename(s.Table, queue.DeadLetterRoutingKey)
	t.steps, t.at = append(append(t.steps, t.elapsed(at)...), s), at
}

func (t *Transcript) clientOf(r engine.Request) *client {
	if r.Channel == nil {
		return nil
	}
	i := slices.IndexFunc(t.clients, func(c *client) bool { return c.channel == r.Channel })
	if i < 0 {
		i = slices.IndexFunc(t.clients, func(c *client) bool { return c.conn == r.Conn && c.channel.Err() != nil })
	}
	if i < 0 {
		t.openOlder(r)
		return t.addClient(r.Channel)
	}
	t.clients[i].channel = r.Channel
	return t.clients[i]
}

func (t *Transcript) addClient(ch *engine.Channel) *client {
	c := &client{name: "c" + strconv.Itoa(len(t.clients)+1), conn: ch.Conn(), channel: ch}
	t.clients = append(t.clients, c)
	return c
}

// openOlder gives a step that does nothing to each client that connected before
// the request's and has been idle since. A scenario's client connects at its first
// step, and a fault closes connections oldest first.
func (t *Transcript) openOlder(r engine.Request) {
	for _, older := range t.engine.Connections() {
		if older == r.Conn {
			return
		}
		known := slices.ContainsFunc(t.clients, func(c *client) bool { return c.conn == older })
		if channels := older.Channels(); !known && len(channels) > 0 && older.VHost() == r.VHost {
			t.add(r.At, t.addClient(channels[0]), op.Qos{})
		}
	}
}
