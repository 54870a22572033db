package jsonobject

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// An Object is a JSON object. A field that is null counts as absent. Reading one
// as the wrong type gives a zero value, and Err reports the first such fault.
// The zero value is empty.
type Object struct {
	fields map[string]any
	parent *Object
	err    error
	// Form is what [textfile.Form] says of the document, if the object is one.
	Form string
}

// Err returns the first fault found in the object, or in those that its Object method returned.
func (o *Object) Err() error { return o.err }

func (o *Object) fail(err error) {
	for ; o != nil; o = o.parent {
		o.err = cmp.Or(o.err, err)
	}
}

func (o *Object) mismatch(key, want string) {
	o.fail(fmt.Errorf("%q is %s, and must be %s", key, describe(o.fields[key]), want))
}

func describe(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("the text %.60q", v)
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	}
	return fmt.Sprintf("%.60s", fmt.Sprint(value))
}

// Keys returns the names of the fields, in order.
func (o *Object) Keys() []string { return field.Keys(o.fields) }

// Has reports whether a field is present.
func (o *Object) Has(key string) bool { return o.fields[key] != nil }

// Need makes it a fault for any of the fields to be absent.
func (o *Object) Need(keys ...string) {
	for _, key := range keys {
		if !o.Has(key) {
			o.fail(fmt.Errorf("%q is missing", key))
		}
	}
}

// Text returns a field that is text.
func (o *Object) Text(key, absent string) string {
	if !o.Has(key) {
		return absent
	}
	text, isText := o.fields[key].(string)
	if !isText {
		o.mismatch(key, "text")
	}
	return text
}

// Bool returns a field that is true or false, with or without quotes.
func (o *Object) Bool(key string, absent bool) bool {
	switch o.fields[key] {
	case nil:
		return absent
	case true, "true":
		return true
	case false, "false":
	default:
		o.mismatch(key, "true or false")
	}
	return false
}

// Int returns a field that is a whole number.
func (o *Object) Int(key string, absent int64) int64 {
	if !o.Has(key) {
		return absent
	}
	number, _ := o.fields[key].(json.Number)
	n, err := number.Int64()
	if err != nil {
		o.mismatch(key, "a whole number")
	}
	return n
}

// Count returns a field that is a whole number from 0 to most, with or without quotes.
func (o *Object) Count(key string, absent, most int64) int64 {
	if !o.Has(key) {
		return absent
	}
	n, err := strconv.ParseInt(fmt.Sprint(o.fields[key]), 10, 64)
	if err != nil || n < 0 || n > most {
		o.mismatch(key, fmt.Sprintf("a whole number from 0 to %d", most))
		return 0
	}
	return n
}

// Words returns a field that is a list of texts, or one text with commas.
func (o *Object) Words(key string) (words []string) {
	list, isList := o.fields[key].([]any)
	if !isList {
		return strings.FieldsFunc(o.Text(key, ""), func(r rune) bool { return r == ',' || r == ' ' })
	}
	for _, item := range list {
		word, isText := item.(string)
		if !isText {
			o.mismatch(key, "a list of texts")
		}
		words = append(words, word)
	}
	return words
}

// Object returns a field that is an object. Erlang writes an empty one as [].
func (o *Object) Object(key string) *Object {
	fields, isObject := o.fields[key].(map[string]any)
	if list, isList := o.fields[key].([]any); o.Has(key) && !isObject && (!isList || len(list) > 0) {
		o.mismatch(key, "an object")
	}
	return &Object{fields: fields, parent: o}
}

// List returns a field that is a list of objects. Each keeps its own faults.
func (o *Object) List(key string) (objects []*Object) {
	list, isList := o.fields[key].([]any)
	if o.Has(key) && !isList {
		o.mismatch(key, "a list")
	}
	for i, item := range list {
		fields, isObject := item.(map[string]any)
		objects = append(objects, &Object{fields: fields})
		if !isObject {
			objects[i].fail(fmt.Errorf("entry %d of %q is %s, and must be an object", i+1, key, describe(item)))
		}
	}
	return objects
}

// Table returns a new canonical table of a field that is an object. A number
// with a point or an exponent is a float, and any other an integer.
func (o *Object) Table(key string) field.Table {
	value, err := tableValue(o.Object(key).fields)
	table, _ := value.(field.Table)
	if err == nil {
		table, err = field.CopyTable(table)
	}
	if err != nil {
		o.fail(fmt.Errorf("%q: %w", key, err))
	}
	return table
}

func tableValue(value any) (_ any, err error) {
	switch v := value.(type) {
	case nil:
		return nil, errors.New("RabbitMQ does not allow null here")
	case json.Number:
		if strings.ContainsAny(v.String(), ".eE") {
			value, err = v.Float64()
		} else {
			value, err = v.Int64()
		}
		if err != nil {
			return nil, fmt.Errorf("%s does not fit in 64 bits", describe(v))
		}
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			if list[i], err = tableValue(item); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		table := make(field.Table, len(v))
		for _, key := range field.Keys(v) {
			if table[key], err = tableValue(v[key]); err != nil {
				return nil, fmt.Errorf("%.60q: %w", key, err)
			}
		}
		return table, nil
	}
	return value, nil
}
