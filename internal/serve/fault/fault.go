// Package fault makes faults strike in flight. A fault is a rule on the frames
// between a client and its session: at this one, cut, hold, or inject something.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Kind is what a fault does.
type Kind string

// The kinds. Package simtest documents them.
const (
	Cut          Kind = "cut"
	Nack         Kind = "nack"
	Restart      Kind = "restart"
	Cancel       Kind = "cancel"
	CloseChannel Kind = "close-channel"
	Delay        Kind = "delay"
	Alarm        Kind = "alarm"
	HalfOpen     Kind = "half-open"
)

// Kinds lists them.
var Kinds = []Kind{Cut, Nack, Restart, Cancel, CloseChannel, Delay, Alarm, HalfOpen}

// Several is how many publishes are nacked, or dials refused, where it is more than one.
const Several = 3

// A Fault is a kind of fault, and the frame that it strikes at. Package simtest
// documents the fields. One that is empty matches any frame.
type Fault struct {
	Kind  Kind
	At    string
	After bool
	Nth   int

	VHost, Queue, Exchange, Connection string

	Times int
	For   time.Duration

	// Alone keeps a restart or an alarm to the virtual host, and so refuses no dial.
	Alone bool

	// point, in a search, is the one frame that it is for.
	point *Point
}

// Check says what is wrong with a fault. One that only selects others needs no kind.
func (f Fault) Check(selects bool) error {
	switch {
	case !slices.Contains(Kinds, f.Kind) && (f.Kind != "" || !selects):
		return fmt.Errorf("the kind of a fault is %q, and must be one of %q", f.Kind, Kinds)
	case f.Nth < 0 || f.Times < 0 || f.For < 0:
		return errors.New("no number in a fault may be negative")
	case f.At == "":
		return nil
	}
	var fitting []string
	for _, frame := range frameNames {
		if f.Kind.strikesAt(frame) && !slices.Contains(fitting, frame) {
			fitting = append(fitting, frame)
		}
	}
	if slices.Sort(fitting); !slices.Contains(fitting, f.At) {
		return fmt.Errorf("a fault %q cannot strike at %q, only at %s", f.Kind, f.At, strings.Join(fitting, ", "))
	}
	return nil
}

func (k Kind) strikesAt(frame string) bool {
	switch k {
	case Nack:
		return frame == publish
	case Cancel:
		return frame == delivery || frame == consumeOK
	case CloseChannel:
		return !strings.HasPrefix(frame, "connection.") && !strings.HasPrefix(frame, "channel.")
	}
	return true
}

// selects reports whether the point has all that the fault asks for, but for its number.
func (f *Fault) selects(p *Point) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return is(f.At, p.Frame) && is(f.Exchange, p.Exchange) && (f.Queue == "" || slices.Contains(p.Queues, f.Queue)) &&
		(f.VHost+f.Connection == "" || p.conn != nil && is(f.VHost, p.conn.VHost().Name) &&
			(is(f.Connection, p.conn.Name) || p.conn.ClientName == f.Connection))
}

func (f *Fault) matches(p *Point) bool {
	return f.selects(p) && f.Kind.strikesAt(p.Frame) && (f.Kind != Cancel || p.cancellable) &&
		(f.point == nil || f.point.Target == p.Target && (f.Kind != Nack || p.confirmed))
}

// timed reports whether the fault lasts for a time.
func (f *Fault) timed() bool { return f.Kind == Delay || f.Kind == Alarm || f.Kind == HalfOpen }

func (f *Fault) side() string {
	if f.After || f.Kind == Cancel { // a consumer must be known to its client first
		return "after"
	}
	return "before"
}

// Name names a fault of a search by what happens, as in cut_after_publish_2_to_orders.
func (f *Fault) Name() string {
	kind := string(f.Kind) + "_" + f.side()
	switch {
	case f.Kind == Nack && f.Times > 1:
		kind = fmt.Sprintf("nack_%d_times_from", f.Times)
	case f.Kind == Nack || f.Kind == Delay:
		kind = string(f.Kind)
	}
	return kind + "_" + strings.ReplaceAll(f.point.name(), " ", "_")
}

// describe says in plain words what the fault did at a point.
func (f *Fault) describe(p *Point) string {
	when := " just " + f.side() + " " + p.String()
	switch f.Kind {
	case Cut:
		return "the connection was cut" + when + p.consequence(f.After)
	case HalfOpen:
		return fmt.Sprintf("the client lost its connection%s, and the broker did not notice for %v", when, f.For)
	case Restart:
		if f.Alone {
			return "the virtual host restarted" + when
		}
		return fmt.Sprintf("the broker restarted%s, and then refused %d dials", when, f.Times)
	case Cancel:
		return "the broker cancelled the consumer" + when
	case CloseChannel:
		return "the broker closed the channel" + when
	case Alarm:
		return fmt.Sprintf("a memory alarm blocked publishers for %v, from%s", f.For, when)
	case Delay:
		return fmt.Sprintf("%s came %v late, with all that followed it", p, f.For)
	}
	if f.Times > 1 {
		return fmt.Sprintf("the broker nacked %s, and the next %d like it", p, f.Times-1)
	}
	return "the broker nacked " + p.String()
}
