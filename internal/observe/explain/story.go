package explain

import (
	"bytes"
	"fmt"
	"iter"
	"maps"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// Stories returns the events of each message whose id or whole body is the text.
func Stories(events iter.Seq[engine.Event], idOrBody string) (stories [][]engine.Event) {
	index := map[uint64]int{}
	for ev := range events {
		m := ev.Msg
		if ev.Kind == engine.ChannelClosed && ev.Detail.Note != nil && ev.Detail.Note.Msg != nil {
			if i, begun := index[ev.Detail.Note.Msg.Number]; begun { // someone tried to settle it there
				stories[i] = append(stories[i], ev)
			}
		}
		if m == nil || string(m.Body) != idOrBody && (m.ID() != idOrBody || idOrBody == "") {
			continue
		}
		if _, begun := index[m.Number]; !begun {
			index[m.Number], stories = len(stories), append(stories, nil)
		}
		stories[index[m.Number]] = append(stories[index[m.Number]], ev)
	}
	return stories
}

// Republished maps the number of each message with that id or body that looks like a consumer's copy to the number of
// its original: the only one with the same id and body that was delivered and unsettled when it was published elsewhere, or with other headers.
func Republished(events iter.Seq[engine.Event], idOrBody string) map[uint64]uint64 {
	type copyIn struct {
		number uint64
		place  *engine.Place
	}
	originals, held := map[uint64]uint64{}, map[copyIn]*message.Message{}
	for ev := range events {
		m := ev.Msg
		switch {
		case m == nil || string(m.Body) != idOrBody && m.ID() != idOrBody:
		case ev.Kind == engine.Delivered && !ev.AutoAck:
			held[copyIn{m.Number, ev.Place}] = m
		case ev.Kind != engine.Published:
			delete(held, copyIn{m.Number, ev.Place})
		case len(held) == 1:
			for _, original := range held {
				if looksCopied(m, original) {
					originals[m.Number] = original.Number
				}
			}
		}
	}
	return originals
}

// looksCopied tells a consumer's copy from a publisher's sending the same again.
func looksCopied(m, original *message.Message) bool {
	same := m.Exchange == original.Exchange && m.Key == original.Key && maps.EqualFunc(m.Properties().Headers, original.Properties().Headers, field.Equivalent)
	return !same && m.ID() == original.ID() && bytes.Equal(m.Body, original.Body)
}

// Repeats finds the shortest run of texts at the start that comes many times in a row. It returns 1, 1 if there is none.
func Repeats(texts []string) (length, times int) {
	const longest, fewest = 8, 4
	for length = 1; length <= longest; length++ {
		end := length
		for end < len(texts) && texts[end] == texts[end-length] {
			end++
		}
		if end/length >= fewest {
			return length, end / length
		}
	}
	return 1, 1
}

// Deadline says what is due.
func Deadline(d engine.Deadline) string {
	return field.Printable(fmt.Sprintf([...]string{
		engine.MessagesDue:  "a message in queue %q is due",
		engine.RetryDue:     "queue %q tries again to forward its dead letters",
		engine.DelayDue:     "a delayed message in exchange %q is due",
		engine.RetentionDue: "stream %q applies its retention",
		engine.ExpiryDue:    "queue %q is deleted by x-expires",
	}[d.Kind], d.Place.Name))
}
