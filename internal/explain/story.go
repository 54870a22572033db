package explain

import (
	"fmt"
	"iter"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// Stories returns the events of each message whose id or whole body is the text.
func Stories(events iter.Seq[engine.Event], idOrBody string) (stories [][]engine.Event) {
	index := map[uint64]int{}
	for ev := range events {
		m := ev.Msg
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
