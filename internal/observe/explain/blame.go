package explain

import (
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// blame adds the cause that RabbitMQ's text of a channel's error leaves out.
func blame(d *engine.Detail) string {
	if s := d.Blame.Stray; s != nil {
		return " (" + strayTag(s) + ")"
	}
	_, rest, differs := strings.Cut(d.Err.Error(), "inequivalent arg '")
	first := d.Blame.Origin
	if first == nil || !differs {
		return ""
	}
	name, _, _ := strings.Cut(rest, "'")
	who, how := "outside any connection", "with another "+name
	if first.Conn != "" {
		who = fmt.Sprintf("by %q", first.Conn)
	}
	if value, set := first.Args[name]; set {
		how = "with " + name + "=" + queue.Show(value)
	} else if strings.Contains(name, "-") { // an argument, and not a flag or the type
		how = "without " + name
	}
	return fmt.Sprintf(" (it was first declared %s at %v, %s, and must be declared so until it is replaced)", who, first.At, how)
}

func strayTag(s *engine.StrayTag) string {
	if s.Tag > 0 && s.Tag <= s.Last {
		return fmt.Sprintf("this channel's delivery %d was settled already, or came with automatic acknowledgement", s.Tag)
	}
	text := "a tag belongs to its channel, and this one has delivered nothing"
	if s.Last > 0 {
		text = fmt.Sprintf("a tag belongs to its channel, and this one has given out 1 to %d", s.Last)
	}
	switch o := s.Owner; {
	case o == nil:
		return text
	case o.Closed:
		return text + fmt.Sprintf("; on channel %d of %q tag %d was %s, which was requeued to %q when that channel closed", o.Channel, o.Conn, s.Tag, Label(o.Msg), o.Queue)
	default:
		return text + fmt.Sprintf("; on channel %d of %q tag %d is %s from %q, still unacknowledged", o.Channel, o.Conn, s.Tag, Label(o.Msg), o.Queue)
	}
}
