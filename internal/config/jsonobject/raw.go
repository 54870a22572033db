package jsonobject

import (
	"fmt"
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
