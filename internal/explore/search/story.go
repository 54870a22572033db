package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// How much a story shows.
const (
	shownShortfalls = 4
	shownPoints     = 12
	shownMessages   = 4
	shownLines      = 14 // of each message
)

// frozen calls f with the run's faults under the lock, and does not wait for its clients.
func (r *Result) frozen(f func(armed []*fault.Armed)) {
	if r.trial != nil {
		r.trial.server.Host.Frozen(func(*engine.Engine) { f(r.trial.armed) })
	}
}

// An obstacle is what keeps a run that has not failed from counting as a try.
type obstacle int

const (
	none obstacle = iota
	neverStruck
	hurried
	stoppedEarly
)

func (o obstacle) String() string {
	return [...]string{
		neverStruck:  "the point was never reached again, so the test is not repeatable",
		hurried:      "the fault had to end early, since synctest stops the clock while a goroutine waits for a mutex or a socket",
		stoppedEarly: "the test stopped its application before that had had time to recover from the fault",
	}[o]
}

func (r *Result) obstacle() obstacle {
	struck := false
	r.frozen(func([]*fault.Armed) { struck = r.trial.struck() })
	switch {
	case !struck:
		return neverStruck
	case r.faults.Hurried:
		return hurried
	case r.cutShort:
		return stoppedEarly
	}
	return none
}

// cause returns what is the same for the failures that have one cause, and a line that says what went wrong.
func (r *Result) cause() (key, headline string) {
	last := r.trial.run.Faults[len(r.trial.run.Faults)-1]
	family := "broker"
	switch last.Kind {
	case fault.Crash, fault.Shutdown:
		family = "process"
	case fault.Fail:
		family = "effect"
	}
	key, headline = r.ownCause(last.Kind)
	if len(r.shortfalls) > 0 && !r.appDied { // all that a dead application leaves undone follows from its death
		f := &r.shortfalls[0]
		if f.cause != "" {
			return fmt.Sprint(f.Verdict, f.cause, r.trial.run.spec.names.Steady(meantFor(f.message))), f.String()
		}
		key, headline = fmt.Sprint(f.Verdict, f.name(), family), f.String()
		if f.Verdict == Lost && f.effect == "" && family == "broker" { // a publish was given up, whether or not it had been written
			key = fmt.Sprint(Lost, ledger.NeverStored, f.name())
		}
		if f.Verdict == Repeated || f.Verdict == Duplicated {
			return fmt.Sprint(f.Verdict, f.name()), headline
		}
	}
	onlyLeaks := r.ended && r.Stuck != "" && r.Failure+r.AppFailure == "" && len(r.shortfalls) == 0 // so it did recover
	if !onlyLeaks && r.struckStartUp() {
		return "start-up", "start-up: the application does not recover from a fault while it connects or sets up. " + upperFirst(headline)
	}
	return key, headline
}

func upperFirst(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return strings.TrimSuffix(line, ":")
}

// ownCause is cause for a failure that no verdict explains.
func (r *Result) ownCause(kind fault.Kind) (key, headline string) {
	switch {
	case r.AppFailure != "":
		key, _, _ = strings.Cut(firstLine(r.AppFailure), ", with:")
		key = strings.Join(strings.FieldsFunc(key, unicode.IsDigit), "") // a panic may name ports or addresses
		return key, firstLine(r.AppFailure)
	case r.Stuck != "":
		key, _, _ = strings.Cut(firstLine(r.Stuck), ". ")
		return key, "the run is stuck: " + key
	case r.ended && r.returned.Before(r.faults.Last):
		return "short", r.Failure + " while the fault was still in force"
	case len(r.duplicated) > 0:
		return "duplicate", r.Failure + " after a duplicate in " + describeQueue(r.duplicated[0])
	}
	return string(kind), fmt.Sprintf("%s after a fault %q", cmp.Or(r.Failure, "the test failed"), kind)
}

// struckStartUp reports whether the run's only fault came before its client had begun to work.
func (r *Result) struckStartUp() bool {
	faults := r.trial.run.Faults
	p := faults[0].Point
	if len(faults) > 1 || point.PhaseOf(p.Name) != point.SetUp || p.Name == point.Subscribed && faults[0].After || p.Name == point.Get || p.Name == point.GetEmpty {
		return false
	}
	// Some libraries declare a queue, or open a channel, for each message.
	var struck *point.Point
	r.frozen(func(armed []*fault.Armed) { struck = armed[0].Struck })
	return !slices.ContainsFunc(r.points[:max(slices.Index(r.points, struck), 0)], func(before *point.Point) bool {
		same := before.App == struck.App && (struck.App != "" || before.Connection == struck.Connection)
		return same && before.FromClient && point.PhaseOf(before.Name) == point.Work
	})
}

// verdicts has a line for each shortfall.
func (r *Result) verdicts() string {
	var out strings.Builder
	for i := range r.shortfalls[:min(len(r.shortfalls), shownShortfalls)] {
		out.WriteString(r.shortfalls[i].String() + "\n")
	}
	return out.String()
}

// story says what went wrong, what struck, what the clients did after that, and what became of the messages concerned.
func (r *Result) story(advice Advice) string {
	var out strings.Builder
	out.WriteString(r.verdicts())
	if r.AppFailure != "" {
		out.WriteString(r.AppFailure + "\n")
	}
	if r.Stuck != "" {
		out.WriteString("The run is stuck: " + r.Stuck + "\n\n")
	}
	r.frozen(func(armed []*fault.Armed) {
		for _, a := range armed {
			if a.Struck == nil {
				fmt.Fprintf(&out, "The fault %s never struck, so the test is not repeatable.\n", a.Name())
			} else {
				fmt.Fprintf(&out, "At %v, %s.\n", a.Struck.At.Truncate(time.Microsecond), a.What)
			}
		}
		if first := slices.Index(r.points, armed[0].Struck); first >= 0 {
			out.WriteString(aftermath(r.points[first+1:]) + r.messages(armed))
		}
	})
	return out.String() + r.timeAdvice(advice)
}

// timeAdvice is for a test that may have looked too soon.
func (r *Result) timeAdvice(advice Advice) string {
	const recovery = 30 * time.Second
	switch after := r.returned.Sub(r.faults.Last); {
	case r.away && advice.Patience != "" && !r.appDied && len(r.shortfalls) > 0 && r.shortfalls[0].mayYetBeMadeUp():
		return fmt.Sprintf("\nThe application had not recovered when the run ended. If it was only pausing, give it time with %s.\n", advice.Patience)
	case !r.ended || r.Failure == "" || len(r.shortfalls) > 0:
		return ""
	case after < 0:
		return fmt.Sprintf("\nThe test ended %v before the fault did. Have it sleep that much longer, and then long enough to recover; or %s.\n", -after.Round(time.Millisecond), advice.Wait)
	case after < recovery && r.busyAfter():
		return fmt.Sprintf("\nThe test ended %v after the fault, while the application was still recovering. Let more time pass, or %s.\n", after.Round(time.Millisecond), advice.Wait)
	}
	return ""
}

// busyAfter reports whether work was done once the test had returned.
func (r *Result) busyAfter() bool {
	return slices.ContainsFunc(r.points[r.pointsAtReturn:], func(p *point.Point) bool { return point.PhaseOf(p.Name) == point.Work })
}

func aftermath(points []*point.Point) string {
	var lines []string
	for _, p := range points {
		what, in := explain.Point(p), ""
		if p.App != "" {
			in = p.App + " "
		}
		switch {
		case p.Name == point.Connected:
			what = in + "connected"
		case p.Name == point.RefusedDial:
			what = in + "dialled, and was refused"
		case p.Name == point.Subscribed: // the request alone may have been refused
			what = in + "consumed from " + strings.TrimPrefix(p.Target, "of ")
		case point.PhaseOf(p.Name) != point.Work || p.Name == point.Confirm || app.IsBackground(p):
			continue
		}
		if len(lines) == shownPoints {
			lines = append(lines, "  and so on\n")
			break
		}
		lines = append(lines, fmt.Sprintf("  %v  %s\n", p.At.Truncate(time.Microsecond), what))
	}
	if len(lines) == 0 {
		return "After that, no client connected, consumed, published or settled anything.\n"
	}
	return "After that:\n" + strings.Join(lines, "")
}

// messages tells of the harmed message with its copies, or if none is known of the one that was struck. It needs the lock.
func (r *Result) messages(armed []*fault.Armed) string {
	l := r.trial.ledger
	var harmed *ledger.Message
	if len(r.shortfalls) > 0 {
		harmed = r.shortfalls[0].message
	}
	if harmed == nil {
		harmed = r.struckMessage(armed[len(armed)-1].Struck)
	}
	if len(r.shortfalls) > 0 && r.shortfalls[0].Verdict == Repeated && (harmed == nil || !receivedTwice(harmed)) {
		if i := slices.IndexFunc(l.Messages(), receivedTwice); i >= 0 {
			harmed = l.Messages()[i]
		}
	}
	if harmed == nil {
		return ""
	}
	var out strings.Builder
	alike := slices.DeleteFunc(slices.Clone(l.Messages()), func(m *ledger.Message) bool { return !m.IsLike(harmed) })
	start := max(min(slices.Index(alike, harmed)-1, len(alike)-shownMessages), 0)
	for _, m := range alike[start:min(start+shownMessages, len(alike))] {
		out.WriteString("\n" + explain.TellByPoints(m).Abridged(shownLines))
	}
	return out.String()
}

func receivedTwice(m *ledger.Message) bool {
	return slices.ContainsFunc(m.Stays, func(s ledger.Stay) bool { return s.Received > 1 })
}

// struckMessage returns that of the point, which may be nil, or of the last before it in its application that has one.
func (r *Result) struckMessage(struck *point.Point) *ledger.Message {
	for _, p := range slices.Backward(r.points[:slices.Index(r.points, struck)+1]) {
		if p.Msg != nil && p.App == struck.App && (p == struck || p.Name == point.Delivery && p.Connection != "" && !app.IsBackground(p)) {
			return r.trial.ledger.At(p)
		}
	}
	return nil
}

// Page returns that of a run which was filmed. printed is what its test printed.
func (r *Result) Page(printed string) scene.Show {
	var remarks []scene.Remark
	add := func(kind scene.RemarkKind, text string) {
		if text != "" {
			remarks = append(remarks, scene.Remark{Kind: kind, Text: text})
		}
	}
	add(scene.Verdict, r.verdicts())
	add(scene.Stuck, r.Stuck)
	r.frozen(func(armed []*fault.Armed) { add(scene.Harmed, r.messages(armed)) })
	if r.Failure+r.AppFailure != "" {
		add(scene.Test, strings.Join([]string{r.AppFailure, cmp.Or(printed, r.Failure)}, "\n"))
	}
	return r.trial.camera.ShowFailure(r.trial.run.Name, remarks)
}
