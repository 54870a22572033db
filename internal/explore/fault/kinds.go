package fault

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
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
	Silent       Kind = "silent"
	Kill         Kind = "kill"
	Crash        Kind = "crash"
	Fail         Kind = "fail"
	Shutdown     Kind = "shutdown"
)

// A kind is all that is known of one.
type kind struct {
	Kind
	// strikesAt says at which names of points it can strike, and needs, unless nil, what else such a point must have.
	strikesAt func(name string) bool
	needs     func(*point.Point) bool
	// tried returns the ways in which a search tries it at a point where it can strike.
	tried func(*point.Point) []Fault
	// mutes says that the client hears nothing from the point on. timed says that it lasts for the fault's For.
	mutes, timed bool
	// repeats says that Times counts the points at which it strikes.
	repeats bool
	// does is nil for one that acts in the midst of its point.
	does func(*strike)
	// says tells what it did. when is " just before" or " just after" and the point.
	says func(f *Fault, p *point.Point, when string) string
}

func onTheWire(name string) bool { return name != point.Effect && name != point.RefusedDial }

func anywhere(name string) bool { return name != point.RefusedDial }

func among(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func moves(p *point.Point) bool { return point.PhaseOf(p.Name) == point.Work }

func inAnApp(p *point.Point) bool { return p.App != "" }

func sides(before, after bool) (faults []Fault) {
	if before {
		faults = append(faults, Fault{})
	}
	if after {
		faults = append(faults, Fault{After: true})
	}
	return faults
}

// kinds are in the order in which a search tries them at one point.
var kinds = []kind{
	{
		Kind: Cut, strikesAt: onTheWire, mutes: true, does: (*strike).cut,
		tried: func(*point.Point) []Fault { return sides(true, true) },
		says: func(f *Fault, p *point.Point, when string) string {
			return "the connection was cut" + when + consequence(p, f.After)
		},
	},
	{
		Kind: Crash, strikesAt: anywhere, needs: inAnApp, mutes: true, does: (*strike).crash,
		// A crashed application can do nothing with what it is sent, so there the two sides are one.
		tried: func(p *point.Point) []Fault { return sides(moves(p), moves(p) && p.FromClient) },
		says:  func(_ *Fault, p *point.Point, when string) string { return p.App + " crashed" + when },
	},
	{
		Kind: Fail, strikesAt: among(point.Effect), repeats: true,
		tried: func(*point.Point) []Fault { return sides(true, true) },
		says: func(f *Fault, p *point.Point, _ string) string {
			if f.After {
				return explain.Point(p) + " took place, but returned an error, as when a reply is lost"
			}
			return explain.Point(p) + " returned an error, and did not take place"
		},
	},
	{
		// Only a queue nacks: an unroutable message is acked.
		Kind: Nack, strikesAt: among(point.Publish), needs: func(p *point.Point) bool { return len(p.Queues) > 0 }, repeats: true,
		tried: func(p *point.Point) []Fault {
			if !p.Confirmed {
				return nil
			}
			return []Fault{{}, {Times: Several}}
		},
		says: func(f *Fault, p *point.Point, _ string) string {
			text := "the broker nacked " + explain.Point(p)
			if f.Times > 1 {
				text += fmt.Sprintf(", and the next %d like it", f.Times-1)
			}
			if len(p.Queues) > 1 {
				text += fmt.Sprintf(": queue %q refused it, and the others kept their copies", f.refuser(p))
			}
			return text
		},
	},
	{
		Kind: Restart, strikesAt: onTheWire, mutes: true, does: (*strike).restart,
		tried: func(p *point.Point) []Fault {
			return sides(moves(p) || p.Name == point.Subscribe,
				moves(p) && !p.FromClient || p.Name == point.Subscribed || p.Name == point.Publish && !p.Confirmed)
		},
		says: func(f *Fault, _ *point.Point, when string) string { return f.restarted("restarted" + when) },
	},
	{
		Kind: Kill, strikesAt: onTheWire, mutes: true, does: (*strike).restart,
		tried: func(p *point.Point) []Fault { return sides(false, p.Name == point.Ack && !p.Replicated) },
		says:  func(f *Fault, _ *point.Point, when string) string { return f.restarted("was killed" + when) },
	},
	{
		Kind: Cancel, strikesAt: among(point.Delivery, point.Subscribed), needs: func(p *point.Point) bool { return p.Cancellable },
		timed: true, does: (*strike).outage,
		tried: func(*point.Point) []Fault { return sides(false, true) },
		says: func(f *Fault, p *point.Point, when string) string {
			return fmt.Sprintf("the broker cancelled the consumers of queue %q, which was down for %v from%s", p.Subject, f.For, when)
		},
	},
	{
		Kind: CloseChannel, does: (*strike).closeChannel,
		strikesAt: func(name string) bool {
			return onTheWire(name) && !strings.HasPrefix(name, "connection.") && !strings.HasPrefix(name, "channel.")
		},
		// A consumer gets a 406 only for a delivery that it has yet to settle.
		tried: func(p *point.Point) []Fault {
			return sides(moves(p) && p.FromClient, p.Name == point.Delivery && !p.AutoAck)
		},
		says: func(_ *Fault, _ *point.Point, when string) string { return "the broker closed the channel" + when },
	},
	{
		Kind: Delay, strikesAt: onTheWire, timed: true, does: (*strike).delay,
		tried: func(p *point.Point) []Fault {
			if !moves(p) || p.FromClient {
				return nil
			}
			return []Fault{{Slow: true}, {}}
		},
		says: func(f *Fault, p *point.Point, _ string) string {
			if f.Slow {
				return fmt.Sprintf("%s came %v late, with all that followed it but heartbeats", explain.Point(p), f.For)
			}
			return fmt.Sprintf("%s came %v late, with all that followed it, heartbeats too", explain.Point(p), f.For)
		},
	},
	{
		Kind: Alarm, strikesAt: onTheWire, timed: true, does: (*strike).alarm,
		tried: func(p *point.Point) []Fault { return sides(p.Name == point.Publish, false) },
		says: func(f *Fault, _ *point.Point, when string) string {
			return fmt.Sprintf("a memory alarm blocked publishers for %v, from%s", f.For, when)
		},
	},
	{
		Kind: Silent, strikesAt: onTheWire, mutes: true, timed: true, does: (*strike).silence,
		// A consumer that acks meets it at the ack.
		tried: func(p *point.Point) []Fault {
			return sides(moves(p) && (p.FromClient || p.Name == point.Delivery && p.AutoAck), false)
		},
		says: func(_ *Fault, _ *point.Point, when string) string {
			return "the network went silent for the connection" + when + ", and neither side was told"
		},
	},
	{
		Kind: Shutdown, strikesAt: anywhere, needs: inAnApp, does: (*strike).shutDown,
		tried: func(p *point.Point) []Fault {
			return sides(p.Name == point.Effect, p.Name == point.Effect || p.Name == point.Delivery || p.Name == point.Publish)
		},
		says: func(_ *Fault, p *point.Point, when string) string { return p.App + " was told to shut down" + when },
	},
	{
		Kind: HalfOpen, strikesAt: onTheWire, mutes: true, timed: true, does: (*strike).halfOpen,
		tried: func(p *point.Point) []Fault {
			return sides(moves(p) || p.Name == point.Subscribed || p.Name == point.Declared, false)
		},
		says: func(f *Fault, _ *point.Point, when string) string {
			return fmt.Sprintf("the client lost its connection%s, and the broker did not notice for %v", when, f.For)
		},
	},
}

// Kinds lists them.
func Kinds() (all []Kind) {
	for _, k := range kinds {
		all = append(all, k.Kind)
	}
	return all
}

// kind returns nil for a name that is none.
func (name Kind) kind() *kind {
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.Kind == name }); i >= 0 {
		return &kinds[i]
	}
	return nil
}

func (k *kind) canStrike(p *point.Point) bool {
	return k.strikesAt(p.Name) && (k.needs == nil || k.needs(p))
}

// refuser returns the queue that nacks. The two nacks of a search take different ones.
func (f *Fault) refuser(p *point.Point) string {
	switch {
	case f.Queue != "":
		return f.Queue
	case f.Times > 1:
		return p.Queues[0]
	}
	return p.Queues[len(p.Queues)-1]
}

func (f *Fault) restarted(how string) string {
	if f.Alone {
		return "the virtual host " + how
	}
	if f.RefusesFor > 0 {
		return fmt.Sprintf("the broker %s, and then refused up to %d dials within %v", how, f.Times, f.RefusesFor)
	}
	return fmt.Sprintf("the broker %s, and then refused %d dials", how, f.Times)
}

// consequence says what a cut at the point leaves undone.
func consequence(p *point.Point, after bool) string {
	switch {
	case p.FromClient && !after:
		return ", which the broker never got"
	case p.Name == point.Publish && p.Confirmed, p.Name == point.Confirm && !after:
		return ": the broker has the message, and the publisher does not know"
	case p.Name == point.Commit, p.Name == point.CommitOK && !after:
		return ": the transaction took effect, and the client does not know"
	case !p.FromClient && !after:
		return ", which the client never got"
	}
	return ""
}
