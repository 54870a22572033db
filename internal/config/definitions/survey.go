package definitions

import (
	"errors"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explain"
	"github.com/rabbitsim/rabbitsim/internal/host"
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
	if err == nil {
		l.positions = jsonobject.Positions(data)
		err = l.load(file)
	}
	if syntax := (*jsonobject.SyntaxError)(nil); errors.As(err, &syntax) {
		return []Entry{{Position: syntax.Position, Refusal: errors.New(syntax.Cause)}}
	} else if err != nil {
		l.entries = append(l.entries, Entry{Position: jsonobject.Position{Line: 1, Column: 1}, Refusal: err})
	}
	return l.entries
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
		l.entries = append(l.entries, entry)
	}
	return nil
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
