package definitions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/host"
)

// Load adds a file's objects to a locked host's engine, or refuses the file and changes nothing.
// If only the RabbitMQ of another profile loads it, what this one refuses is left out, with a warning.
func Load(h *host.Host, e *engine.Engine, file *jsonobject.Object, to Target) error {
	err := try(e, *e.Profile(), file, to)
	lenient := err != nil && !to.Exact && !errors.As(err, new(unnoticed)) &&
		slices.ContainsFunc(profile.All, func(other *profile.Profile) bool { return try(e, other.On(e.Profile().Node), file, to) == nil })
	if err != nil && !lenient {
		return err
	}
	l := &loader{h: h, e: e, to: to, tried: !lenient, lenient: lenient}
	if err := l.load(file); err != nil || l.runaway == nil {
		return err
	}
	return fmt.Errorf("the file was loaded, but under its policies %w", l.runaway)
}

// Unseed takes the first user and the first vhost from a new broker, as a node that is to load definitions makes neither.
func Unseed(h *host.Host, e *engine.Engine) error {
	first := e.Options().Access
	delete(e.Users(), first.User)
	_, err := h.Admin(e.VHost(first.VHost), op.DeleteVHost{})
	return err
}

// try loads the file into a stand-in for e that has another profile, or the same.
func try(e *engine.Engine, p profile.Profile, file *jsonobject.Object, to Target) error {
	scratch := host.New(engine.Options{Profile: p, Access: e.Options().Access, Plugins: e.Plugins()}, nil)
	trial := &loader{h: scratch, e: scratch.Lock(), to: to}
	if err := trial.standIn(e, file.Apart()); err != nil {
		return err
	}
	return trial.load(file.Apart())
}

// standIn makes the loader's engine refuse the file if e would. That depends on no more than the
// users, vhosts, exchanges and queues that the file names, so it copies only those.
func (l *loader) standIn(e *engine.Engine, file *jsonobject.Object) (err error) {
	clear(l.e.Users())
	if first := l.e.VHosts()[0]; e.VHost(first.Name) == nil {
		err = l.do(first, op.DeleteVHost{})
	}
	vhost := func(name string) (original, copied *engine.VHost) {
		if original = e.VHost(name); original != nil {
			err = cmp.Or(err, l.do(nil, original.PutVHost))
		}
		return original, l.e.VHost(name)
	}
	vhost(l.to.VHost)
	for _, o := range file.List("vhosts") {
		vhost(o.Text("name", ""))
	}
	for _, s := range sections {
		for _, o := range file.List(s.key) {
			if user := o.Text("user", ""); e.Users()[user] != nil {
				l.e.Users()[user] = &access.User{Name: user}
			}
			original, v := vhost(l.vhostName(o))
			for _, key := range []string{"name", "source", "destination"} {
				if name := o.Text(key, ""); original != nil && !reserved(name) {
					err = cmp.Or(err, l.copyNamed(name, original, v))
				}
			}
		}
	}
	return err
}

// copyNamed copies the type of the queue with that name, and the type and arguments of the exchange.
func (l *loader) copyNamed(name string, original, v *engine.VHost) (err error) {
	if x := original.Exchange(name); x != nil && v.Exchange(name) == nil {
		err = l.do(v, op.DeclareExchange{Name: name, Kind: x.Kind, Args: x.Args})
	}
	if q := original.Queue(name); q != nil && v.Queue(name) == nil && err == nil {
		err = l.do(v, op.DeclareQueue{Name: name, Flags: op.Durable, Args: queue.With(nil, queue.QueueType, q.Type.Name)})
	}
	return err
}
