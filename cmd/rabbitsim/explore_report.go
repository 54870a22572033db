package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/explore/search"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
)

// An exploreOutput shows a search as it goes, and writes its reports at the end.
type exploreOutput struct {
	cmd    *cobra.Command
	flags  *exploreFlags
	replay func(name string) string
	// inPlace says that standard error is a terminal, where the progress has one line.
	inPlace bool
	began   time.Time

	mu       sync.Mutex
	cases    []junitCase
	findings int
	shown    time.Time
}

// progressEvery is how often a log gets a line.
const progressEvery = 10 * time.Second

func newExploreOutput(cmd *cobra.Command, flags *exploreFlags, replay func(string) string) *exploreOutput {
	file, isFile := cmd.ErrOrStderr().(*os.File)
	o := &exploreOutput{cmd: cmd, flags: flags, replay: replay, inPlace: isFile && term.IsTerminal(int(file.Fd())), began: time.Now(), shown: time.Now()}
	o.status("running with no fault")
	return o
}

// status replaces the terminal's last line.
func (o *exploreOutput) status(text string) {
	if o.inPlace {
		fmt.Fprintf(o.cmd.ErrOrStderr(), "\r\x1b[K%.79s", printableLines(text))
	}
}

// found tells of a finding at once, as its story has to wait for a second try.
func (o *exploreOutput) found(a *search.Attempt) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.findings++
	o.status("")
	if o.inPlace || !o.flags.asJSON {
		fmt.Fprintln(o.cmd.ErrOrStderr(), printableLines("Found with "+a.Name+": "+a.Headline))
	}
}

func (o *exploreOutput) attempted(a *search.Attempt) {
	o.mu.Lock()
	defer o.mu.Unlock()
	story := a.Headline
	if a.First {
		story = o.describe(a.Finding)
		o.status("")
		if !o.flags.asJSON {
			fmt.Fprintln(o.cmd.OutOrStdout(), printableLines(story))
		}
	}
	o.cases = append(o.cases, junitCaseOf(a, story))
	progress := fmt.Sprintf("%d of %d runs, %d found: %s", len(o.cases), a.Planned, o.findings, a.Name)
	o.status(progress)
	if !o.inPlace && !o.flags.asJSON && time.Since(o.shown) >= progressEvery {
		o.shown = time.Now()
		fmt.Fprintln(o.cmd.ErrOrStderr(), printableLines(progress))
	}
}

func (o *exploreOutput) describe(f *search.Finding) string {
	again := "and again on a second try"
	if !f.Repeats {
		again = "but passed a second try"
	}
	return fmt.Sprintf("FAIL %s: %s, %s%s%s\nReplay it with: %s\n", f.Runs[0], cmp.Or(f.Failure, "the run fell short of the clean one"), again,
		indented("What happened", f.Story), indented("Output", f.Output), o.replay(f.Runs[0]))
}

// finish returns the command's verdict. problem is why the search could not be completed, or nil.
func (o *exploreOutput) finish(r *search.Report, problem error) error {
	o.status("")
	if untried := r.Untried(); problem == nil && untried != "" {
		problem = errors.New(untried)
	}
	var text string
	switch {
	case o.flags.asJSON && (r.Tried > 0 || problem == nil):
		text = string(jsonobject.Write(o.asJSON(r, problem), "  "))
	case o.flags.list && problem == nil:
		text = printableLines(strings.Join(r.Plan, "\n")) + "\n"
	case r.Tried > 0:
		text = printableLines(r.Summary()) + "\n"
	}
	_, err := io.WriteString(o.cmd.OutOrStdout(), text)
	err = errors.Join(err, o.writeJUnit(problem), o.writePage(r))
	if len(r.Findings) == 0 {
		return errors.Join(problem, err)
	}
	if err = errors.Join(problem, err); err != nil { // the findings matter more
		fmt.Fprintln(o.cmd.ErrOrStderr(), "rabbitsim:", printableLines(err.Error()))
	}
	return errFailed
}

func (o *exploreOutput) writePage(r *search.Report) error {
	for _, f := range r.Findings {
		if f.Filmed == nil {
			continue
		}
		if err := page.WriteFile(o.flags.html, f.Filmed.Page(f.Filmed.Output)); err != nil {
			return fmt.Errorf("the page cannot be written: %w", pathError(o.flags.html, err))
		}
		break
	}
	return nil
}

// An exploreReport has the shape of the output of --json.
type exploreReport struct {
	Planned   int              `json:"planned"`
	Tried     int              `json:"tried"`
	Failed    int              `json:"failed"`
	LeftOut   int              `json:"left_out"`
	Unreached int              `json:"unreached"`
	Failures  []exploreFailure `json:"failures"`
	Summary   string           `json:"summary"`
	// Incomplete says why not everything was tried.
	Incomplete string   `json:"incomplete,omitempty"`
	Plan       []string `json:"plan,omitempty"`
}

// An exploreFailure is a finding, told by its first run.
type exploreFailure struct {
	Fault   string   `json:"fault"`
	Result  string   `json:"result"`
	Repeats bool     `json:"repeats"`
	Story   string   `json:"story"`
	Output  string   `json:"output"`
	Replay  string   `json:"replay"`
	Runs    []string `json:"runs"`
}

func (o *exploreOutput) asJSON(r *search.Report, problem error) exploreReport {
	report := exploreReport{
		Planned: r.Planned, Tried: r.Tried, Failed: r.Failed, LeftOut: r.LeftOut, Unreached: r.Unreached,
		Failures: []exploreFailure{}, Summary: r.Summary(), Plan: r.Plan,
	}
	if problem != nil {
		report.Incomplete = problem.Error()
	}
	for _, f := range r.Findings {
		report.Failures = append(report.Failures, exploreFailure{f.Runs[0], f.Headline, f.Repeats, f.Story, f.Output, o.replay(f.Runs[0]), f.Runs})
	}
	return report
}

func indented(heading, text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return "\n" + heading + ":\n  " + strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\n  ")
}
