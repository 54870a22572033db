package jsonobject

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"
)

// Secret returns a field that is text. If it is not, the fault does not show its value.
func (o *Object) Secret(key string) string {
	text, isText := o.fields[key].(string)
	if o.Has(key) && !isText {
		o.fail(fmt.Errorf("%q must be text", key))
	}
	return text
}

// Raw returns a field of any type as JSON.
func (o *Object) Raw(key string) string { return strings.TrimSpace(string(Write(o.fields[key], ""))) }

// Apart returns the same object, with faults of its own.
func (o *Object) Apart() *Object { return &Object{fields: o.fields} }

// A Kind is a set of JSON's types, and of the lack of a field.
type Kind int

// The kinds.
const (
	Absent Kind = 1 << iota
	Null
	Boolean
	Number
	Text
	List
	Map
)

// Is reports whether a field is of one of the kinds.
func (o *Object) Is(key string, kinds Kind) bool {
	value, present := o.fields[key]
	kind := Absent
	switch value.(type) {
	case bool:
		kind = Boolean
	case json.Number:
		kind = Number
	case string:
		kind = Text
	case []any:
		kind = List
	case map[string]any:
		kind = Map
	default:
		if present {
			kind = Null
		}
	}
	return kinds&kind != 0
}

// Must makes it a fault for a field to be of none of the kinds. The fault says that it must be what want says.
func (o *Object) Must(key string, kinds Kind, want string) {
	switch {
	case o.Is(key, kinds):
	case o.Is(key, Absent):
		o.fail(fmt.Errorf("%q is missing, and must be %s", key, want))
	default:
		o.mismatch(key, want)
	}
}

// Rounded returns a field that is a number, rounded up.
func (o *Object) Rounded(key string) int64 {
	o.Must(key, Absent|Number, "a number")
	number, _ := o.fields[key].(json.Number)
	n, _ := number.Float64()
	return int64(math.Ceil(max(min(n, 1<<62), -1<<62)))
}

// Without returns a copy of the object that lacks some fields. Its faults count as this one's.
func (o *Object) Without(keys ...string) *Object {
	fields := maps.Clone(o.fields)
	for _, key := range keys {
		delete(fields, key)
	}
	return &Object{fields: fields, parent: o}
}
