package stream

import "sort"

// SegmentOf returns the number of the segment that holds an offset still in the log.
func (q *machine) SegmentOf(offset uint64) int {
	all := q.log.segments
	after := sort.Search(len(all), func(i int) bool { return all[i].first > offset })
	return all[after-1].number
}
