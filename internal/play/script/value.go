package script

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

var (
	integerPattern = regexp.MustCompile(`^[-+]?\d+$`)
	floatPattern   = regexp.MustCompile(`^-?\d+\.\d+$`)
	castPattern    = regexp.MustCompile(`^(u?int(?:8|16|32)|float(?:32|64)|decimal|timestamp|bytes)\((.*)\)$`)
)

func parseValue(source string) (any, error) {
	r := valueReader{}
	return r.value(source, 1)
}

// A valueReader counts values, to refuse too many before it has built them.
type valueReader struct{ values int }

func (r *valueReader) value(source string, depth int) (any, error) {
	if r.values++; r.values > field.MaxValues {
		return nil, fmt.Errorf("more than %d values", field.MaxValues)
	}
	if s, ok := unquote(source); ok {
		return s, nil
	}
	isArray := strings.HasPrefix(source, "[") && strings.HasSuffix(source, "]")
	isTable := source == "{}" || strings.HasPrefix(source, "{") && strings.Contains(source, "=")
	switch {
	case (isArray || isTable) && depth >= field.MaxDepth:
		return nil, fmt.Errorf("nested more than %d deep", field.MaxDepth)
	case isArray:
		return r.array(source, depth)
	case isTable:
		return r.table(source, depth)
	}
	return scalar(source)
}

func (r *valueReader) array(source string, depth int) (any, error) {
	items := []any{}
	for rest := source[1 : len(source)-1]; rest != ""; {
		var item string
		if item, rest, _ = cutOutside(rest, ','); item == "" {
			continue
		}
		value, err := r.value(item, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, value)
	}
	return items, nil
}

func (r *valueReader) table(source string, depth int) (any, error) {
	if !strings.HasSuffix(source, "}") {
		return nil, fmt.Errorf("the table %s is not closed; write it with no spaces, as in {a=1,b=2}", brief(source))
	}
	t := field.Table{}
	for rest := source[1 : len(source)-1]; rest != ""; {
		var entry string
		entry, rest, _ = cutOutside(rest, ',')
		key, item, ok := cutOutside(entry, '=')
		if !ok {
			return nil, fmt.Errorf("the table entry %s is not key=value", brief(entry))
		}
		if s, ok := unquote(key); ok {
			key = s
		}
		var err error
		if t[key], err = r.value(item, depth+1); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// cutOutside is [strings.Cut] for a separator outside quotes and brackets.
func cutOutside(s string, separator byte) (before, after string, found bool) {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			i += max(quotedLength(s[i:])-1, 0)
		case c == '[' || c == '{':
			depth++
		case (c == ']' || c == '}') && depth > 0:
			depth--
		case c == separator && depth == 0:
			return s[:i], s[i+1:], true
		}
	}
	return s, "", false
}

func scalar(source string) (any, error) {
	switch {
	case source == "true" || source == "false":
		return source == "true", nil
	case source == "null":
		return nil, nil
	case integerPattern.MatchString(source):
		if n, err := strconv.ParseInt(source, 10, 64); err == nil {
			return n, nil
		}
	case floatPattern.MatchString(source):
		f, _ := strconv.ParseFloat(source, 64) // too large a number is infinity
		return f, nil
	}
	if m := castPattern.FindStringSubmatch(source); m != nil {
		value, err := cast(m[1], m[2])
		if err != nil {
			return nil, fmt.Errorf("%s is not a valid %s", brief(m[2]), m[1])
		}
		return value, nil
	}
	return source, checkBare(source)
}

func cast(kind, source string) (any, error) {
	switch kind {
	case "int8":
		return parseInteger[int8](source)
	case "int16":
		return parseInteger[int16](source)
	case "int32":
		return parseInteger[int32](source)
	case "uint8":
		return parseInteger[uint8](source)
	case "uint16":
		return parseInteger[uint16](source)
	case "uint32":
		return parseInteger[uint32](source)
	case "float32":
		f, err := strconv.ParseFloat(source, 32)
		return float32(f), err
	case "float64":
		return strconv.ParseFloat(source, 64)
	case "timestamp":
		seconds, err := parseInteger[int64](source)
		return time.Unix(seconds, 0).UTC(), err
	case "decimal":
		whole, fraction, _ := strings.Cut(source, ".")
		n, err := parseInteger[int32](whole + fraction)
		if len(fraction) > math.MaxUint8 {
			err = strconv.ErrRange
		}
		return field.Decimal{Scale: uint8(len(fraction)), Value: n}, err
	}
	return hex.DecodeString(source)
}

func parseInteger[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](source string) (T, error) {
	n, err := strconv.ParseInt(source, 10, 64)
	if int64(T(n)) != n {
		err = errors.Join(err, strconv.ErrRange)
	}
	return T(n), err
}
