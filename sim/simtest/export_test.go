package simtest

import "time"

// SetSilence lowers a limit that a test would take too long to reach.
func SetSilence(d time.Duration) { silence = d }
