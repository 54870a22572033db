package conf

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
)

// table is written by settings.escript, which describes it.
//
//go:embed settings.tsv
var table string

// A schema has the kinds of value that each key of one version takes. In a key, "*" is a part that the user names.
type schema map[string]kinds

// pluginsRow is the key under which a schema has the plugins that come with its version.
const pluginsRow = "[plugins]"

var schemas = sync.OnceValue(func() map[string]schema {
	all := map[string]schema{}
	for line := range strings.Lines(table) {
		f := strings.Split(line, "\t")
		for _, version := range strings.Fields(f[1]) {
			if all[version] == nil {
				all[version] = schema{}
			}
			all[version][f[0]] = strings.Fields(f[2])
		}
	}
	return all
})

// patterns are the keys with a "*", of all versions, in their parts.
var patterns = sync.OnceValue(func() (all [][]string) {
	for line := range strings.Lines(table) {
		if key, _, _ := strings.Cut(line, "\t"); strings.Contains(key, "*") {
			all = append(all, parts(key))
		}
	}
	return all
})

var keyPart = regexp.MustCompile(`(?:\\\.|[^.])+`)

func parts(key string) []string { return keyPart.FindAllString(key, -1) }

// find returns the kinds of a key, or nil.
func (s schema) find(key string) kinds {
	if k := s[key]; k != nil {
		return k
	}
	own := parts(key)
	for _, pattern := range patterns() {
		if slices.EqualFunc(pattern, own, func(a, b string) bool { return a == "*" || a == b }) && s[strings.Join(pattern, ".")] != nil {
			return s[strings.Join(pattern, ".")]
		}
	}
	return nil
}

// meant returns the key that an unknown one is nearest to, or "".
func (s schema) meant(key string) string {
	own, plain := parts(key), map[string]string{}
	var candidates []string
	for known := range s {
		filled := strings.Split(known, ".")
		for i := range min(len(filled), len(own)) {
			if filled[i] == "*" {
				filled[i] = own[i]
			}
		}
		known = strings.Join(filled, ".")
		if max(len(known)-len(key), len(key)-len(known)) <= maxEdits {
			bare := strings.ReplaceAll(strings.ToLower(known), "_", "-") // as package spell compares them
			plain[bare], candidates = known, append(candidates, bare)
		}
	}
	slices.Sort(candidates)
	if nearest, edits := spell.Nearest(key, candidates); edits <= maxEdits {
		return plain[nearest]
	}
	return ""
}

const maxEdits = 3

// kinds are the alternatives for a value: "=WORD", or the name of a form, which for a number may go on ":LEAST:MOST".
// One that is "needs:KEY" is no alternative, and names a setting that must be there too.
type kinds []string

type valueForm struct {
	want  string
	takes func(value string) bool
}

var (
	integer  = regexp.MustCompile(`^[-+]?\d+$`)
	float    = regexp.MustCompile(`^[-+]?\d+[.,]\d+([eE][-+]?\d+)?$`)
	size     = regexp.MustCompile(`^([-+]?\d*\.?\d+)(KB|MB|GB|kb|mb|gb)?$`)
	amount   = regexp.MustCompile(`(?i)\d[kmgtp]i?b? *$`)
	duration = regexp.MustCompile(`^(\d*\.\d+|[1-9]\d*)(f|w|d|h|ms|m|s)`)
)

var valueForms = map[string]valueForm{
	"text":     {"text", func(string) bool { return true }},
	"path":     {"a path", func(string) bool { return true }}, // it is one on the node's machine, and not on this
	"latin1":   {"text with no character beyond Latin-1", func(v string) bool { return !strings.ContainsFunc(v, func(r rune) bool { return r > 0xff }) }},
	"integer":  {"a whole number", integer.MatchString},
	"size":     {"a number of bytes, which may end in KB, MB or GB", size.MatchString},
	"amount":   {"an amount such as 512MiB or 2GB", amount.MatchString},
	"float":    {"a number with a point, such as 0.6", float.MatchString},
	"fraction": {"a number between 0.0 and 1.0", func(v string) bool { return float.MatchString(v) && 0 < number(v) && number(v) < 1 }},
	"duration": {"a time with its unit, such as 90s or 1h30m", func(v string) bool { return milliseconds(v) >= 0 }},
	"ip":       {"an IP address", isIP},
	"address": {"an IP address and a port, such as 127.0.0.1:5672", func(v string) bool {
		colon := strings.LastIndex(v, ":")
		return colon > 0 && isIP(v[:colon]) && integer.MatchString(v[colon+1:]) && number(v[colon+1:]) >= 0
	}},
	"regex": {"a regular expression", func(v string) bool {
		_, err := policy.Compile(v)
		return v != "" && (err == nil || errors.Is(err, policy.ErrNotSimulated))
	}},
}

func isIP(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

// number reads a value of the forms integer, float and size.
func number(value string) float64 {
	unit := 0
	if parts := size.FindStringSubmatch(value); parts != nil {
		value, unit = parts[1], map[string]int{"KB": 10, "MB": 20, "GB": 30}[strings.ToUpper(parts[2])]
	}
	n, _ := strconv.ParseFloat(strings.Replace(value, ",", ".", 1), 64)
	return math.Ldexp(n, unit)
}

// milliseconds reads a duration, or returns -1.
func milliseconds(value string) (sum float64) {
	units := map[string]float64{"ms": 1, "s": 1e3, "m": 6e4, "h": 36e5, "d": 864e5, "w": 7 * 864e5, "f": 14 * 864e5}
	for {
		parts := duration.FindStringSubmatch(value)
		if parts == nil {
			return -1
		}
		sum += number(parts[1]) * units[parts[2]]
		if value = value[len(parts[0]):]; value == "" {
			return math.Ceil(sum)
		}
	}
}

func splitKind(kind string) (name, least, most string) {
	name, bounds, _ := strings.Cut(kind, ":")
	least, most, _ = strings.Cut(bounds, ":")
	return name, least, most
}

func (k kinds) take(value string) bool {
	return slices.ContainsFunc(k, func(kind string) bool {
		name, least, most := splitKind(kind)
		form, known := valueForms[name]
		return kind == "="+value || known && form.takes(value) && (least == "" || number(value) >= number(least)) && (most == "" || number(value) <= number(most))
	})
}

// String completes "it must be".
func (k kinds) String() string {
	var wants []string
	for _, kind := range k {
		switch name, least, most := splitKind(kind); {
		case name[0] == '=':
			wants = append(wants, kind[1:])
		case name == "needs":
		case most != "":
			wants = append(wants, fmt.Sprintf("%s from %s to %s", valueForms[name].want, least, most))
		case least != "":
			wants = append(wants, fmt.Sprintf("%s of %s or more", valueForms[name].want, least))
		default:
			wants = append(wants, valueForms[name].want)
		}
	}
	if last := len(wants) - 1; last > 0 {
		return strings.Join(wants[:last], ", ") + " or " + wants[last]
	}
	return wants[0]
}
