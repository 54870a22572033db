package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

// An exploreReport has the shape of the output of --json.
type exploreReport struct {
	Planned   int              `json:"planned"`
	Tried     int              `json:"tried"`
	LeftOut   int              `json:"left_out"`
	Unreached int              `json:"unreached"`
	Failures  []exploreFailure `json:"failures"`
}

type exploreFailure struct {
	show    scene.Show
	index   int
	Fault   string `json:"fault"`
	Result  string `json:"result"`
	Repeats bool   `json:"repeats"`
	Story   string `json:"story"`
	Output  string `json:"output"`
	Replay  string `json:"replay"`
}

// shownFailures is how many are shown in full.
const shownFailures = 3

// write prints the report, and returns the command's verdict.
func (r exploreReport) write(w io.Writer, asJSON bool) error {
	text := printableLines(r.String())
	if r.Failures = append([]exploreFailure{}, r.Failures...); asJSON {
		text = string(jsonobject.Write(r, "  "))
	}
	_, err := io.WriteString(w, text)
	switch {
	case err != nil:
		return err
	case len(r.Failures) > 0:
		return errFailed
	case 2*r.Unreached > r.Tried:
		return errors.New("most faults never struck, so the search shows little: the command does not do the same in each run")
	}
	return nil
}

func (r exploreReport) String() string {
	var out strings.Builder
	for i, f := range r.Failures {
		again := "and again on a second try"
		if !f.Repeats {
			again = "but passed a second try"
		}
		if fmt.Fprintf(&out, "FAIL %s: the command %s, %s", f.Fault, f.Result, again); i < shownFailures {
			fmt.Fprintf(&out, "%s%s\nReplay it with: %s\n", indented("What happened", f.Story), indented("Its output", f.Output), f.Replay)
		}
		out.WriteString("\n")
	}
	fmt.Fprintf(&out, "%d of %d runs with faults failed", len(r.Failures), r.Tried)
	if r.Tried < r.Planned {
		fmt.Fprintf(&out, "; --max-failures left %d untried", r.Planned-r.Tried)
	}
	if r.LeftOut > 0 {
		fmt.Fprintf(&out, "; --budget left out %d", r.LeftOut)
	}
	if r.Unreached > 0 {
		fmt.Fprintf(&out, "; in %d the point was never reached again, so the command is not repeatable", r.Unreached)
	}
	return out.String() + "\n"
}

func indented(heading, text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return "\n" + heading + ":\n  " + strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\n  ")
}
