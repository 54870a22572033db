package scenario

import (
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/play/transcript"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A Transcript writes down, as scenario steps, what is done to a broker from Go
// or over AMQP, so that it can be played again without the code that did it.
type Transcript struct {
	inner *transcript.Transcript
}

// Transcribe starts a transcript of the broker's virtual host. Start it on a new
// broker: what was done before is not in it. It keeps every published body.
func Transcribe(b *sim.Broker) *Transcript { return &Transcript{inner: transcript.Start(host.Of(b))} }

// String returns the scenario so far, without result lines. It plays to the same
// results on a new broker of the same profile, or else comments at its top say
// what it could not hold.
func (t *Transcript) String() string { return t.inner.String() }
