package player

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

func pad(label string, size int) []byte {
	body := bytes.Repeat([]byte(script.Padding), max(size, len(label)))
	copy(body, label)
	return body
}

func label(body []byte) []byte { return bytes.TrimRight(body, script.Padding) }

// describe writes a delivery on one line: briefly, or with every property and header.
func describe(d Delivery, full bool) string {
	parts := []string{script.Show(string(label(d.Body)))}
	if d.Redelivered {
		parts = append(parts, "redelivered")
	}
	if full {
		parts = append(parts, properties(d)...)
	}
	headers := d.Properties.Headers
	for _, key := range field.Keys(headers) {
		deaths, isList := headers[key].([]any)
		switch {
		case !full && key == "x-death" && isList:
			parts = append(parts, "x-death="+briefDeaths(deaths))
		case !full && (strings.HasPrefix(key, "x-first-death-") || strings.HasPrefix(key, "x-last-death-")):
		default:
			parts = append(parts, key+"="+script.Show(headers[key]))
		}
	}
	return strings.Join(parts, " ")
}

func properties(d Delivery) []string {
	parts := []string{"exchange=" + script.Show(d.Exchange), "key=" + script.Show(d.Key)}
	for _, p := range d.Properties.Shown() {
		if text := p.Text(); text != "" {
			parts = append(parts, p.Name+"="+text)
		}
	}
	return parts
}

func briefDeaths(deaths []any) string {
	parts := make([]string, len(deaths))
	for i, death := range deaths {
		t, _ := death.(field.Table)
		parts[i] = fmt.Sprintf("%v:%v:%v", t["queue"], t["reason"], t["count"])
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// condense joins outcomes, writing a run of six or more as outcome*N.
func condense(outcomes []Outcome) string {
	var parts []string
	for len(outcomes) > 0 {
		word, run := string(outcomes[0]), 1
		for run < len(outcomes) && outcomes[run] == outcomes[0] {
			run++
		}
		if run < 6 {
			parts = append(parts, word+strings.Repeat(" "+word, run-1))
		} else {
			parts = append(parts, word+"*"+strconv.Itoa(run))
		}
		outcomes = outcomes[run:]
	}
	return strings.Join(parts, " ")
}
