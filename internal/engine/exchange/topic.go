package exchange

import (
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// topic holds bindings in a tree with a level for each word of their keys.
type topic[T any] struct {
	anyBinding
	root  node[T]
	visit uint64
	// now and next are the sets of nodes of a match, kept to save allocation.
	now, next []*node[T]
}

type node[T any] struct {
	bindings list[T]
	children map[string]*node[T]
	hash     bool   // it was reached by "#"
	visit    uint64 // the last set that it was put in
}

func words(key string) []string {
	if key == "" { // the empty key has no words
		return nil
	}
	return strings.Split(key, ".")
}

func (t *topic[T]) Bind(b *Binding[T]) {
	n := &t.root
	for _, word := range words(b.Key) {
		if n.children == nil {
			n.children = map[string]*node[T]{}
		}
		if n.children[word] == nil {
			n.children[word] = &node[T]{hash: word == "#"}
		}
		n = n.children[word]
	}
	n.bindings.Bind(b)
}

func (t *topic[T]) Unbind(b *Binding[T]) { t.root.remove(words(b.Key), b) }

func (n *node[T]) remove(path []string, b *Binding[T]) (empty bool) {
	if len(path) == 0 {
		n.bindings.Unbind(b)
	} else if n.children[path[0]].remove(path[1:], b) {
		delete(n.children, path[0])
	}
	return len(n.bindings) == 0 && len(n.children) == 0
}

func (t *topic[T]) Route(out []T, m *message.Message) []T {
	for key := range m.Keys {
		out = t.matchKey(out, key)
	}
	return out
}

// matchKey follows all the ways to read a topic key at once, so that a pattern
// with many "#" costs no more than its length for each word.
func (t *topic[T]) matchKey(out []T, key string) []T {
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
		out = n.bindings.Route(out, nil)
	}
	return out
}

// reach adds a node to the next set, and any "#" after it, which may match no word.
func (t *topic[T]) reach(n *node[T]) {
	for ; n != nil && n.visit != t.visit; n = n.children["#"] {
		n.visit = t.visit
		t.next = append(t.next, n)
	}
}
