package definitions

import (
	"cmp"
	"errors"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// An Entry is an object of a file.
type Entry struct {
	VHost  string
	Object explain.Object
	// Position is that of its opening brace, or the start of the file for what is in no list.
	jsonobject.Position
	// Refusal says why it does not load, or is nil.
	Refusal error
}

// Survey loads what it can of a file into a locked host's engine. Unlike Load it goes on
// after a refusal, and returns every entry.
func Survey(h *host.Host, e *engine.Engine, data []byte, to Target) []Entry {
	l := &loader{h: h, e: e, to: to}
	file, err := jsonobject.Parse(data)
	if len(data) == 0 {
		err = unnoticed{err, explain.CodeNoEffect}
	} else if err == nil {
		l.positions, l.whole = jsonobject.Positions(data), file.Has("vhosts")
		err = l.load(file)
	}
	for _, p := range l.refusedPatterns[:min(len(l.refusedPatterns), MaxPolicies)] {
		l.doubt(p)
	}
	if syntax := (*jsonobject.SyntaxError)(nil); errors.As(err, &syntax) {
		return []Entry{{Position: syntax.Position, Refusal: errors.New(syntax.Cause)}}
	} else if err != nil {
		l.note(Entry{Position: jsonobject.Position{Line: 1, Column: 1}, Refusal: err}, nil)
	}
	return l.entries
}

// note adds an entry to the survey. What RabbitMQ boots with is no refusal there.
func (l *loader) note(entry Entry, o *jsonobject.Object) {
	if quiet := (unnoticed{}); errors.As(entry.Refusal, &quiet) {
		entry.Refusal = nil
		l.h.Warn(explain.Warning{
			Code: quiet.code, VHost: cmp.Or(entry.VHost, l.to.VHost), Object: entry.Object,
			Cause: quiet.Error() + "; RabbitMQ boots all the same", Fix: "correct it, as the simulator does not load the file",
		})
		l.h.LeftOut(entry.VHost, entry.Object)
	} else if entry.Refusal != nil {
		l.makeUpFor(entry, o)
	}
	l.entries = append(l.entries, entry)
}

// makeUpFor keeps a refusal from causing warnings about the rest of the file.
func (l *loader) makeUpFor(refused Entry, o *jsonobject.Object) {
	v, name := l.e.VHost(refused.VHost), refused.Object.Name
	switch {
	case name == "":
		return
	case refused.Object.Kind == "user" && l.e.Users()[name] == nil:
		l.e.Users()[name] = &access.User{Name: name}
	case refused.Object.Kind == "vhost" && v == nil:
		_ = l.do(nil, op.PutVHost{Name: name}) // if even that is refused, so is all that belongs to it
	}
	if v == nil {
		return
	}
	switch refused.Object.Kind {
	case "exchange":
		l.leaveOutExchange(v, name)
	case "binding":
		l.h.LeftOut(v.Name, explain.Object{Kind: "exchange", Name: o.Text("source", "")})
	case "queue":
		l.h.LeftOut(v.Name, refused.Object)
		// A bare stand-in takes its bindings and policies. If even that is refused, its bindings do dangle.
		standIn := op.DeclareQueue{Name: name, Flags: op.Durable}
		if kind := o.Object("arguments").Text("x-"+queue.QueueType, ""); l.e.Types().Named(kind) != nil {
			standIn.Args = queue.With(nil, queue.QueueType, kind)
		}
		_ = l.do(v, standIn)
	case "policy":
		l.refusedPatterns = append(l.refusedPatterns, vhostPattern{v, o.Text("pattern", "")})
	case "operator-policy":
		l.refusedPatterns = append(l.refusedPatterns, vhostPattern{v, o.Object("value").Text("pattern", "")})
	}
}

type vhostPattern struct {
	v       *engine.VHost
	pattern string
}

// doubt marks what a refused policy may have been meant for: everything, if its pattern is at fault.
func (l *loader) doubt(p vhostPattern) {
	matches, err := policy.Compile(p.pattern)
	for _, q := range p.v.Queues() {
		if err != nil || matches(q.Name) {
			l.h.LeftOut(p.v.Name, explain.Object{Kind: "queue", Name: q.Name})
		}
	}
	for _, x := range p.v.Exchanges() {
		if x.Name != "" && (err != nil || matches(x.Name)) {
			l.h.LeftOut(p.v.Name, explain.Object{Kind: "exchange", Name: x.Name})
		}
	}
}

func identify(noun string, o *jsonobject.Object) explain.Object {
	name := o.Text("name", o.Text("user", ""))
	switch {
	case noun == "binding":
		return explain.BindingObject(o.Text("source", ""), o.Text("destination", ""), o.Text("routing_key", ""))
	case noun == "parameter" && o.Text("component", "") == "operator_policy":
		return explain.PolicyObject(name, true)
	}
	return explain.Object{Kind: strings.ReplaceAll(noun, " ", "-"), Name: name}
}
