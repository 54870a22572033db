package camera

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

const (
	longestLabel = 32
	// labelStart is how much of its start a label keeps if it also shows a later part.
	labelStart = 12
	// labelSample is how many bytes at each end of a body are looked at.
	labelSample = 2048
)

// labels names messages so that those with different names look different. The zero value is ready to use.
type labels struct {
	// long has the label of each name that is too long to be its own.
	long  map[string]string
	taken map[string]bool
	// first has the first name with each start, and better a label for that which the next one has made possible.
	first, better map[string]string
}

// nameOf is a message's body, or its id if it has one and the body is no name.
func nameOf(m *message.Message) string {
	body := m.Body
	if len(body) > 2*labelSample {
		body = slices.Concat(body[:labelSample], body[len(body)-labelSample:])
	}
	body = bytes.TrimRight(body, script.Padding)
	if id := m.ID(); id != "" && (len(body) == 0 || len(body) > longestLabel/2) {
		return id
	}
	return string(body)
}

// of returns the start of a message's name. If an earlier one had that start, it shows where the two differ.
func (l *labels) of(m *message.Message) string {
	name := nameOf(m)
	label := scene.Text(name, longestLabel)
	if len(name) <= longestLabel || label == name {
		return label
	}
	if known, ok := l.long[name]; ok {
		return known
	}
	if l.long == nil {
		*l = labels{map[string]string{}, map[string]bool{}, map[string]string{}, map[string]string{}}
	}
	if first, shared := l.first[label]; !shared {
		l.first[label] = name
	} else {
		if _, has := l.better[label]; !has {
			l.better[label] = l.take(contrast(first, name))
		}
		label = l.take(contrast(name, first))
	}
	l.long[name] = label
	return label
}

// take numbers a label that is in use.
func (l *labels) take(label string) string {
	if l.taken[label] {
		label = fmt.Sprintf("%s (%d)", label, len(l.taken)+1)
	}
	l.taken[label] = true
	return label
}

// contrast shows the start of a name, and the part around its first difference from another.
func contrast(name, other string) string {
	const before = 8
	own, others := []rune(name), []rune(other)
	same := 0
	for same < min(len(own), len(others)) && own[same] == others[same] {
		same++
	}
	return scene.Text(name, labelStart) + scene.Text(string(own[max(same-before, 0):]), longestLabel-labelStart)
}

// limit forgets the names once they are many, for a camera that is to keep nothing.
func (l *labels) limit() {
	if len(l.long) > 1000 {
		*l = labels{}
	}
}

// relabel gives the first message with each shared start its better label, wherever the run names it.
func (c *Camera) relabel() {
	if len(c.labels.better) == 0 {
		return
	}
	var pairs []string
	for old, better := range c.labels.better {
		pairs = append(pairs, `"`+old+`"`, `"`+better+`"`)
	}
	rename := strings.NewReplacer(pairs...).Replace
	for i, m := range c.run.Messages {
		if better, has := c.labels.better[m.Label]; has {
			c.run.Messages[i].Label = better
		}
	}
	for _, frame := range c.run.Frames {
		for i := range frame.Events {
			e := &frame.Events[i]
			e.Text, e.More, e.Fanout = rename(e.Text), rename(e.More), rename(e.Fanout)
		}
	}
	for i := range c.film.script {
		c.film.script[i].Text = rename(c.film.script[i].Text)
	}
}
