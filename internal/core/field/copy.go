package field

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"time"
)

const (
	// MaxDepth is how deep tables and arrays may nest, the outermost table included.
	MaxDepth = 64
	// MaxValues is how many values one table may hold at all depths. It is more
	// than fit in a frame, and stops a table that shares its parts from exploding.
	MaxValues = 1 << 17
	// MaxShortString is the length in bytes of AMQP's longest name or key.
	MaxShortString = 255
)

var (
	errTooDeep = fmt.Errorf("nested more than %d deep, or contains itself", MaxDepth)
	errTooMany = fmt.Errorf("more than %d values", MaxValues)
)

// CopyTable returns a canonical deep copy of a caller's table, or says which
// entry AMQP cannot carry.
func CopyTable(t Table) (Table, error) {
	if t == nil {
		return nil, nil
	}
	c := copier{}
	return c.table(t, 1)
}

type copier struct{ values int }

func (c *copier) table(t Table, depth int) (Table, error) {
	out := make(Table, len(t))
	for _, key := range Keys(t) { // in order, so that the same mistake is always the one reported
		v, err := c.value(t[key], depth)
		if err == nil && len(key) > MaxShortString {
			err = fmt.Errorf("key is longer than %d bytes", MaxShortString)
		}
		if err != nil {
			if depth > 1 && (errors.Is(err, errTooDeep) || errors.Is(err, errTooMany)) {
				return nil, err
			}
			return nil, fmt.Errorf("%.60q: %w", key, err)
		}
		out[key] = v
	}
	return out, nil
}

func (c *copier) value(v any, depth int) (any, error) {
	c.values++
	if c.values > MaxValues {
		return nil, errTooMany
	}
	switch x := v.(type) {
	case nil, bool, int8, uint8, int16, uint16, int32, uint32, int64, float32, float64, string, Decimal:
		return v, nil
	case int: // amqp091-go sends 32 bits; a larger number is kept whole
		if int(int32(x)) == x {
			return int32(x), nil
		}
		return int64(x), nil
	case []byte:
		return bytes.Clone(x), nil
	case time.Time:
		return time.Unix(x.Unix(), 0).UTC(), nil
	case []any:
		if depth >= MaxDepth {
			return nil, errTooDeep
		}
		out := make([]any, len(x))
		for i, item := range x {
			var err error
			if out[i], err = c.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return out, nil
	}
	if t, ok := AsTable(v); ok {
		if depth >= MaxDepth {
			return nil, errTooDeep
		}
		return c.table(t, depth+1)
	}
	if d, ok := convert[Decimal](v); ok {
		return d, nil
	}
	return nil, fmt.Errorf("an AMQP table cannot hold a value of type %T", v)
}

// AsTable returns v as a Table if it is one under any name, such as amqp.Table.
func AsTable(v any) (Table, bool) { return convert[Table](v) }

func convert[T Table | Decimal](v any) (out T, ok bool) {
	value, want := reflect.ValueOf(v), reflect.TypeFor[T]()
	if !value.IsValid() || !value.Type().AssignableTo(want) {
		return out, false
	}
	return value.Convert(want).Interface().(T), true
}

// Rewrite returns a deep copy of a canonical value, with each part replaced by
// what f makes of it. f sees a table or an array after its items.
func Rewrite(v any, f func(any) any) any {
	switch v := v.(type) {
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = Rewrite(item, f)
		}
		return f(out)
	case Table:
		out := make(Table, len(v))
		for key, item := range v {
			out[key] = Rewrite(item, f)
		}
		return f(out)
	}
	return f(v)
}

// Clone returns a deep copy of a canonical table.
func Clone(t Table) Table {
	if t == nil {
		return nil
	}
	return CloneValue(t).(Table)
}

// CloneValue returns a deep copy of a canonical value.
func CloneValue(v any) any {
	return Rewrite(v, func(part any) any {
		if b, ok := part.([]byte); ok {
			return bytes.Clone(b)
		}
		return part
	})
}
