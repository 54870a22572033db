package search

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A class is the faults of one kind, at the points of one name, for the same queues and in one application. They are one risk many times.
type class struct {
	members []*candidate
	// chancy says that its points are not the same in every clean run, and lone that only one of them had any.
	chancy, lone bool

	// The rest is guarded by the search's lock.
	tried, failed bool
	// inFull says that some run struck, and was not cut short. Otherwise why says what kept the last from it.
	inFull bool
	why    obstacle
}

type classKey struct {
	variant string
	place   point.Place
	route   string
}

// A candidate is a fault that a search may try.
type candidate struct {
	fault fault.Fault
	class *class
	tier  tier
	tried bool
}

// A tier says how soon a candidate is tried.
type tier int

const (
	firstOfWork tier = iota
	// firstOfOther is for set-up, closing and chatter.
	firstOfOther
	middleAndLast
	rest
	// restOfOther is, in real time, for set-up, closing and chatter that come again. Only a budget of the user's reaches it.
	restOfOther
	// redundant is for a point that cannot differ from its neighbour. It is tried only by name.
	redundant
)

// A planner sorts the faults at some points into classes.
type planner struct {
	options *Options
	spec    *spec
	// selects says for each of Options.Only whether it has selected anything.
	selects []bool

	classes map[classKey]*class
	all     []*candidate
}

func newPlanner(s *spec) *planner {
	return &planner{options: s.options, spec: s, selects: make([]bool, len(s.options.Only)), classes: map[classKey]*class{}}
}

// planClean returns the candidates for the points of the clean runs, in the order in which to try them.
func (pl *planner) planClean(cleans []*Result) []*candidate {
	// least is how many points each run has had at a place, and runs how many runs have had any.
	least, runs := map[point.Place]int{}, map[point.Place]int{}
	uneven := map[point.Place]bool{}
	for _, clean := range cleans {
		counts := map[point.Place]int{}
		for _, p := range clean.points {
			counts[p.Place()] = p.Nth
		}
		for place, n := range counts {
			uneven[place] = uneven[place] || runs[place] > 0 && least[place] != n
			least[place] = min(cmp.Or(least[place], n), n)
			runs[place]++
		}
	}
	planned := map[point.Place]*Result{}
	for _, clean := range cleans {
		pl.add(clean.points, clean.hasApps, func(p *point.Point) (wanted, chancy bool) {
			place := p.Place()
			planned[place] = cmp.Or(planned[place], clean)
			endless := runs[place] < len(cleans) || pl.spec.chatter[place] != nil || app.IsBackground(p) && uneven[place] || p.Name == point.Get || p.Name == point.GetEmpty
			return planned[place] == clean && (p.Nth == 1 || !endless && p.Nth <= least[place]), endless || uneven[place]
		})
	}
	for key, c := range pl.classes {
		c.lone = runs[key.place] == 1 && len(cleans) > 1
	}
	return pl.ordered()
}

// add takes in the faults at those points that wants says yes to.
func (pl *planner) add(points []*point.Point, hasApps bool, wants func(*point.Point) (wanted, chancy bool)) {
	setUp := setUpOf(points)
	thrifty := pl.options.Real && len(pl.options.Only) == 0 // a selection may leave out what would stand in
	whole := len(pl.options.Only)+len(pl.options.Without) == 0
	for _, p := range points {
		wanted, chancy := wants(p)
		if !wanted || hasApps && p.App == "" {
			continue
		}
		route := pl.route(p)
		for _, f := range fault.At(p) {
			selected, byName := pl.choose(&f)
			if !selected {
				continue
			}
			c := &candidate{fault: f, tier: rest}
			pl.all = append(pl.all, c)
			if !byName && (setUp.isRedundant(&f) || thrifty && setUp.addsLittle(&f) || whole && setUp.hasTwin(&f)) {
				c.tier, c.class = redundant, &class{}
				continue
			}
			key := classKey{f.Variant(), p.Place(), route}
			c.class = cmp.Or(pl.classes[key], &class{})
			c.class.members, c.class.chancy = append(c.class.members, c), c.class.chancy || chancy
			pl.classes[key] = c.class
		}
	}
}

// route names the queues of a point, as one publish to an exchange may go where no other does.
func (pl *planner) route(p *point.Point) string {
	names := []string{pl.spec.names.Steady(p.VHost)}
	if !p.Temporary && p.Exchange != "" {
		for _, queue := range p.Queues {
			names = append(names, pl.spec.names.Steady(queue))
		}
	}
	slices.Sort(names[1:])
	return strings.Join(slices.Compact(names), "\x00")
}

// choose reports whether the options select the fault, and whether they name its point or its delay. It gives the fault their lengths.
func (pl *planner) choose(f *fault.Fault) (selected, byName bool) {
	o := pl.options
	selected = len(o.Only) == 0 && f.Kind != fault.HalfOpen
	var chosen fault.Fault
	for i, only := range slices.Backward(o.Only) {
		if only.Selects(f) && (only.Kind != "" || f.Kind != fault.HalfOpen) {
			selected, pl.selects[i], chosen = true, true, only
			byName = byName || only.At == f.At || only.Kind == fault.Delay
		}
	}
	if f.Timed() {
		f.For = cmp.Or(chosen.For, o.For)
	}
	refuses := f.Kind == fault.Restart || f.Kind == fault.Kill
	if f.Times > 1 || refuses {
		f.Times = cmp.Or(chosen.Times, f.Times)
	}
	if refuses && o.Real && chosen.Times == 0 { // an application that backs off would take minutes to use them up
		f.RefusesFor = cmp.Or(chosen.For, o.For)
	}
	if f.Kind == fault.Nack {
		f.Queue = chosen.Queue
	}
	return selected && !slices.ContainsFunc(o.Without, func(without fault.Fault) bool { return without.Selects(f) }), byName
}

func (pl *planner) ordered() []*candidate {
	for _, c := range pl.classes {
		members := c.members
		members[len(members)/2].tier, members[len(members)-1].tier = middleAndLast, middleAndLast
		members[0].tier = firstOfOther
		if p := members[0].fault.Point; point.PhaseOf(p.Name) == point.Work && !c.chancy && !app.IsBackground(p) {
			members[0].tier = firstOfWork
		} else if pl.options.Real && p.Name != point.Greeting && (point.PhaseOf(p.Name) != point.Work || app.IsBackground(p)) {
			for _, again := range members[1:] {
				again.tier = restOfOther
			}
		}
	}
	rank := func(c *candidate) tier {
		switch kind := c.fault.Kind; { // in real time the likeliest to find something come first, and the slow ones last
		case !pl.options.Real || kind == fault.Crash || kind == fault.Fail:
			return 3 * c.tier
		case c.fault.Timed():
			return 3*c.tier + 2
		}
		return 3*c.tier + 1
	}
	slices.SortStableFunc(pl.all, func(a, b *candidate) int { return cmp.Compare(rank(a), rank(b)) })
	return pl.all
}

// timedFirst puts the timed faults first if they can all run at once, and leave room. They then last while the quick ones are tried.
func timedFirst(all []*candidate, parallel int) []*candidate {
	var timed, quick []*candidate
	for _, c := range all {
		if c.fault.Timed() {
			timed = append(timed, c)
		} else {
			quick = append(quick, c)
		}
	}
	if len(timed) >= parallel {
		return all
	}
	return append(timed, quick...)
}

// spread mixes the candidates from some tier on, each tier by itself and the same way every time, so that a budget takes an even sample.
func spread(all []*candidate, from tier) {
	for t := from; t < redundant; t++ {
		start := slices.IndexFunc(all, func(c *candidate) bool { return c.tier == t })
		if start < 0 {
			continue
		}
		part := all[start:]
		if end := slices.IndexFunc(part, func(c *candidate) bool { return c.tier != t }); end >= 0 {
			part = part[:end]
		}
		mix(part, "")
	}
}

func mix(all []*candidate, seed string) {
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(seed))), 0))
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
}

// check returns an error for an option that names something which the clean runs do not have.
func (pl *planner) check() error {
	for i, only := range pl.options.Only {
		if !pl.selects[i] && only.Queue+only.Exchange+only.App+only.Effect+only.Connection+only.VHost != "" {
			return fmt.Errorf("no fault was tried, as the selection %v matches no point of the clean run", only)
		}
	}
	for _, name := range pl.options.NoDuplicates {
		if !slices.ContainsFunc(places(pl.spec.end), func(place engine.Place) bool { return place.Name == name }) {
			return fmt.Errorf("duplicates are to fail in queue %q, but the clean run has no such queue", name)
		}
	}
	if len(pl.all) == 0 {
		return errors.New("no fault was tried, as no fault of those kinds fits any point of the clean run")
	}
	return nil
}
