// Package definitions reads and writes RabbitMQ's definitions.json.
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
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
)

// A Target says where a file's objects go.
type Target struct {
	// VHost takes those that name none.
	VHost string
	// Only sends all of them there, whatever they name.
	Only bool
}

func (l *loader) do(v *engine.VHost, o op.Op) error {
	_, err := l.h.Admin(v, o)
	if errors.Is(err, engine.ErrRunaway) { // the operation has taken effect, and so must the rest of the file
		l.runaway = err
		return nil
	}
	return err
}

// reserved reports whether a queue or exchange is the broker's own, and so is neither loaded nor exported.
func reserved(name string) bool { return name == "" || strings.HasPrefix(name, "amq.") }

type loader struct {
	h  *host.Host
	e  *engine.Engine
	to Target
	// leftOut has the exchanges of plugins, whose bindings need no warning of their own.
	leftOut  map[queue.Resource]bool
	policies map[*engine.VHost]int // counts them
	runaway  error
	// tried says that a stand-in has taken the file. A declare that is refused all the same is of
	// something that existed then, and has expired under one of the file's policies since.
	tried bool
	// current is the entry being loaded.
	current explain.Object
	// The rest are nil but in a Survey.
	refusedPatterns []vhostPattern
	positions       map[string][]jsonobject.Position
	entries         []Entry
}

// A section is a list of objects that each belong to a vhost.
type section struct {
	key, noun string
	load      func(*loader, *engine.VHost, *jsonobject.Object) error
	// optional are the fields whose misspelling would otherwise go unnoticed.
	optional []string
}

// Policies come first, so that each queue is made with its own.
var sections = []section{
	{"permissions", "permission", (*loader).permission, nil},
	{"topic_permissions", "topic permission", (*loader).topicPermission, nil},
	{"policies", "policy", (*loader).policy, []string{"apply-to", "priority"}},
	{"parameters", "parameter", (*loader).parameter, nil},
	{"exchanges", "exchange", (*loader).exchange, []string{"arguments", "durable", "auto_delete", "internal"}},
	{"queues", "queue", (*loader).queue, []string{"arguments", "durable", "auto_delete"}},
	{"bindings", "binding", (*loader).binding, []string{"arguments", "routing_key"}},
}

func (l *loader) load(file *jsonobject.Object) error {
	l.leftOut, l.policies = map[queue.Resource]bool{}, map[*engine.VHost]int{}
	if err := l.checkKeys(file); err != nil {
		return err
	}
	if !l.to.Only {
		if err := l.node(file); err != nil {
			return err
		}
	}
	for _, s := range sections {
		err := l.each(file, s.key, s.noun, func(o *jsonobject.Object) error {
			v, err := l.vhostOf(o)
			if err == nil {
				l.checkFields(s, v, o)
				err = s.load(l, v, o)
			}
			return cmp.Or(o.Err(), err)
		})
		if err != nil {
			return err
		}
	}
	return file.Err()
}

// each loads the entries of one list.
func (l *loader) each(file *jsonobject.Object, key, noun string, load func(*jsonobject.Object) error) error {
	defer func() { l.current = explain.Object{} }()
	for i, o := range file.List(key) {
		l.current = identify(noun, o.Apart())
		err := load(o)
		if err != nil {
			err = refusal(noun, i, o, err)
		}
		if l.positions == nil {
			if err != nil {
				return err
			}
			continue
		}
		entry := Entry{o.Apart().Text("vhost", l.to.VHost), l.current, l.positions[key][i], err}
		if noun == "vhost" {
			entry.VHost = entry.Object.Name
		}
		if l.entries = append(l.entries, entry); err != nil {
			l.makeUpFor(entry, o.Apart())
		}
	}
	return nil
}

// checkFields catches a misspelt field, which an import passes over.
func (l *loader) checkFields(s section, v *engine.VHost, o *jsonobject.Object) {
	missing := slices.DeleteFunc(slices.Clone(s.optional), o.Has)
	if len(missing) == 0 {
		return
	}
	for _, key := range o.Keys() {
		meant := key
		if key == "args" {
			meant = "arguments"
		}
		if nearest, edits := spell.Nearest(meant, missing); edits <= 2 {
			l.warn(explain.CodeNoEffect, v, "", fmt.Sprintf("rename it to %q", nearest),
				"the field %q in %q has no effect: an import does not read it", key, s.key)
		}
	}
}

// checkKeys catches the wrong file, and a misspelt section.
func (l *loader) checkKeys(file *jsonobject.Object) error {
	known := []string{"vhosts", "users", "global_parameters"}
	for _, s := range sections {
		known = append(known, s.key)
	}
	keys := file.Keys()
	if len(keys) > 0 && !slices.ContainsFunc(known, file.Has) {
		return errors.New(`this is not a definitions file: it has no "queues", "exchanges", "policies" or other section of one`)
	}
	for _, key := range keys {
		if nearest, edits := spell.Nearest(key, known); edits <= 3 && !slices.Contains(known, key) && key != "limits" {
			l.h.Warn(explain.Warning{
				Code: explain.CodeNoEffect, VHost: l.to.VHost,
				Cause: fmt.Sprintf("the section %q has no effect: RabbitMQ does not know it", key), Fix: fmt.Sprintf("rename it to %q", nearest),
			})
		}
	}
	return nil
}

// node loads what does not belong to any one vhost.
func (l *loader) node(file *jsonobject.Object) error {
	if err := l.each(file, "vhosts", "vhost", l.vhost); err != nil {
		return err
	}
	// An export of one vhost has that vhost's settings at the top.
	kind := file.Object("metadata").Text("default_queue_type", file.Text("default_queue_type", ""))
	if v := l.e.VHost(l.to.VHost); v != nil && kind != "" && !file.Has("vhosts") {
		settings := v.PutVHost
		settings.DefaultQueueType = kind
		if err := l.do(nil, settings); err != nil {
			return err
		}
	}
	if err := l.each(file, "global_parameters", "global parameter", l.globalParameter); err != nil {
		return err
	}
	users := file.Apart()
	if err := l.each(users, "users", "user", l.user); err != nil {
		return err
	}
	if users.Err() != nil && l.e.Strict() {
		return users.Err()
	}
	return file.Err()
}

func (l *loader) vhostName(o *jsonobject.Object) string {
	if l.to.Only {
		return l.to.VHost
	}
	return o.Text("vhost", l.to.VHost)
}

func (l *loader) vhostOf(o *jsonobject.Object) (*engine.VHost, error) {
	name := l.vhostName(o)
	if v := l.e.VHost(name); v != nil {
		return v, nil
	}
	return nil, fmt.Errorf(`vhost %.255q does not exist: add it to "vhosts"`, name)
}

// refusal names the object, by its place in its list if it has no name.
func refusal(noun string, i int, o *jsonobject.Object, err error) error {
	if amqp := queue.AsError(err); amqp != nil {
		err = errors.New(Reason(amqp))
	}
	what := fmt.Sprintf("%s number %d", noun, i+1)
	if name := o.Text("name", ""); name != "" {
		what = fmt.Sprintf("%s %.255q", noun, name)
	} else if o.Has("source") && o.Has("destination") {
		what += fmt.Sprintf(" (%.255q to %.255q)", o.Text("source", ""), o.Text("destination", ""))
	}
	cause := strings.TrimPrefix(err.Error(), what+": ")
	if vhost := o.Text("vhost", "/"); vhost != "/" {
		what += fmt.Sprintf(" in vhost %.255q", vhost)
	}
	return fmt.Errorf("%s: %s", what, cause)
}

// Reason returns a refusal's text without the AMQP code's name, which means nothing off a channel.
func Reason(err *queue.Error) string {
	_, reason, _ := strings.Cut(err.Text, " - ")
	return reason
}
