// Package heap keeps a slice with its least item first. Unlike container/heap it
// boxes no item, and needs no type with five methods. A sorted slice is a heap too.
package heap

// Push adds an item.
func Push[T any](h *[]T, item T, compare func(a, b T) int) {
	s, i := append(*h, item), len(*h)
	for ; i > 0 && compare(item, s[(i-1)/2]) < 0; i = (i - 1) / 2 {
		s[i] = s[(i-1)/2]
	}
	s[i], *h = item, s
}

// Pop removes the least item, which must exist, and returns it.
func Pop[T any](h *[]T, compare func(a, b T) int) T {
	s, n, i := *h, len(*h)-1, 0
	least, last := s[0], s[n]
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && compare(s[child+1], s[child]) < 0 {
			child++
		}
		if compare(s[child], last) >= 0 {
			break
		}
		s[i] = s[child]
	}
	s[i] = last
	clear(s[n:])
	*h = s[:n]
	return least
}
