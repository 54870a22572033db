// Package fault makes faults strike in flight. A fault is a rule on the points at an
// application's edge: at this one, cut, hold, refuse or crash. It knows no protocol.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A Fault is a kind of fault, and the point that it strikes at. Package simtest
// documents the fields. One that is empty matches any point.
type Fault struct {
	Kind  Kind
	At    string
	After bool
	Nth   int

	VHost, Queue, Exchange, Connection, App, Effect string

	Times int
	For   time.Duration

	// RefusesFor, unless 0, ends the refusals of a restart that long after the first, however many are left.
	RefusesFor time.Duration
	// Slow lets heartbeats through a delay.
	Slow bool
	// Alone keeps a restart or an alarm to the virtual host, and so refuses no dial.
	Alone bool
	// Point, in a search, is the one that it is for.
	Point *point.Point
}

// Several is how many publishes are nacked, or dials refused, where it is more than one.
const Several = 3

// How long a timed fault lasts unless it says. In a bubble that is longer than the time-outs which
// applications usually have. Where time is real, it is as long as a search, or a single test, can bear.
const (
	SimulatedFor = 35 * time.Second
	SearchFor    = 5 * time.Second
	RealFor      = time.Second
	// outageFor is SimulatedFor for a queue's outage in a search. Its clients try again all the while, which costs real time.
	outageFor = 10 * time.Second
)

// Check says what is wrong with a fault, given the names of a protocol's points. One that only selects others needs no kind.
func (f Fault) Check(selects bool, names []string) error {
	k := f.Kind.kind()
	switch {
	case k == nil && (f.Kind != "" || !selects):
		return fmt.Errorf("the kind of a fault is %q, and must be one of %q", f.Kind, Kinds())
	case f.Nth < 0 || f.Times < 0 || f.For < 0:
		return errors.New("no number in a fault may be negative")
	case f.Effect != "" && (f.At != "" && f.At != point.Effect || k != nil && !k.strikesAt(point.Effect)):
		return fmt.Errorf("only a fault %q, %q or %q at an effect can name one", Crash, Fail, Shutdown)
	case f.At == "" || f.phase() != "":
		return nil
	}
	fitting := slices.DeleteFunc(append(slices.Clone(names), point.Effect), func(name string) bool { return k != nil && !k.strikesAt(name) })
	slices.Sort(fitting)
	if !slices.Contains(fitting, f.At) {
		return fmt.Errorf("a fault %q cannot strike at %q, only at %s", f.Kind, f.At, strings.Join(slices.Compact(fitting), ", "))
	}
	return nil
}

// phase returns the phase that At names, or "".
func (f *Fault) phase() point.Phase {
	if phase := point.Phase(f.At); phase == point.SetUp || phase == point.Work || phase == point.Closing {
		return phase
	}
	return ""
}

// fits reports whether the point has all that the fault asks for, but for its number.
func (f *Fault) fits(p *point.Point) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return (is(f.At, p.Name) || f.phase() == point.PhaseOf(p.Name)) && is(f.Exchange, p.Exchange) && is(f.App, p.App) &&
		(f.Queue == "" || slices.Contains(p.Queues, f.Queue)) && (f.Effect == "" || p.Name == point.Effect && f.Effect == p.Subject) &&
		(is(f.VHost, p.VHost) || p.Name == point.Effect) && (is(f.Connection, p.Connection) || p.ClientName == f.Connection)
}

// Selects reports whether f, as a user's choice among the faults of a search, takes in that one.
func (f *Fault) Selects(other *Fault) bool {
	p := other.Point
	return (f.Kind == "" || f.Kind == other.Kind) && f.fits(p) && (f.Nth == 0 || f.Nth == p.Nth) && (other.After || !f.After)
}

// At returns the faults that a search can try at a point. A correct application survives each.
func At(p *point.Point) (all []Fault) {
	for _, k := range kinds {
		if !k.canStrike(p) {
			continue
		}
		for _, f := range k.tried(p) {
			f.Kind, f.At, f.Point = k.Kind, p.Name, p
			all = append(all, f)
		}
	}
	return all
}

// Timed reports whether the fault lasts for a time.
func (f *Fault) Timed() bool { return f.Kind.kind().timed }

// Stalls reports whether heartbeats can change what the fault does.
func (f *Fault) Stalls() bool { return f.Kind == Delay && !f.Slow || f.Kind == Silent }

func (f *Fault) side() string {
	if f.After {
		return "after"
	}
	return "before"
}

// Variant is the start of the name of a search's fault: its kind, and how that is tried.
func (f *Fault) Variant() string {
	switch {
	case f.Kind == Nack && f.Times > 1:
		return fmt.Sprintf("nack_%d_times_from", f.Times)
	case f.Kind == Delay && !f.Slow:
		return "delay-all"
	case f.Kind == Nack || f.Kind == Delay:
		return string(f.Kind)
	}
	return string(f.Kind) + "_" + f.side()
}

var unfitForAName = strings.NewReplacer(" ", "_", "/", "-")

// Name names a fault of a search by what happens, as in cut_after_publish_2_to_orders.
func (f *Fault) Name() string { return f.Variant() + "_" + unfitForAName.Replace(f.Point.Title()) }

// String writes a fault as a user gave it.
func (f Fault) String() string {
	var parts []string
	for _, field := range [][2]string{
		{"kind", string(f.Kind)}, {"at", f.At}, {"vhost", f.VHost}, {"queue", f.Queue}, {"exchange", f.Exchange},
		{"connection", f.Connection}, {"app", f.App}, {"effect", f.Effect},
	} {
		if field[1] != "" {
			parts = append(parts, fmt.Sprintf("%s=%q", field[0], field[1]))
		}
	}
	if f.Nth > 0 {
		parts = append(parts, fmt.Sprint("nth=", f.Nth))
	}
	return "{" + strings.Join(parts, " ") + "}"
}
