// Package definitions reads and writes RabbitMQ's definitions.json.
package definitions

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// A Target says where a file's objects go.
type Target struct {
	// VHost takes those that name none.
	VHost string
	// Only sends all of them there, whatever they name.
	Only bool
	// Boot loads the file as a node does when it starts, which needs each object to name its vhost.
	Boot bool
	// Exact refuses all that the profile's RabbitMQ refuses, even if that of another profile loads the file.
	Exact bool
	// Lacks, if set, reports whether the node is known to be without a plugin.
	Lacks func(plugin string) bool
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
	// lenient leaves out what is refused, with a warning.
	lenient bool
	// named says that some of the file's objects name their vhost, and listed has the file's own vhosts and users.
	named  bool
	listed map[explain.Object]bool
	// current is the entry being loaded.
	current explain.Object
	// The rest are zero but in a Survey. whole says that the file lists vhosts, as that of a whole node does.
	whole           bool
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
	// table is the field that has its settings, if it has any.
	table string
}

// Policies come first, so that each queue is made with its own.
var sections = []section{
	{"permissions", "permission", (*loader).permission, nil, ""},
	{"topic_permissions", "topic permission", (*loader).topicPermission, nil, ""},
	{"policies", "policy", (*loader).policy, []string{"apply-to", "priority"}, "definition"},
	{"parameters", "parameter", (*loader).parameter, nil, ""},
	{"exchanges", "exchange", (*loader).exchange, []string{"arguments", "durable", "auto_delete", "internal"}, "arguments"},
	{"queues", "queue", (*loader).queue, []string{"arguments", "durable", "auto_delete"}, "arguments"},
	{"bindings", "binding", (*loader).binding, []string{"arguments", "routing_key"}, "arguments"},
}

func (l *loader) load(file *jsonobject.Object) error {
	l.leftOut, l.policies, l.listed = map[queue.Resource]bool{}, map[*engine.VHost]int{}, map[explain.Object]bool{}
	if err := l.checkFile(file); err != nil {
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
	file.Must(key, jsonobject.Absent|jsonobject.List, "a list")
	for i, o := range file.List(key) {
		l.current = identify(noun, o.Apart())
		l.listed[l.current] = true
		err := o.Err()
		if err == nil {
			err = load(o)
		} else if noun != "exchange" && noun != "queue" && noun != "binding" { // elsewhere RabbitMQ skips what is no object
			err = unnoticed{err, explain.CodeNoEffect}
		}
		if err != nil {
			if choices := explain.Choices(err, l.e.Profile()); choices != "" && !errors.As(err, new(unnoticed)) {
				err = withChoices(err, choices)
			}
			err = refusal(noun, i, o, err)
		}
		entry := Entry{VHost: o.Apart().Text("vhost", l.to.VHost), Object: l.current, Refusal: err}
		if noun == "vhost" {
			entry.VHost = entry.Object.Name
		}
		switch {
		case l.positions != nil:
			entry.Position = l.positions[key][i]
			l.note(entry, o.Apart())
		case err != nil && l.lenient:
			l.warnOfRefusal(entry.VHost, "correct it for this version, or choose the profile that the file is meant for", "%v", err)
		case err != nil:
			return err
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
	if err := l.each(file, "users", "user", l.user); err != nil {
		return err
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
	v := l.e.VHost(name)
	switch {
	case l.to.Only:
	case !o.Has("vhost") && (l.named || l.to.Boot):
		return nil, errors.New(`"vhost" is missing: only an import into one vhost does without it`)
	case !o.Has("vhost"):
		l.doubtBoot(`some objects have no "vhost"`, `give each its "vhost"`)
	case v != nil && !l.listed[explain.Object{Kind: "vhost", Name: name}]:
		l.doubtBoot(fmt.Sprintf(`vhost %q is not in "vhosts"`, name), "add it")
	}
	if v == nil {
		return nil, fmt.Errorf(`vhost %.255q does not exist: add it to "vhosts"`, name)
	}
	return v, nil
}

// refusal names the object, by its place in its list if it has no name.
func refusal(noun string, i int, o *jsonobject.Object, err error) error {
	if quiet := (unnoticed{}); errors.As(err, &quiet) {
		return unnoticed{refusal(noun, i, o, quiet.error), quiet.code}
	}
	if amqp := queue.AsError(err); amqp != nil {
		err = errors.New(Reason(amqp))
	}
	what := fmt.Sprintf("%s number %d", noun, i+1)
	if name := o.Text("name", ""); name != "" {
		what = fmt.Sprintf("%s %.255q", noun, name)
	} else if user := o.Text("user", ""); user != "" {
		what = fmt.Sprintf("%s of user %.255q", noun, user)
	} else if o.Has("source") && o.Has("destination") {
		what += fmt.Sprintf(" (%.255q to %.255q)", o.Text("source", ""), o.Text("destination", ""))
	}
	cause := strings.TrimPrefix(err.Error(), what+": ")
	if vhost := o.Text("vhost", "/"); vhost != "/" {
		what += fmt.Sprintf(" in vhost %.255q", vhost)
	}
	return fmt.Errorf("%s: %s", what, cause)
}

func withChoices(err error, choices string) error {
	if amqp := queue.AsError(err); amqp != nil {
		return errors.New(Reason(amqp) + "; " + choices)
	}
	return fmt.Errorf("%w; %s", err, choices)
}

// Reason returns a refusal's text without the AMQP code's name, which means nothing off a channel.
func Reason(err *queue.Error) string {
	_, reason, _ := strings.Cut(err.Text, " - ")
	return reason
}
