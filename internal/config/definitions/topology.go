package definitions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// errLineBreak refuses a name that no client could use, as the broker strips line breaks from what clients send.
var errLineBreak = errors.New("its name has a line break")

func (l *loader) vhost(o *jsonobject.Object) error {
	o.Need("name")
	name, metadata := o.Text("name", ""), o.Object("metadata")
	s := op.PutVHost{Name: name, Description: o.Text("description", metadata.Text("description", "")), Tags: metadata.Words("tags")}
	if o.Has("tags") {
		s.Tags = o.Words("tags")
	}
	if v := l.e.VHost(name); v != nil {
		s.DefaultQueueType = v.DefaultQueueType
	}
	s.DefaultQueueType = metadata.Text("default_queue_type", s.DefaultQueueType)
	misplaced := o.Text("default_queue_type", "undefined")
	err := l.do(nil, s)
	if v := l.e.VHost(name); err == nil && misplaced != "undefined" && misplaced != v.DefaultType(op.Durable) {
		l.warn(explain.CodeNoEffect, v, "", `move it into the vhost's "metadata"`,
			`"default_queue_type": %q has no effect on vhost %q: an import does not read it there`, misplaced, name)
	}
	return cmp.Or(o.Err(), err)
}

// Flags reads the yes-or-no fields of a queue or an exchange.
func Flags(o *jsonobject.Object, durable bool) op.Flags {
	return op.Durable.If(o.Bool("durable", durable)) | op.AutoDelete.If(o.Bool("auto_delete", false)) | op.Internal.If(o.Bool("internal", false))
}

func (l *loader) exchange(v *engine.VHost, o *jsonobject.Object) error {
	o.Need("name", "type")
	name, kind, flags, args := o.Text("name", ""), o.Text("type", ""), Flags(o, true), o.Table("arguments")
	existed := v.Exchange(name) != nil
	l.e.EnablePluginsFor(op.DeclareExchange{Kind: kind, Args: args})
	switch {
	case reserved(name):
		return nil
	case strings.ContainsAny(name, "\r\n"):
		return errLineBreak
	case strings.HasPrefix(kind, "x-") && !existed && !slices.Contains(l.e.Profile().Exchanges, kind):
		l.leaveOutExchange(v, name)
		l.notSimulated(v, "publish straight to the queues behind it", "exchange %q has the type %q, so it and its bindings are left out", name, kind)
		return nil
	}
	err := l.do(v, op.DeclareExchange{Name: name, Kind: kind, Flags: flags, Args: args})
	if existed || l.tried {
		return l.leftAlone(v, "", err)
	}
	return err
}

func (l *loader) leaveOutExchange(v *engine.VHost, name string) {
	l.leftOut[queue.Resource{Kind: "exchange", Name: name, VHost: v.Name}] = true
	l.h.LeftOut(v.Name, explain.Object{Kind: "exchange", Name: name})
}

func (l *loader) queue(v *engine.VHost, o *jsonobject.Object) error {
	o.Need("name")
	name, kind, flags, args := o.Text("name", ""), o.Text("type", ""), Flags(o, true), o.Table("arguments")
	switch {
	case name == "":
		return errors.New("its name is empty")
	case reserved(name):
		return nil
	case strings.ContainsAny(name, "\r\n"):
		return errLineBreak
	}
	existed := v.Queue(name) != nil
	reply, err := l.h.Admin(v, op.DeclareQueue{Name: name, Flags: flags | op.NoWait, Args: args}) // without a reply, it does not count as use
	if existed || l.tried && err != nil {
		return l.leftAlone(v, name, err)
	}
	if q := v.Queue(reply.Name); err == nil && q != nil && l.e.Types().Named(kind) != nil && kind != q.Type.Name {
		l.warn(explain.CodeNoEffect, v, q.Name, "set x-queue-type in its arguments",
			`"type": %q has no effect on queue %q: an import does not read that field, and makes a %s queue`, kind, q.Name, q.Type.Name)
	}
	return err
}

// leftAlone follows the redeclare of what exists, which an import passes over even if it differs.
func (l *loader) leftAlone(v *engine.VHost, queueName string, err error) error {
	if refusal := queue.AsError(err); refusal != nil {
		l.warn(explain.CodeNoEffect, v, queueName, "define it once, or delete the old one first",
			"a definition has no effect, as an import leaves alone what exists already: %s", Reason(refusal))
		return nil
	}
	return err
}

func (l *loader) binding(v *engine.VHost, o *jsonobject.Object) error {
	o.Need("source", "destination", "destination_type")
	from := queue.Resource{Kind: "exchange", Name: o.Text("source", ""), VHost: v.Name}
	to := queue.Resource{Kind: o.Text("destination_type", ""), Name: o.Text("destination", ""), VHost: v.Name}
	key, args := o.Text("routing_key", ""), o.Table("arguments")
	switch {
	case to.Kind != "queue" && to.Kind != "exchange":
		return fmt.Errorf(`"destination_type" is %.60q, and must be "queue" or "exchange"`, to.Kind)
	case l.leftOut[from], l.leftOut[to]:
		l.h.LeftOut(v.Name, explain.Object{Kind: from.Kind, Name: from.Name})
		return nil
	}
	for _, end := range []queue.Resource{from, to} {
		if !defined(v, end) {
			l.warn(explain.CodeDanglingBinding, v, "", "correct the name, or remove the binding",
				"the binding from %q to %q is left out, as there is no %s %q; RabbitMQ 4.2 stops its import there", from.Name, to.Name, end.Kind, end.Name)
			return nil
		}
	}
	if to.Kind == "queue" && from.Name == "" && key == to.Name { // every queue has this one
		return nil
	}
	return l.do(v, op.Bind{Destination: to.Name, Source: from.Name, Key: key, ToExchange: to.Kind == "exchange", Args: args})
}

func defined(v *engine.VHost, r queue.Resource) bool {
	if r.Kind == "queue" {
		return v.Queue(r.Name) != nil && !reserved(r.Name)
	}
	return v.Exchange(r.Name) != nil
}

func (l *loader) warn(code string, v *engine.VHost, queueName, fix, format string, args ...any) {
	l.h.Warn(explain.Warning{Code: code, VHost: v.Name, Queue: queueName, Cause: fmt.Sprintf(format, args...), Fix: fix, Object: l.current})
}

func (l *loader) notSimulated(v *engine.VHost, fix, format string, args ...any) {
	l.warn(explain.CodeNotSimulated, v, "", fix, format, args...)
}
