package engine

import (
	"cmp"
	"maps"
	"slices"
)

// A numbered thing knows its place in the order of creation.
type numbered struct{ serial uint64 }

func (n numbered) order() uint64 { return n.serial }

type ordered interface {
	comparable
	order() uint64
}

func byOrder[T ordered](a, b T) int { return cmp.Compare(a.order(), b.order()) }

// oldestFirst returns a map's values in the order of their creation.
func oldestFirst[K comparable, V ordered](m map[K]V) []V {
	return slices.SortedFunc(maps.Values(m), byOrder)
}

// A set is visited in the order of its members' creation. The zero value is empty.
type set[T ordered] map[T]struct{}

func (s *set[T]) add(member T) { put(s, member, struct{}{}) }

func (s set[T]) list() []T { return slices.SortedFunc(maps.Keys(s), byOrder) }

// put makes the map at its first entry, as most stay empty.
func put[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}

// byName returns a map's values in the order of their keys.
func byName[V any](m map[string]V) []V {
	values := make([]V, 0, len(m))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[name])
	}
	return values
}

// reuse empties a scratch slice, and lets go of one that a burst has made large.
func reuse[T any](s []T) []T {
	if cap(s) > 4096 {
		return nil
	}
	clear(s)
	return s[:0]
}
