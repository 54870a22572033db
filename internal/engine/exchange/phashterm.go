package exchange

import (
	"math"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// This file is phash2 of the Erlang terms that RabbitMQ reads table values into.
// Each function goes on from the hash so far.

// The multiples of golden that tell one sort of term from another.
const (
	saltSmall    = 1
	saltEnd      = 2
	saltAtom     = 3
	saltTuple    = 9
	saltNegative = 10
	saltPositive = 11
	saltFloat    = 12
)

func hashWords(h, x, y, salt uint32) uint32 { return mixed(golden*salt+x, golden*salt+y, h) }

func hashEnd(h uint32) uint32 {
	const emptyList = 2 // the tag of a list's end
	return hashWords(h, emptyList, 0, saltEnd)
}

func hashValue(h uint32, value any) uint32 {
	switch v := value.(type) {
	case nil:
		return hashAtom(h, "undefined")
	case bool:
		return hashAtom(h, field.Term(v))
	case string:
		return hashBinary(h, v)
	case []byte:
		return hashBinary(h, string(v))
	case float32:
		return hashValue(h, float64(v))
	case float64:
		if v == 0 {
			v = 0 // not -0
		}
		bits := math.Float64bits(v)
		return hashWords(h, uint32(bits>>32), uint32(bits), saltFloat)
	case time.Time:
		return hashInteger(h, v.Unix())
	case field.Decimal:
		return hashInteger(hashInteger(hashWords(h, 2, 0, saltTuple), int64(v.Scale)), int64(uint32(v.Value)))
	case []any:
		return hashEnd(hashItems(h, v))
	case field.Table:
		return hashEnd(hashEntries(h, v, field.Keys(v)))
	}
	n, _ := field.Int(value)
	return hashInteger(h, n)
}

// hashItems takes each as {Type, Value}.
func hashItems(h uint32, items []any) uint32 {
	for _, v := range items {
		h = hashValue(hashAtom(hashWords(h, 2, 0, saltTuple), field.TypeName(v)), v)
	}
	return h
}

// hashEntries takes each as {Key, Type, Value}.
func hashEntries(h uint32, t field.Table, keys []string) uint32 {
	for _, key := range keys {
		h = hashValue(hashAtom(hashBinary(hashWords(h, 3, 0, saltTuple), key), field.TypeName(t[key])), t[key])
	}
	return h
}

func hashInteger(h uint32, n int64) uint32 {
	const small = 1 << 27
	switch {
	case n >= small:
		return hashWords(h, uint32(n), uint32(n>>32), saltPositive)
	case n < -small:
		return hashWords(h, uint32(-n), uint32(uint64(-n)>>32), saltNegative)
	case n < 0:
		h = hashWords(h, uint32(-n), 0, saltSmall)
	}
	return hashWords(h, uint32(n), 0, saltSmall)
}

// hashAtom rests on the PJW hash of the name.
func hashAtom(h uint32, name string) uint32 {
	var own uint32
	for i := range len(name) {
		own = own<<4 + uint32(name[i])
		top := own & 0xf0000000
		own ^= top>>24 ^ top
	}
	if h == 0 {
		return own
	}
	return hashWords(h, own, 0, saltAtom)
}
