package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

var (
	errLength = errors.New("fields do not fill the frame exactly")
	errUTF8   = errors.New("Malformed UTF-8 in shortstr") //nolint:staticcheck // RabbitMQ's text
)

// Decoder decodes one connection's frames. It remembers recent short strings, so
// that a stream of like messages allocates none. The zero value is ready to use.
type Decoder struct {
	recent [32]string
}

func (d *Decoder) intern(b []byte) string {
	if len(b) == 0 {
		return ""
	}
	slot := &d.recent[(len(b)+int(b[0])*3+int(b[len(b)-1])*7)%len(d.recent)]
	if *slot != string(b) {
		*slot = string(b)
	}
	return *slot
}

// A coder moves fields between variables and bytes in either direction, so that
// each layout is written down once. It encodes unless it has a Decoder.
type coder struct {
	*Decoder
	buf []byte // encoding: the output so far; decoding: the input that is left
	err error  // the first decoding fault; fields after it read as zero
}

func (c *coder) decoding() bool { return c.Decoder != nil }

func (c *coder) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.buf = nil
}

// finish returns the outcome of decoding.
func (c *coder) finish() error {
	if len(c.buf) > 0 {
		c.fail(errLength)
	}
	return c.err
}

func (c *coder) take(n uint64) []byte {
	if n > uint64(len(c.buf)) {
		c.fail(errLength)
		return nil
	}
	b := c.buf[:n]
	c.buf = c.buf[n:]
	return b
}

func (c *coder) takeUint(size uint64) (n uint64) {
	for _, b := range c.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// zeros stand in for a number that is not there.
var zeros [8]byte

func (c *coder) takeFixed(n int) []byte {
	if b := c.buf; n <= len(b) {
		c.buf = b[n:]
		return b
	}
	c.fail(errLength)
	return zeros[:]
}

func (c *coder) octet(v *uint8) {
	if c.decoding() {
		*v = c.takeFixed(1)[0]
	} else {
		c.buf = append(c.buf, *v)
	}
}

func (c *coder) short(v *uint16) {
	if c.decoding() {
		*v = binary.BigEndian.Uint16(c.takeFixed(2))
	} else {
		c.buf = binary.BigEndian.AppendUint16(c.buf, *v)
	}
}

func (c *coder) long(v *uint32) {
	if c.decoding() {
		*v = binary.BigEndian.Uint32(c.takeFixed(4))
	} else {
		c.buf = binary.BigEndian.AppendUint32(c.buf, *v)
	}
}

func (c *coder) longLong(v *uint64) {
	if c.decoding() {
		*v = binary.BigEndian.Uint64(c.takeFixed(8))
	} else {
		c.buf = binary.BigEndian.AppendUint64(c.buf, *v)
	}
}

// bits packs up to eight flags into an octet, the first in its lowest bit.
func (c *coder) bits(flags ...*bool) {
	var packed uint8
	for i, flag := range flags {
		if *flag {
			packed |= 1 << i
		}
	}
	if c.octet(&packed); c.decoding() {
		for i, flag := range flags {
			*flag = packed&(1<<i) != 0
		}
	}
}

func (c *coder) shortString(v *string) {
	if c.decoding() {
		*v = c.intern(c.take(c.takeUint(1)))
	} else {
		c.buf = appendShortString(c.buf, *v)
	}
}

// name is a short string that must be UTF-8. RabbitMQ checks those of every
// method that has no content.
func (c *coder) name(v *string) {
	if c.shortString(v); c.decoding() && !utf8.ValidString(*v) {
		c.fail(errUTF8)
	}
}

func (c *coder) longString(v *string) {
	if c.decoding() {
		*v = string(c.take(c.takeUint(4)))
	} else {
		c.buf = appendLong(c.buf, *v)
	}
}

func (c *coder) table(v *field.Table) {
	if c.decoding() {
		*v = c.takeTable(1)
	} else {
		c.buf = appendTable(c.buf, *v)
	}
}

// appendShortString cuts a text that is too long, as RabbitMQ cuts its errors.
func appendShortString(dst []byte, s string) []byte {
	if len(s) > field.MaxShortString {
		const more = "..."
		s = strings.ToValidUTF8(s[:field.MaxShortString-len(more)], "") + more
	}
	return append(append(dst, byte(len(s))), s...)
}

func appendLong[T string | []byte](dst []byte, s T) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(s))), s...)
}

// octets writes bytes as Erlang prints a binary.
func octets(b []byte) string {
	if slices.ContainsFunc(b, func(c byte) bool { return c < ' ' || c > '~' }) {
		return "<<" + strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", b), "[]"), " ", ",") + ">>"
	}
	return field.Term(b)
}
