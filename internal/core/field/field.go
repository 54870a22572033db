// Package field handles the values of AMQP tables.
//
// A value is canonical if it is nil, bool, int8, uint8, int16, uint16, int32,
// uint32, int64, float32, float64, Decimal, string, []byte, time.Time, []any or
// Table. [CopyTable] makes a caller's values so; the rest expects them so.
package field

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"
)

// Table is an AMQP field table.
type Table = map[string]any

// Decimal is an AMQP decimal. It is unnamed so that it is assignable to and
// from a client library's own type.
type Decimal = struct {
	Scale uint8
	Value int32
}

// Int returns the value of an integer of any width.
func Int(v any) (int64, bool) {
	switch n := v.(type) {
	case int8, int16, int32:
		return reflect.ValueOf(n).Int(), true
	case uint8, uint16, uint32:
		return int64(reflect.ValueOf(n).Uint()), true
	case int64:
		return n, true
	}
	return 0, false
}

var typeNames = map[reflect.Type]string{
	reflect.TypeFor[bool]():      "bool",
	reflect.TypeFor[int8]():      "byte",
	reflect.TypeFor[uint8]():     "unsignedbyte",
	reflect.TypeFor[int16]():     "short",
	reflect.TypeFor[uint16]():    "unsignedshort",
	reflect.TypeFor[int32]():     "signedint",
	reflect.TypeFor[uint32]():    "unsignedint",
	reflect.TypeFor[int64]():     "long",
	reflect.TypeFor[float32]():   "float",
	reflect.TypeFor[float64]():   "double",
	reflect.TypeFor[Decimal]():   "decimal",
	reflect.TypeFor[string]():    "longstr",
	reflect.TypeFor[[]byte]():    "binary",
	reflect.TypeFor[time.Time](): "timestamp",
	reflect.TypeFor[[]any]():     "array",
	reflect.TypeFor[Table]():     "table",
}

// TypeName returns RabbitMQ's name for the type of v.
func TypeName(v any) string { return cmp.Or(typeNames[reflect.TypeOf(v)], "void") }

// Equivalent reports whether RabbitMQ takes a and b for one value: it ignores
// the width of a number, though not inside an array or a table.
func Equivalent(a, b any) bool {
	switch x := widen(a).(type) {
	case int64, float64, string, bool, nil:
		return x == widen(b)
	}
	return reflect.DeepEqual(a, b)
}

func widen(v any) any {
	switch v := v.(type) {
	case float32:
		return float64(v)
	case []byte:
		return string(v)
	}
	if n, ok := Int(v); ok {
		return n
	}
	return v
}

// Keys returns the table's keys in order.
func Keys(t Table) []string {
	keys := slices.AppendSeq(make([]string, 0, len(t)), maps.Keys(t))
	slices.Sort(keys)
	return keys
}

// Size returns the bytes that a value takes on the wire, without its type's tag.
func Size(v any) int {
	size := 4 // the length in front
	switch v := v.(type) {
	case nil:
		return 0
	case Decimal:
		return 5
	case time.Time:
		return 8
	case string:
		size += len(v)
	case []byte:
		size += len(v)
	case []any:
		for _, item := range v {
			size += 1 + Size(item)
		}
	case Table:
		for key, item := range v {
			size += 1 + len(key) + 1 + Size(item)
		}
	default:
		return int(reflect.TypeOf(v).Size())
	}
	return size
}

// Footprint returns about how much memory a canonical value takes, the same on every machine.
func Footprint(v any) int {
	size := 16
	switch v := v.(type) {
	case string:
		size += len(v)
	case []byte:
		size += 8 + len(v)
	case []any:
		size += 8
		for _, item := range v {
			size += 16 + Footprint(item)
		}
	case Table:
		size += 32
		if len(v) > 0 {
			size += 288 // a map has room for eight entries at least
		}
		for key, item := range v {
			size += 64 + len(key) + Footprint(item)
		}
	}
	return size
}
