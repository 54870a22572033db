package jsonobject

import (
	"bytes"
	"encoding/json"
	"math"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// Fields is an object to be written.
type Fields = map[string]any

// Write returns Fields, lists and plain values as JSON, with keys in order and a
// final newline. AMQP tables must have gone through FromTable.
func Write(value any, indent string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		panic(err) // only a value of the wrong Go type can cause it
	}
	return out.Bytes()
}

// FromTable converts a canonical table, so that a float still reads as one.
func FromTable(t field.Table) Fields { return field.Rewrite(t, fromValue).(Fields) }

func fromValue(value any) any {
	switch v := value.(type) {
	case []byte:
		return string(v)
	case time.Time:
		return v.Unix()
	case field.Decimal:
		return fromValue(float64(v.Value) / math.Pow10(int(v.Scale)))
	case float32:
		return fromValue(float64(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
		return json.Number(field.Term(v))
	}
	return value
}
