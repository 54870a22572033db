package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/atomicfile"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func newRecordCommand() *cobra.Command {
	var (
		broker realBroker
		write  bool
	)
	cmd := &cobra.Command{
		Use:   "record --amqp URL --http URL PATH...",
		Short: "Fill in a scenario's results from a real RabbitMQ",
		Long: `Record plays a scenario on your RabbitMQ and prints it with that broker's result
lines, and a profile line for its version. "rabbitsim test" then shows whether the
simulator agrees. With --profile, the line names that profile instead.

--write keeps a file's encoding and line ends. If a file is edited meanwhile, or cannot
be written, it is left as it is and its recording is printed.

Each scenario gets a virtual host of its own, which is removed afterwards, so the
user needs the administrator tag. An advance step waits in real time.`,
		Example: "  rabbitsim record --amqp amqp://guest:guest@localhost:5672 --http http://localhost:15672 -w my.scenario",
		Args:    needsPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			return runRecord(cmd, &broker, paths, write)
		},
	}
	broker.addFlags(cmd)
	cmd.Flags().BoolVarP(&write, "write", "w", false, "write the results into the files, in place of those they have")
	return cmd
}

// A recording is a scenario on its way through the record command.
type recording struct {
	path  string
	saved []byte // the file as it was read
	lines []script.Line
	// unsaved is the recorded text, until a file has it.
	unsaved string
	err     error
}

func runRecord(cmd *cobra.Command, broker *realBroker, paths []string, write bool) error {
	recordings, err := readRecordings(cmd, paths, write)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	version, err := broker.connect(ctx)
	if err != nil {
		return err
	}
	recordedIn, err := profileForBroker(cmd, version)
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "no profile line is written:", printableLines(err.Error()))
	}
	var wg sync.WaitGroup
	for _, r := range recordings {
		wg.Go(func() {
			if r.lines, r.err = broker.record(ctx, r.lines, 1); r.err != nil {
				return
			}
			if r.unsaved = script.Format(script.WithProfile(r.lines, recordedIn)); write {
				r.err = r.save()
			}
		})
	}
	wg.Wait()
	var errs []error
	for _, r := range recordings {
		if r.print(cmd); r.err != nil {
			errs = append(errs, inFile(r.path, r.err))
		}
	}
	if errs == nil && write {
		fmt.Fprintf(cmd.OutOrStdout(), "%d recorded from RabbitMQ %s\n", len(recordings), printableLines(version))
	}
	return errors.Join(errs...)
}

func readRecordings(cmd *cobra.Command, paths []string, write bool) (recordings []*recording, err error) {
	files, err := scenarioFiles(cmd, paths)
	switch {
	case err != nil:
		return nil, err
	case write && slices.Contains(files, "-"):
		return nil, errors.New("--write needs files, not standard input")
	case !write && len(files) > 1:
		return nil, fmt.Errorf("only one scenario can be printed; add --write to record these %d in place", len(files))
	}
	seen := map[string]bool{}
	for _, path := range files {
		if write && isSpecial(path) {
			return nil, inFile(path, errors.New("--write needs a regular file"))
		}
		name, text, err := readInput(cmd, path, script.MaxText)
		if err != nil {
			return nil, err
		}
		lines, err := script.Parse(text)
		if err == nil {
			err = player.CheckNoFaults(lines)
		}
		if err != nil {
			return nil, inFile(name, err)
		}
		// A second recording of one file would take the first for an edit.
		absolute, _ := filepath.Abs(path)
		if file, err := filepath.EvalSymlinks(absolute); err != nil || !seen[file] {
			seen[file], recordings = true, append(recordings, &recording{path: path, saved: text, lines: lines})
		}
	}
	return recordings, nil
}

func (r *recording) save() error {
	data, err := textfile.EncodeLike(r.saved, r.unsaved)
	if err == nil {
		err = atomicfile.Replace(r.path, r.saved, data)
	}
	if err != nil {
		return fmt.Errorf("%w; the file is left as it is, and its recording is printed instead", withoutPath(err))
	}
	r.unsaved = ""
	return nil
}

// print shows what no file has taken.
func (r *recording) print(cmd *cobra.Command) {
	text := r.unsaved
	if text == "" {
		return
	}
	if r.err != nil {
		text = fmt.Sprintf("# The recording of %q\n%s", r.path, text)
	}
	if _, ok := terminal(cmd); ok { // a file or a pipe gets it exact
		text = printableLines(text)
	}
	fmt.Fprint(cmd.OutOrStdout(), text)
}

// inFile puts the file's name, and the line if there is one, before an error.
func inFile(name string, err error) error {
	if mistake, ok := err.(*script.Error); ok { //nolint:errorlint // one joined with another must show whole
		return &scenario.Error{File: name, Line: mistake.Line, Err: mistake.Cause}
	}
	return &scenario.Error{File: name, Err: err}
}
