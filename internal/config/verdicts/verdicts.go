// Package verdicts makes small changes to sound definitions and configurations, and keeps whether
// RabbitMQ boots with each. Only the command in the folder record writes a verdict.
package verdicts

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Case is a sound file with one line replaced.
type Case struct {
	File string
	// Line counts from 1. With 0, Text is the whole file, and File only gives its kind.
	Line int
	Text string
}

// A Verdict is what RabbitMQ made of a case.
type Verdict struct {
	Case
	Boots bool
	// Method is "boot" for a start of a new node. It is "import" or "schema" where
	// a running node took only the step of its boot that reads the file.
	Method string
	// Reason is the start of RabbitMQ's error.
	Reason string
}

// Plugins is the enabled_plugins of every case that does not change it.
const Plugins = "[rabbitmq_consistent_hash_exchange].\n"

// Write puts the files of a node in a folder: rabbitmq.conf, enabled_plugins and any definitions.json.
// It reads the sound file from the folder testdata.
func (c Case) Write(testdata, folder string) error {
	text := c.Text
	if c.Line > 0 {
		lines, err := soundLines(testdata, c.File)
		if err != nil {
			return err
		}
		lines[c.Line-1] = c.Text
		text = strings.Join(lines, "\n") + "\n"
	}
	files := map[string]string{"rabbitmq.conf": "", "enabled_plugins": Plugins}
	switch filepath.Ext(c.File) {
	case ".json":
		files["definitions.json"], files["rabbitmq.conf"] = text, "load_definitions = definitions.json\n"
	case ".conf":
		files["rabbitmq.conf"] = text
	default:
		files["enabled_plugins"] = text
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func soundLines(testdata, name string) ([]string, error) {
	data, err := os.ReadFile(filepath.Join(testdata, "sound", name))
	return strings.Split(strings.TrimSuffix(string(data), "\n"), "\n"), err
}

func (c Case) String() string {
	if strconv.CanBackquote(c.Text) && !strings.Contains(c.Text, "\t") {
		return fmt.Sprintf("%s\t%d\t%#q", c.File, c.Line, c.Text)
	}
	return fmt.Sprintf("%s\t%d\t%q", c.File, c.Line, c.Text)
}

// String returns the line that [Read] reads.
func (v Verdict) String() string {
	outcome := "fails"
	if v.Boots {
		outcome = "boots"
	}
	return strings.TrimSpace(fmt.Sprintf("%s\t%s\t%s\t%s", v.Case, outcome, v.Method, v.Reason))
}

// Read returns the lines of a file of verdicts, or of one that has only their cases.
func Read(path string) (all []Verdict, err error) {
	data, err := os.ReadFile(path)
	for line := range strings.Lines(string(data)) {
		f := append(strings.Split(strings.TrimSpace(line), "\t"), "", "", "", "", "")
		number, badNumber := strconv.Atoi(f[1])
		text, badText := strconv.Unquote(f[2])
		if badNumber != nil || badText != nil {
			return nil, fmt.Errorf("%s: line %d is not a file, a line's number and a quoted text", path, len(all)+1)
		}
		all = append(all, Verdict{Case{f[0], number, text}, f[3] == "boots", f[4], f[5]})
	}
	return all, err
}
