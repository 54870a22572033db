package camera

import (
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

const mostHeaders = 50

// A version is a message with what a queue adds on delivering it.
type version struct {
	msg         *message.Message
	added       string
	redelivered bool
}

func bare(m *message.Message) *engine.Delivery { return &engine.Delivery{Entry: queue.Entry{Msg: m}} }

func (c *Camera) message(m *message.Message) int { return c.delivery(bare(m)) }

// delivery returns the index of a message as it is delivered, and adds it to the run if it is new.
func (c *Camera) delivery(d *engine.Delivery) int {
	m, key := d.Msg, version{msg: d.Msg}
	if c.film != nil {
		empty := *d
		empty.Msg = &message.Message{}
		key.added, key.redelivered = pairs(empty.Properties().Headers), d.Redelivered
		if !c.film.inExtra {
			c.film.drawn[m.Number] = true
		}
	}
	index, known := c.messages[key]
	if known {
		return index
	}
	shown := scene.Message{Number: m.Number, Label: c.labels.of(m), Size: len(m.Body), Priority: m.Priority}
	if c.film != nil {
		p := d.Properties()
		shown.Body = scene.Text(string(m.Body[:min(len(m.Body), 4*scene.LongestText+1)]), scene.LongestText)
		shown.Properties, shown.Headers = properties(m, &p), headers(p.Headers)
		if d.Redelivered {
			shown.Properties = append(shown.Properties, scene.Field{Name: "redelivered", Value: "true"})
		}
		c.spend(shown)
	}
	c.messages[key] = len(c.run.Messages)
	c.run.Messages = append(c.run.Messages, shown)
	return c.messages[key]
}

func properties(m *message.Message, p *message.Properties) (fields []scene.Field) {
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, scene.Field{Name: name, Value: scene.Text(value, scene.LongestText)})
		}
	}
	add("exchange", field.Prose(script.Word(m.Exchange)))
	add("routing key", field.Prose(script.Word(m.Key)))
	for _, property := range p.Shown() {
		add(property.Name, property.Text())
	}
	return fields
}

func headers(t field.Table) (fields []scene.Field) {
	keys := field.Keys(t)
	for _, key := range keys[:min(len(keys), mostHeaders)] {
		fields = append(fields, scene.Field{Name: field.Printable(key), Value: headerValue(t[key])})
	}
	if more := len(keys) - mostHeaders; more > 0 {
		fields = append(fields, scene.Field{Name: "…", Value: scene.Count(more) + " more"})
	}
	return fields
}

// headerValue gives each table in a list, such as x-death, a line of its own.
func headerValue(v any) string {
	const most = 10
	list, _ := v.([]any)
	var lines []string
	for _, item := range list[:min(len(list), most)] {
		if t, isTable := item.(field.Table); isTable {
			lines = append(lines, "• "+scene.Prose(pairs(t), scene.LongestText))
		}
	}
	if len(lines) == 0 || len(lines) < min(len(list), most) {
		return scene.Prose(script.Value(v), scene.LongestText)
	}
	if more := len(list) - most; more > 0 {
		lines = append(lines, "… "+scene.Count(more)+" more")
	}
	return strings.Join(lines, "\n")
}

func pairs(t field.Table) string {
	var all []string
	for _, key := range field.Keys(t) {
		value := script.Value(t[key])
		if date, isTime := t[key].(time.Time); isTime {
			value = date.UTC().Format(time.RFC3339)
		}
		all = append(all, key+"="+value)
	}
	return strings.Join(all, " ")
}
