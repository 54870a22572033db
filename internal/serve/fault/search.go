package fault

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// carriesMessages reports whether the frame moves a message, or settles one.
func carriesMessages(frame string) bool {
	return slices.Contains([]string{publish, confirm, "return", delivery, "ack", "nack", "reject", commit, commitOK}, frame)
}

// at returns the faults that a search can try at a point. A correct application survives each.
func at(p *Point) []Fault {
	if p.Frame == refusedDial {
		return nil
	}
	all := []Fault{{Kind: Cut}, {Kind: Cut, After: true}}
	add := func(fits bool, faults ...Fault) {
		if fits {
			all = append(all, faults...)
		}
	}
	moves := carriesMessages(p.Frame)
	add(p.confirmed, Fault{Kind: Nack}, Fault{Kind: Nack, Times: Several})
	add(moves || p.Frame == consume, Fault{Kind: Restart})
	add(moves && !p.FromClient || p.Frame == consumeOK || p.Frame == publish && !p.confirmed, Fault{Kind: Restart, After: true})
	add(p.cancellable, Fault{Kind: Cancel, After: true})
	add(moves && p.FromClient, Fault{Kind: CloseChannel})
	add(p.Frame == delivery || p.Frame == consumeOK, Fault{Kind: CloseChannel, After: true})
	add(moves && !p.FromClient, Fault{Kind: Delay})
	add(p.Frame == publish, Fault{Kind: Alarm})
	add(moves || p.Frame == consumeOK || p.Frame == "queue.declare-ok", Fault{Kind: HalfOpen})
	return all
}

// Plan returns the faults to try at the points: those that one of only selects,
// or if there is none, all but the half-open ones. Where time is short after a
// point, room says how short, and otherwise is 0; it may be nil.
func Plan(points []*Point, only []Fault, room func(i int) time.Duration) (plan []Fault) {
	if len(only) == 0 {
		only = []Fault{{}}
	}
	for i, p := range points {
		for _, f := range at(p) {
			j := slices.IndexFunc(only, func(o Fault) bool {
				return (o.Kind == f.Kind || o.Kind == "" && f.Kind != HalfOpen) && o.selects(p) && (o.Nth == 0 || o.Nth == p.Nth) && (f.After || !o.After)
			})
			if j < 0 {
				continue
			}
			f.At, f.point, f.For = p.Frame, p, only[j].For
			if f.Times > 1 || f.Kind == Restart {
				f.Times = cmp.Or(only[j].Times, f.Times)
			}
			if f.For == 0 && f.timed() && room != nil {
				f.For = min(room(i)/2, simulatedFor)
			}
			plan = append(plan, f)
		}
	}
	return plan
}

// Sample returns at most n of the faults, in their order, spread evenly over the kinds and the run.
func Sample(plan []Fault, n int) []Fault {
	if len(plan) <= n {
		return plan
	}
	var classes []Class
	members := map[Class][]int{}
	for i := range plan {
		c := plan[i].Class()
		if members[c] = append(members[c], i); len(members[c]) == 1 {
			classes = append(classes, c)
		}
	}
	var order []int
	for _, c := range classes {
		order = append(order, members[c]...)
	}
	picked := make([]int, n)
	for i := range picked {
		picked[i] = order[(2*i+1)*len(plan)/(2*n)]
	}
	slices.Sort(picked)
	sample := make([]Fault, n)
	for i, j := range picked {
		sample[i] = plan[j]
	}
	return sample
}

// A Class is the same for faults of a search that differ only in which message they strike.
type Class struct {
	kind  Kind
	at    string
	after bool
	times int
}

// Class returns the fault's class.
func (f *Fault) Class() Class { return Class{f.Kind, f.At, f.After, f.Times} }

// WithoutFarewell leaves out the frames with which the clients close, once all their work is done.
func WithoutFarewell(points []*Point) []*Point {
	for n := len(points); n > 0; n-- {
		if frame := points[n-1].Frame; !strings.Contains(frame, ".close") && !strings.HasPrefix(frame, "basic.cancel") {
			return points[:n]
		}
	}
	return nil
}
