package camera

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// A film is what a camera keeps for a page, beyond what a glance needs.
type film struct {
	overrun       func(error)
	events, bytes int
	// extraBytes counts what is added while inExtra; see [Camera.extra].
	extraBytes int
	inExtra    bool
	// mostListed is the longest [scene.State].Middle.
	mostListed int
	// drawn has the numbers of the messages that are not extras.
	drawn map[uint64]bool

	// unscripted says that the camera makes up script, a line for each operation.
	unscripted bool
	script     []scene.Line
	// sparse says that only the queues and exchanges that events name are drawn.
	sparse bool
	// rewired says that the exchanges must be inspected again.
	rewired bool

	// sent is how far the message being routed has come.
	sent   []*node
	routes map[*message.Message]engine.Route
	// prior has the queues and exchanges that were there at the start.
	prior   map[nodeKey]bool
	holders map[copyKey]*node
	past    past
}

func newFilm(overrun func(error), unscripted bool) *film {
	return &film{
		rewired: true, mostListed: MaxEvents, overrun: overrun, unscripted: unscripted, script: []scene.Line{},
		past: past{of: map[uint64][]int{}}, drawn: map[uint64]bool{},
		holders: map[copyKey]*node{}, routes: map[*message.Message]engine.Route{}, prior: map[nodeKey]bool{},
	}
}

func (f *film) notePrior(v *engine.VHost) {
	for _, x := range v.Exchanges() {
		f.prior[nodeKey{kind: scene.Exchange, name: x.Name}] = true
	}
	for _, q := range v.Queues() {
		f.prior[nodeKey{kind: scene.Queue, name: q.Name}] = true
	}
}

// admit counts an operation as at least one event, since it may be a deadline
// that changes nothing. It stops the camera if that passes a limit.
func (c *Camera) admit(events int) bool {
	f := c.film
	if f.events += max(events, 1); f.events > MaxEvents {
		c.giveUp(scene.Count(MaxEvents) + " events")
	} else if len(f.script) >= MaxSteps && events > 0 {
		c.giveUp(scene.Count(MaxSteps) + " steps")
	}
	return !c.stopped
}

// spend counts something that goes into the page.
func (c *Camera) spend(part any) {
	text, _ := json.Marshal(part) // the types of package scene always marshal
	if c.film.inExtra {
		c.film.extraBytes += len(text)
	} else if c.film.bytes += len(text); c.film.bytes > MaxBytes {
		c.giveUp(fmt.Sprintf("%d MiB of frames", MaxBytes>>20))
	} else if c.counted > MaxNodes {
		c.giveUp(scene.Count(MaxNodes) + " queues, exchanges and consumers")
	}
}

// extra calls add, for something that the drawing does not show, and reports
// whether there was room. Extras are left out rather than have a run refused.
func (c *Camera) extra(add func()) bool {
	f := c.film
	if f.extraBytes > MaxExtraBytes {
		return false
	}
	f.inExtra = true
	add()
	f.inExtra = false
	return true
}

// TooMuch is the error for a run that does not fit in a page; limit has a number and its unit.
func TooMuch(limit string) error { return fmt.Errorf("a page holds at most %s", limit) }

func (c *Camera) giveUp(limit string) {
	if c.stopped {
		return
	}
	c.stopped = true
	c.run.Notice = fmt.Sprintf("This page ends early, at %s: %v.", scene.Duration(c.since(c.engine.Now())), TooMuch(limit))
	c.film.overrun(TooMuch(limit))
}

// markFault makes a step of a fault in flight, and reports whether the event is one.
func (c *Camera) markFault(ev *engine.Event) bool {
	if ev.Kind != engine.Fault || c.film == nil || !c.film.unscripted {
		return false
	}
	mark, inFlight := ev.Detail.Op.(op.Mark)
	if !inFlight {
		return false
	}
	if c.pending.total > 0 {
		c.improvise()
	}
	c.line = len(c.film.script)
	c.film.script = append(c.film.script, scene.Line{Number: c.line + 1, Text: "the fault strikes"})
	c.run.Remarks = append(c.run.Remarks, scene.Remark{Line: c.line, Kind: scene.Fault, Text: scene.Text(mark.Text, scene.LongestText)})
	c.shoot()
	return true
}

// Show ends a recording from [Follow], and returns it.
func (c *Camera) Show(title string) scene.Show {
	c.Stop()
	return c.show(title)
}

// ShowFailure is Show for a run of a search, and may be called from outside the broker's bubble. The remarks are of the run as a whole.
func (c *Camera) ShowFailure(title string, remarks []scene.Remark) scene.Show {
	c.host.Frozen(func(*engine.Engine) { c.stop() })
	for _, remark := range remarks {
		var lines []string
		for line := range strings.SplitSeq(strings.TrimSpace(remark.Text), "\n") {
			lines = append(lines, scene.Text(line, scene.LongestText))
		}
		c.run.Remarks = append(c.run.Remarks, scene.Remark{Line: -1, Kind: remark.Kind, Text: strings.Join(lines, "\n")})
	}
	return c.show(title)
}

func (c *Camera) show(title string) scene.Show {
	return scene.Show{Title: scene.Text(title, scene.LongestText), Script: c.film.script, Runs: []scene.Run{c.run}}
}

// improvise makes a step of the operation that has just ended, named by its first event.
func (c *Camera) improvise() {
	f := c.film
	c.line = len(f.script)
	f.script = append(f.script, scene.Line{Number: c.line + 1, Text: c.pending.events[0].Text})
	c.shoot()
}
