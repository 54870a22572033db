package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

var (
	errTooDeep   = fmt.Errorf("a table is nested more than %d deep", field.MaxDepth)
	errNotFinite = errors.New("a table holds NaN or an infinity")
)

// Entries decodes a table that has no length before it, as AMQPLAIN sends one.
func (d *Decoder) Entries(data []byte) (field.Table, error) {
	c := coder{Decoder: d, buf: data}
	t := c.takeEntries(1)
	return t, c.finish()
}

// enter narrows the input to the table or array that comes next, and returns what follows it.
func (c *coder) enter(depth int) (rest []byte) {
	if depth > field.MaxDepth {
		c.fail(errTooDeep)
	}
	inner := c.take(c.takeUint(4))
	rest, c.buf = c.buf, inner
	return rest
}

func (c *coder) leave(rest []byte) {
	if c.err == nil {
		c.buf = rest
	}
}

// takeTable returns nil for an empty table, which most arguments are.
func (c *coder) takeTable(depth int) field.Table {
	rest := c.enter(depth)
	t := c.takeEntries(depth)
	c.leave(rest)
	return t
}

func (c *coder) takeEntries(depth int) (t field.Table) {
	for len(c.buf) > 0 {
		if t == nil {
			t = field.Table{}
		}
		key := c.intern(c.take(c.takeUint(1)))
		v := c.takeValue(depth)
		if _, repeated := t[key]; !repeated { // RabbitMQ's look-ups find the first
			t[key] = v
		}
	}
	return t
}

func (c *coder) takeValue(depth int) any {
	switch kind := byte(c.takeUint(1)); kind {
	case 'V':
		return nil
	case 't':
		return c.takeUint(1) != 0
	case 'b':
		return int8(c.takeUint(1))
	case 'B':
		return uint8(c.takeUint(1))
	case 's':
		return int16(c.takeUint(2))
	case 'u':
		return uint16(c.takeUint(2))
	case 'I':
		return int32(c.takeUint(4))
	case 'i':
		return uint32(c.takeUint(4))
	case 'l', 'L':
		return int64(c.takeUint(8))
	case 'f':
		f := math.Float32frombits(uint32(c.takeUint(4)))
		c.checkFinite(float64(f))
		return f
	case 'd':
		f := math.Float64frombits(c.takeUint(8))
		c.checkFinite(f)
		return f
	case 'D':
		return field.Decimal{Scale: uint8(c.takeUint(1)), Value: int32(c.takeUint(4))}
	case 'S':
		return string(c.take(c.takeUint(4)))
	case 'x':
		return bytes.Clone(c.take(c.takeUint(4)))
	case 'T':
		return time.Unix(int64(c.takeUint(8)), 0).UTC()
	case 'A':
		items := []any{}
		rest := c.enter(depth + 1)
		for len(c.buf) > 0 {
			items = append(items, c.takeValue(depth+1))
		}
		c.leave(rest)
		return items
	case 'F':
		if t := c.takeTable(depth + 1); t != nil {
			return t
		}
		return field.Table{}
	default:
		c.fail(fmt.Errorf("a table holds a value of unknown type %q", kind))
		return nil
	}
}

// checkFinite refuses what Erlang has no number for. RabbitMQ drops the connection too.
func (c *coder) checkFinite(f float64) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		c.fail(errNotFinite)
	}
}

// appendTable appends a canonical table, its keys in order.
func appendTable(dst []byte, t field.Table) []byte {
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	for _, key := range field.Keys(t) {
		dst = appendValue(appendShortString(dst, key), t[key])
	}
	return putLength(dst, start)
}

func putLength(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// fixedKinds has the type code of each value that encoding/binary writes as AMQP does, by its field.TypeName.
var fixedKinds = map[string]byte{
	"bool": 't', "byte": 'b', "unsignedbyte": 'B', "short": 's', "unsignedshort": 'u',
	"signedint": 'I', "unsignedint": 'i', "long": 'l', "float": 'f', "double": 'd', "decimal": 'D',
}

func appendValue(dst []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return appendLong(append(dst, 'S'), v)
	case []byte:
		return appendLong(append(dst, 'x'), v)
	case time.Time:
		return binary.BigEndian.AppendUint64(append(dst, 'T'), uint64(v.Unix()))
	case []any:
		start := len(dst) + 1
		dst = append(dst, 'A', 0, 0, 0, 0)
		for _, item := range v {
			dst = appendValue(dst, item)
		}
		return putLength(dst, start)
	case field.Table:
		return appendTable(append(dst, 'F'), v)
	}
	if kind, ok := fixedKinds[field.TypeName(v)]; ok {
		dst, _ = binary.Append(append(dst, kind), binary.BigEndian, v) // it fails only for other types
		return dst
	}
	return append(dst, 'V')
}
