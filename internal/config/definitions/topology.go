package definitions

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// errLineBreak refuses a name that no client could use, as the broker strips line breaks from what clients send.
var errLineBreak = errors.New("its name has a line break")

func (l *loader) vhost(o *jsonobject.Object) error {
	o.Need("name")
	o.Must("metadata", jsonobject.Absent|jsonobject.Map|jsonobject.List, "an object")
	o.Must("tracing", jsonobject.Absent|jsonobject.Boolean, "true or false")
	name, metadata := o.Text("name", ""), o.Object("metadata")
	s := op.PutVHost{Name: name, Description: o.Apart().Text("description", metadata.Apart().Text("description", ""))} // RabbitMQ keeps any value
	if o.Is("tags", jsonobject.Absent) {
		s.Tags = metadata.Words("tags")
	} else {
		s.Tags = o.Words("tags")
	}
	if v := l.e.VHost(name); v != nil {
		s.DefaultQueueType = v.DefaultQueueType
	}
	s.DefaultQueueType = metadata.Text("default_queue_type", s.DefaultQueueType)
	if t := l.e.Types().Known(s.DefaultQueueType); t != nil {
		s.DefaultQueueType = t.Name
	}
	unchecked := l.e.Profile().Files.AnyDefaultQueueType
	if s.DefaultQueueType == "" && metadata.Is("default_queue_type", jsonobject.Text) && !unchecked {
		l.warnOfRefusal(name, "remove it", `vhost %.255q has an empty "default_queue_type"`, name)
	}
	misplaced := o.Apart().Text("default_queue_type", "undefined")
	err := l.do(nil, s)
	if err != nil && unchecked && o.Err() == nil && s.DefaultQueueType != "" && l.e.Types().Named(s.DefaultQueueType) == nil {
		s.DefaultQueueType = "" // so that a survey can go on
		return cmp.Or(l.do(nil, s), error(unnoticed{err, explain.CodeNoEffect}))
	}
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

// atom has the kinds of value that are atoms in Erlang, which RabbitMQ's store takes for a name.
const atom = jsonobject.Absent | jsonobject.Null | jsonobject.Boolean

// nameless warns of an entry that RabbitMQ keeps under a name that no client can give.
func (l *loader) nameless(vhost string, o *jsonobject.Object) bool {
	if !o.Is("name", atom) {
		return false
	}
	o = o.Apart()
	o.Must("name", jsonobject.Text, "text")
	l.useless(vhost, o.Err())
	return true
}

func arguments(o *jsonobject.Object) field.Table {
	o.Must("arguments", jsonobject.Absent|jsonobject.Map|jsonobject.List, "an object, such as {}")
	return o.Table("arguments")
}

func (l *loader) exchange(v *engine.VHost, o *jsonobject.Object) error {
	if o.Is("name", jsonobject.Text) && reserved(o.Text("name", "")) {
		return nil
	}
	o.Need("type")
	kind, args := o.Text("type", ""), arguments(o)
	if l.nameless(v.Name, o) {
		return nil
	}
	name := o.Text("name", "")
	existed := v.Exchange(name) != nil
	l.e.EnablePluginsFor(op.DeclareExchange{Kind: kind, Args: args})
	if !existed {
		simulated, err := l.checkKind(kind)
		if err != nil {
			return err
		} else if !simulated {
			l.leaveOutExchange(v, name)
			l.notSimulated(v, "publish straight to the queues behind it", "exchange %q has the type %q, so it and its bindings are left out", name, kind)
			return nil
		}
	}
	err := errLineBreak
	if !strings.ContainsAny(name, "\r\n") {
		err = l.do(v, op.DeclareExchange{Name: name, Kind: kind, Flags: l.exchangeFlags(v, o), Args: args})
	}
	switch {
	case err == nil:
		return nil
	case existed || l.tried:
		return l.leftAlone(v, "", err)
	case exchange.CheckArguments(kind, args) != nil:
		return err
	}
	l.leaveOutExchange(v, name)
	return unnoticed{err, explain.CodeNoEffect} // only a channel checks the rest
}

// exchangeFlags reads what RabbitMQ keeps unchecked, so that a client's declare can never match it.
func (l *loader) exchangeFlags(v *engine.VHost, o *jsonobject.Object) op.Flags {
	unchecked := o.Apart()
	if l.e.Profile().Files.ExchangeNeedsDurable && !o.Is("durable", jsonobject.Boolean) {
		unchecked.Must("durable", jsonobject.Boolean, "true or false")
		l.warnOfRefusal(v.Name, "correct it", "exchange %.255q: %v", l.current.Name, unchecked.Err())
		return Flags(unchecked, true)
	}
	for _, key := range []string{"durable", "auto_delete", "internal"} {
		unchecked.Must(key, jsonobject.Absent|jsonobject.Boolean, "true or false")
	}
	l.useless(v.Name, unchecked.Err())
	return Flags(unchecked, true)
}

func (l *loader) leaveOutExchange(v *engine.VHost, name string) {
	l.leftOut[queue.Resource{Kind: "exchange", Name: name, VHost: v.Name}] = true
	l.h.LeftOut(v.Name, explain.Object{Kind: "exchange", Name: name})
}

func (l *loader) queue(v *engine.VHost, o *jsonobject.Object) error {
	o.Need("name")
	name, kind := o.Text("name", ""), o.Apart().Text("type", "")
	if name != "" && reserved(name) {
		return nil
	}
	o.Must("durable", jsonobject.Absent|jsonobject.Boolean, "true or false, with no quotes")
	o.Must("auto_delete", jsonobject.Absent|jsonobject.Boolean, "true or false, with no quotes")
	flags, args := Flags(o.Apart(), true), arguments(o)
	switch {
	case name == "":
		return unnoticed{errors.New("its name is empty"), explain.CodeNoEffect}
	case strings.ContainsAny(name, "\r\n"):
		return unnoticed{errLineBreak, explain.CodeNoEffect}
	}
	existed := v.Queue(name) != nil
	reply, err := l.h.Admin(v, op.DeclareQueue{Name: name, Flags: flags | op.NoWait, Args: args}) // without a reply, it does not count as use
	if existed || l.tried && err != nil {
		return l.leftAlone(v, name, err)
	}
	if refusal := queue.AsError(err); refusal != nil && !strings.HasPrefix(Reason(refusal), "invalid arg") && !strings.HasPrefix(Reason(refusal), "invalid type") {
		return unnoticed{err, explain.CodeNoEffect} // an import stops only for an argument, and leaves out a queue that is refused for another reason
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
	key, args := o.Apart().Text("routing_key", ""), arguments(o)
	switch {
	case to.Kind != "queue" && to.Kind != "exchange":
		return fmt.Errorf(`"destination_type" is %.60q, and must be "queue" or "exchange"`, to.Kind)
	case l.leftOut[from], l.leftOut[to]:
		l.h.LeftOut(v.Name, explain.Object{Kind: from.Kind, Name: from.Name})
		return nil
	}
	for _, end := range []queue.Resource{from, to} {
		if defined(v, end) {
			continue
		} else if !l.tried {
			return fmt.Errorf("there is no %s %.255q", end.Kind, end.Name)
		}
		l.warn(explain.CodeDanglingBinding, v, "", "give the queue a longer expiry",
			"the binding from %q to %q is left out, as %s %q has expired under one of the file's policies", from.Name, to.Name, end.Kind, end.Name)
		return nil
	}
	if !o.Is("routing_key", jsonobject.Text) {
		if keeps, err := l.keyless(v, o, v.Exchange(from.Name).RoutesAs()); !keeps {
			return err
		}
	}
	if to.Kind == "queue" && from.Name == "" && key == to.Name { // every queue has this one
		return nil
	}
	err := l.do(v, op.Bind{Destination: to.Name, Source: from.Name, Key: key, ToExchange: to.Kind == "exchange", Args: args})
	if refusal := queue.AsError(err); refusal != nil && (refusal.Code == queue.AccessRefused || len(key) > field.MaxShortString) { // only a channel checks these
		return unnoticed{err, explain.CodeNoEffect}
	}
	return err
}

// keyless reports whether a binding whose key is not text routes as one with an empty key does.
func (l *loader) keyless(v *engine.VHost, o *jsonobject.Object, kind string) (routes bool, err error) {
	o = o.Apart()
	o.Must("routing_key", jsonobject.Text, "text")
	switch {
	case !o.Is("routing_key", atom), kind == exchange.ConsistentHash:
		return false, o.Err()
	case kind == exchange.Topic && l.e.Profile().Files.TopicNeedsKey:
		l.warnOfRefusal(v.Name, `write "routing_key": ""`, "binding %q: %v", l.current.Name, o.Err())
	case kind == exchange.Direct || kind == exchange.Topic:
		l.warn(explain.CodeNoEffect, v, "", `write "routing_key": "", or the key that is meant`,
			"binding %q matches no message, not even one with an empty key: %v", l.current.Name, o.Err())
	default:
		return true, nil
	}
	l.h.LeftOut(v.Name, explain.Object{Kind: "exchange", Name: o.Text("source", "")})
	return false, nil
}

func defined(v *engine.VHost, r queue.Resource) bool {
	if r.Kind == "queue" {
		return v.Queue(r.Name) != nil && !reserved(r.Name)
	}
	return v.Exchange(r.Name) != nil
}
