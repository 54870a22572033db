package explain

// ClockSetBack is the warning for a Mock that is behind the broker which follows it.
var ClockSetBack = Warning{
	Code: CodeClockSetBack, VHost: "/",
	Cause: "the Mock was set backwards, and the broker's time stands still until the Mock has caught up: nothing expires meanwhile",
	Fix:   "set the Mock before the broker is made, and afterwards only move it forwards",
}
