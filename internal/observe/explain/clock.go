package explain

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// ClockSetBack is the warning for a Mock that is behind the broker which follows it.
var ClockSetBack = Warning{
	Code: CodeClockSetBack, VHost: "/",
	Cause: "the Mock was set backwards, and the broker's time stands still until the Mock has caught up: nothing expires meanwhile",
	Fix:   "set the Mock before the broker is made, and afterwards only move it forwards",
}

// OptionIgnored is the warning for an option of package simtest that sim.New was given.
func OptionIgnored(name string) Warning {
	return Warning{
		Code: CodeOptionIgnored, VHost: "/",
		Cause: "sim.New was given simtest." + name + ", which only a test's broker can follow",
		Fix:   "make the broker with simtest.New or simtest.Explore",
	}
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
