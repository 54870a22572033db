package search

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
)

// A Finding is the failed runs that have one cause.
type Finding struct {
	Headline string
	// Runs names them. The rest is of the first.
	Runs                   []string
	Story, Failure, Output string
	// Repeats is false if a second try passed.
	Repeats bool
	// Filmed is a failed try of it that has a page, or nil.
	Filmed *Result
}

// A Report is what a search has found.
type Report struct {
	Planned, Tried, Failed int
	// LeftOut counts the faults that the budget did not allow, and Unreached the runs in which the fault never struck.
	LeftOut, Unreached int
	Findings           []*Finding
	// Unjudged names the queues and effects that differ between clean runs, or never come to rest.
	Unjudged []string
	// Stopped says why the search ended early, or is "".
	Stopped string
	// Plan has the names of the runs, if only that was asked for.
	Plan []string

	options *Options
	// offered counts the faults that could have been picked by name, and examples are some of the names.
	offered  int
	examples []string
	untried  []untried
	// byChance counts the classes whose points come only in some runs, and came in none of theirs.
	byChance int
	// duplicated counts the runs with duplicates, by queue.
	duplicated map[string]int
}

// An untried is a class, by its first fault, that no run has tried in full.
type untried struct {
	fault fault.Fault
	why   obstacle
}

// Summary says how the search went, with a line for each finding.
func (r *Report) Summary() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%d of %d runs with faults failed", r.Failed, r.Tried)
	if len(r.Findings) > 0 {
		out.WriteString(", for " + count(len(r.Findings), "cause"))
	}
	if r.LeftOut > 0 {
		fmt.Fprintf(&out, "; %s left out %d that are like those tried", r.options.Advice.Budget, r.LeftOut)
	}
	for _, f := range r.Findings {
		fmt.Fprintf(&out, "\n  %s\n    %s, such as %s", f.Headline, count(len(f.Runs), "run"), f.Runs[0])
		if !f.Repeats {
			out.WriteString(", which passed a second try")
		}
	}
	for _, note := range r.notes() {
		out.WriteString("\n" + note + ".")
	}
	return out.String()
}

func (r *Report) notes() (notes []string) {
	if r.Stopped != "" {
		notes = append(notes, fmt.Sprintf("%s, and left %d untried", r.Stopped, max(r.Planned-r.Tried, 0)))
	}
	if len(r.duplicated) > 0 {
		var parts []string
		for _, queue := range slices.Sorted(maps.Keys(r.duplicated)) {
			parts = append(parts, fmt.Sprintf("%s in %s", queue, count(r.duplicated[queue], "run")))
		}
		notes = append(notes, "Duplicates, as AMQP allows: "+some(parts))
	}
	if len(r.Unjudged) > 0 {
		notes = append(notes, "Not judged, as they differ between the clean runs or never come to rest: "+some(r.Unjudged))
	}
	if r.byChance > 0 {
		notes = append(notes, fmt.Sprintf("The points of %d classes come only in some runs, and did not come in theirs", r.byChance))
	}
	if r.options.Real {
		notes = append(notes, fmt.Sprintf("Time is real, so a timed fault lasts %v unless set", r.options.For))
	}
	return notes
}

func some(all []string) string {
	const most = 5
	if len(all) > most {
		return fmt.Sprintf("%s, and %d more", strings.Join(all[:most], ", "), len(all)-most)
	}
	return strings.Join(all, ", ")
}

// Untried says which classes no run has tried in full, why, and what to do. It is "" if there are none.
func (r *Report) Untried() string {
	var out strings.Builder
	advice := r.options.Advice
	for _, group := range []struct {
		why obstacle
		fix string
	}{
		{neverStruck, "Look for state that outlasts a run, and for branches that depend on chance"},
		{hurried, "Test over TCP, with " + advice.OverTCP},
		{stoppedEarly, "Have the test sleep a minute longer before it stops the application, or " + advice.Wait},
	} {
		var names, options []string
		for _, u := range r.untried {
			if u.why == group.why {
				names = append(names, u.fault.Name())
				options = append(options, advice.LeaveOut(fault.Fault{Kind: u.fault.Kind, At: u.fault.At}))
			}
		}
		if len(names) > 0 {
			slices.Sort(options)
			fmt.Fprintf(&out, "Not every fault could be tried in full: %v.\n  That holds for %s.\n  %s. Or leave them out, with %s.\n",
				group.why, some(names), group.fix, some(slices.Compact(options)))
		}
	}
	return strings.TrimSpace(out.String())
}
