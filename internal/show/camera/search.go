package camera

import (
	"bytes"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// mostFound is one more than the page lists, so that it can tell that there are more.
const mostFound = 51

// search returns the messages whose id or body is the text, and then those that have it in their id or the start of their body.
func (p *past) search(v *engine.VHost, text string) []*message.Message {
	if text == "" {
		return nil
	}
	var whole, part []*message.Message
	found, wanted := map[uint64]bool{}, []byte(text)
	for m := range p.messages(v) {
		switch {
		case found[m.Number]:
		case m.ID() == text || bytes.Equal(m.Body, wanted):
			whole, found[m.Number] = append(whole, m), true
		case len(part) < mostFound && (strings.Contains(m.ID(), text) || bytes.Contains(m.Body[:min(len(m.Body), scene.LongestText)], wanted)):
			part, found[m.Number] = append(part, m), true
		}
		if len(whole) == mostFound {
			break
		}
	}
	return slices.Concat(whole, part)[:min(len(found), mostFound)]
}

// messages lists those of the past, the latest first, and then all that the virtual host holds, which may be older.
func (p *past) messages(v *engine.VHost) iter.Seq[*message.Message] {
	return func(yield func(*message.Message) bool) {
		wanted := true
		give := func(m *message.Message) { wanted = wanted && yield(m) }
		for _, ev := range slices.Backward(p.events) {
			give(ev.Msg)
		}
		for _, q := range v.Queues() {
			for d := range q.Ready() {
				give(d.Msg)
			}
			for _, d := range q.Unacked() {
				give(d.Msg)
			}
			for _, e := range q.Delayed() {
				give(e.Msg)
			}
			for m := range q.Held() {
				give(m)
			}
		}
		for _, x := range v.Exchanges() {
			waiting, _ := v.Waiting(x.Name, math.MaxInt)
			for _, w := range waiting {
				give(w.Msg)
			}
		}
	}
}
