package script

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

// A verb is a kind of step.
type verb struct {
	name string
	syntax
	read func(*Step) op.Op
	// write returns nil for an operation that the verb does not stand for.
	write func(op.Op) *Step
}

// define makes a verb from the one description of how its step and its operation correspond.
func define[T op.Op](name string, layout func(*coder, *T)) verb {
	v := verb{name: name, syntax: syntax{options: options{}}}
	layout(&coder{syntax: &v.syntax}, new(T))
	v.read = func(s *Step) op.Op {
		var o T
		layout(&coder{step: s}, &o)
		return o
	}
	v.write = func(given op.Op) *Step {
		o, fits := given.(T)
		if !fits {
			return nil
		}
		c := &coder{step: &Step{Verb: name}, writing: true, fits: true}
		if layout(c, &o); !c.fits {
			return nil
		}
		return c.step
	}
	return v
}

// A coder does one of three things with the parts that a layout names: it notes
// them in a syntax, writes them to a step, or reads them from one.
type coder struct {
	syntax  *syntax
	step    *Step
	writing bool
	fits    bool // the operation being written has what the verb implies
	words   int  // read so far
}

func (c *coder) word(name string, v *string) {
	switch {
	case c.syntax != nil:
		c.syntax.words = append(c.syntax.words, name)
	case c.writing:
		c.step.Words = append(c.step.Words, *v)
	default:
		*v = c.step.Words[c.words]
		c.words++
	}
}

// countWord is a word that the parser has found to be a number.
func countWord[T uint16 | uint64](c *coder, name string, v *T) {
	word := strconv.FormatUint(uint64(*v), 10)
	c.word(name, &word)
	n, _ := strconv.ParseInt(word, 10, 64)
	*v = T(n)
}

func option[T comparable](c *coder, name string, check func(any) (any, error), v *T, fallback T) {
	switch {
	case c.syntax != nil:
		c.syntax.options[name] = check
	case !c.writing:
		*v = Option(c.step, name, fallback)
	case *v != fallback:
		put(&c.step.Options, name, *v)
	}
}

func number[T uint8 | uint64 | int64](c *coder, name string, check func(any) (any, error), v *T) {
	n := int64(*v)
	option(c, name, check, &n, 0)
	*v = T(n)
}

var flagNames = map[op.Flags]string{
	op.Durable: "durable", op.AutoDelete: "auto-delete", op.Exclusive: "exclusive", op.Internal: "internal",
	op.IfUnused: "if-unused", op.IfEmpty: "if-empty", op.Mandatory: "mandatory",
	op.AutoAck: "auto-ack", op.Multiple: "multiple", op.Requeue: "requeue", op.Global: "global",
}

// flags has an option for each flag that is on, or off, unless the step says otherwise.
func (c *coder) flags(v *op.Flags, on, off op.Flags) {
	for rest := on | off; rest != 0; rest &= rest - 1 {
		f := rest & -rest
		set := v.Has(f)
		option(c, flagNames[f], flag, &set, on.Has(f))
		*v |= f.If(set)
	}
}

// full is an option of the player's, which the operation does not have.
func (c *coder) full() { option(c, "full", flag, new(bool), false) }

// imply is a part that the verb itself gives.
func (c *coder) imply(v *bool, value bool) { c.fits, *v = c.fits && *v == value, value }

func (c *coder) implyFlag(v *op.Flags, f op.Flags) { c.fits, *v = c.fits && v.Has(f), *v|f }

func (c *coder) table(keys tableKeys, v *field.Table) {
	switch {
	case c.syntax != nil:
		c.syntax.table = keys
	case !c.writing:
		*v = c.step.Table
	case keys == headerKeys && len(*v) > 0:
		put(&c.step.Options, "headers", *v)
	default:
		for key, value := range *v {
			if keys != xKeys || strings.HasPrefix(key, "x-") { // no other can mean anything to the broker
				put(&c.step.Table, key, value)
			}
		}
	}
}

// Padding fills a body up to the size that a publish step asks for.
const Padding = "~"

// body reads nothing: the player makes one of each word.
func (c *coder) body(name string, v *[]byte) {
	label, size := string(bytes.TrimRight(*v, Padding)), int64(0)
	if len(label) < len(*v) {
		size = int64(len(*v))
	}
	c.word(name, &label)
	number(c, "size", upTo(MaxBodySize), &size)
}

func (c *coder) properties(p *message.Properties) {
	for _, property := range p.Shown() {
		switch v := property.Value.(type) {
		case *string:
			option(c, property.Name, text, v, "")
		case *uint8:
			number(c, property.Name, upTo(math.MaxUint8), v)
		case *int64:
			number(c, property.Name, integer, v)
		}
	}
	if c.table(headerKeys, &p.Headers); c.syntax != nil {
		c.syntax.options["headers"] = table
	}
}
