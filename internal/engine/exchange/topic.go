// Package route matches a message against the bindings of one exchange.
package route

import (
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// The exchange types.
const (
	Direct  = "direct"
	Fanout  = "fanout"
	Topic   = "topic"
	Headers = "headers"
)

// Known reports whether kind is an exchange type.
func Known(kind string) bool {
	return kind == Direct || kind == Fanout || kind == Topic || kind == Headers
}

// A Binding leads to a destination of type T.
type Binding[T any] struct {
	Key  string
	Args field.Table
	To   T
	slot int // its index in its node
}

// A Table holds the bindings of an exchange of one Kind, in a tree. A topic
// exchange has a level for each word, a direct one has one level, and the others
// keep everything at the root.
type Table[T any] struct {
	Kind  string
	root  node[T]
	visit uint64
	// now and next are the sets of nodes of a topic match, kept to save allocation.
	now, next []*node[T]
}

type node[T any] struct {
	bindings []*Binding[T]
	children map[string]*node[T]
	hash     bool   // it was reached by "#"
	visit    uint64 // the last set that it was put in
}

// Check refuses the arguments of a binding that the exchange cannot use.
func (t *Table[T]) Check(args field.Table) error {
	v, set := args["x-match"]
	mode, isText := v.(string)
	switch {
	case t.Kind != Headers || !set:
	case !isText:
		return queue.Errorf(queue.PreconditionFailed,
			"Invalid x-match field type %s (value %s); expected longstr", field.TypeName(v), field.Term(v))
	case !slices.Contains([]string{"all", "any", "all-with-x", "any-with-x"}, mode):
		return queue.Errorf(queue.PreconditionFailed,
			"Invalid x-match field value %s; expected all, any, all-with-x, or any-with-x", field.Term(v))
	}
	return nil
}

func (t *Table[T]) path(key string) []string {
	switch {
	case t.Kind == Direct:
		return []string{key}
	case t.Kind == Topic && key != "": // the empty key has no words
		return strings.Split(key, ".")
	}
	return nil
}

// Add puts a binding in.
func (t *Table[T]) Add(b *Binding[T]) {
	n := &t.root
	for _, word := range t.path(b.Key) {
		if n.children == nil {
			n.children = map[string]*node[T]{}
		}
		if n.children[word] == nil {
			n.children[word] = &node[T]{hash: word == "#"}
		}
		n = n.children[word]
	}
	b.slot = len(n.bindings)
	n.bindings = append(n.bindings, b)
}

// Remove takes out a binding that was added.
func (t *Table[T]) Remove(b *Binding[T]) { t.root.remove(t.path(b.Key), b) }

func (n *node[T]) remove(path []string, b *Binding[T]) (empty bool) {
	if len(path) == 0 {
		last := len(n.bindings) - 1
		n.bindings[b.slot], n.bindings[last].slot = n.bindings[last], b.slot
		n.bindings = slices.Delete(n.bindings, last, last+1)
	} else if n.children[path[0]].remove(path[1:], b) {
		delete(n.children, path[0])
	}
	return len(n.bindings) == 0 && len(n.children) == 0
}

// Match appends the destinations of the matching bindings, in no particular
// order and perhaps more than once.
func (t *Table[T]) Match(out []T, m *message.Message) []T {
	switch t.Kind {
	case Fanout:
		return t.root.collect(out)
	case Headers:
		headers := routingHeaders(m)
		for _, b := range t.root.bindings {
			if headersMatch(b.Args, headers) {
				out = append(out, b.To)
			}
		}
		return out
	}
	out = t.matchKey(out, m.Key)
	if m.Path != nil {
		for _, key := range m.Path.Extra {
			out = t.matchKey(out, key)
		}
	}
	return out
}

// matchKey follows all the ways to read a topic key at once, so that a pattern
// with many "#" costs no more than its length for each word.
func (t *Table[T]) matchKey(out []T, key string) []T {
	if t.Kind == Direct {
		return t.root.children[key].collect(out)
	}
	t.visit++
	t.next = t.next[:0]
	t.reach(&t.root)
	for more := key != ""; more; {
		var word string
		word, key, more = strings.Cut(key, ".")
		t.visit++
		t.now, t.next = t.next, t.now[:0]
		for _, n := range t.now {
			if n.hash {
				t.reach(n)
			}
			t.reach(n.children[word])
			t.reach(n.children["*"])
		}
	}
	for _, n := range t.next {
		out = n.collect(out)
	}
	return out
}

// reach adds a node to the next set, and any "#" after it, which may match no word.
func (t *Table[T]) reach(n *node[T]) {
	for ; n != nil && n.visit != t.visit; n = n.children["#"] {
		n.visit = t.visit
		t.next = append(t.next, n)
	}
}

func (n *node[T]) collect(out []T) []T {
	if n != nil {
		for _, b := range n.bindings {
			out = append(out, b.To)
		}
	}
	return out
}

// routingHeaders are the message's own, and of its history all but x-death.
func routingHeaders(m *message.Message) field.Table {
	var p message.Properties
	if m.Rest != nil {
		p.Headers = m.Rest.Headers
	}
	if m.Dead() {
		deaths := m.Path.Deaths.Headers()
		delete(deaths, "x-death")
		p.SetHeaders(deaths)
	}
	return p.Headers
}

func headersMatch(args, headers field.Table) bool {
	mode, _ := args["x-match"].(string)
	needAll, withX := !strings.HasPrefix(mode, "any"), strings.HasSuffix(mode, "-with-x")
	for key, want := range args {
		if key == "x-match" || !withX && strings.HasPrefix(key, "x-") {
			continue
		}
		got, present := headers[key]
		// A null in the binding asks only that the header be there.
		if matches := present && (want == nil || field.Equivalent(want, got)); matches != needAll {
			return matches
		}
	}
	return needAll
}
