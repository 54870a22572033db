package verdicts

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
)

// Generate returns n different changes to the sound files whose names match a pattern, such as *.json.
func Generate(testdata, pattern string, seed uint64, n int) ([]Case, error) {
	paths, err := filepath.Glob(filepath.Join(testdata, "sound", pattern))
	if err != nil {
		return nil, err
	}
	var sound []Case
	for _, path := range paths {
		lines, err := soundLines(testdata, filepath.Base(path))
		if err != nil {
			return nil, err
		}
		for i, line := range lines {
			// A line is drawn as often as it has fields.
			for range max(1, strings.Count(line, `":`)) {
				sound = append(sound, Case{filepath.Base(path), i + 1, line})
			}
		}
	}
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	var cases []Case
	for tries := 0; len(cases) < n; tries++ {
		if sound == nil || tries > 100*n {
			return nil, fmt.Errorf("the files that match %s do not give %d changes", pattern, n)
		}
		c := pick(d, sound...)
		before := c.Text
		switch filepath.Ext(c.File) {
		case ".json":
			c.Text = d.changeJSON(c.Text)
		case ".conf":
			c.Text = d.changeSetting(c.Text)
		default:
			c.Text = pick(d, "", d.misspell(c.Text), `"`+c.Text+`"`, c.Text+",", c.Text+" % ours", c.Text+" # ours", strings.ToUpper(c.Text))
		}
		if c.Text != before && !slices.Contains(cases, c) {
			cases = append(cases, c)
		}
	}
	return cases, nil
}

type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) misspell(word string) string {
	if len(word) < 2 {
		return word + "x"
	}
	i := d.IntN(len(word) - 1)
	return pick(d, word[:i]+word[i+1:], word[:i]+word[i+1:i+2]+word[i:i+1]+word[i+2:], word+"s", strings.ToUpper(word[:1])+word[1:])
}

func (d dice) changeSetting(line string) string {
	key, value, _ := strings.Cut(line, " = ")
	switch d.IntN(8) {
	case 0:
		return ""
	case 1:
		key = d.misspell(key)
	case 2:
		value = d.misspell(value)
	case 3:
		return pick(d, key+": "+value, key+" "+value, key+" =", key+"="+value, "  "+line+"  # ours", line+";", "; "+line, line+"\r")
	case 4:
		value = fmt.Sprintf(pick(d, `"%s"`, "'%s'", "'''%s'''", "%s%%", "%sMB", "%ss", "-%s", "%s.0", "$(%s)"), value)
	default:
		value = pick(d, "0", "1", "-1", "70000", "1.5", "true", "off", "none", "infinity", "undefined", "10m", "2GB", "(", "a b")
	}
	return key + " = " + value
}

// changeJSON changes a field of the object on a line, or the name of the section that the line opens.
func (d dice) changeJSON(line string) string {
	text, comma := strings.CutSuffix(line, ",")
	var object map[string]any
	if json.Unmarshal([]byte(text), &object) != nil {
		if name, rest, found := strings.Cut(strings.TrimPrefix(line, `"`), `"`); found {
			return `"` + d.misspell(name) + `"` + rest
		}
		return line
	}
	d.changeField(object)
	changed, _ := json.Marshal(object) // it has only what JSON has
	if comma {
		changed = append(changed, ',')
	}
	return string(changed)
}

func (d dice) changeField(object map[string]any) {
	key := pick(d, slices.Sorted(maps.Keys(object))...)
	value := object[key]
	if inner, _ := value.(map[string]any); len(inner) > 0 && d.IntN(3) > 0 {
		d.changeField(inner)
		return
	}
	switch text, isText := value.(string); d.IntN(6) {
	case 0:
		delete(object, key)
	case 1:
		delete(object, key)
		object[d.misspell(key)] = value
	case 2: // a name that is misspelt dangles
		if object[key] = fmt.Sprint(value); isText {
			object[key] = d.misspell(text)
		}
	default:
		object[key] = pick[any](d, nil, true, false, 0, 7, -1, 1.5, "", "(", "${NAME}", []any{}, []any{value}, map[string]any{}, map[string]any{"a": 1})
	}
}
