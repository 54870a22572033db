// Package page writes a [scene.Show] as one HTML file that needs no network.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/atomicfile"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
)

//go:embed assets
var assets embed.FS

// Write writes the page of a show. The same show gives the same bytes.
func Write(w io.Writer, show scene.Show) error {
	return write(w, document{Title: show.Title, Data: show}, "show.js")
}

// Kind is the kind of file that a page may replace.
var Kind = atomicfile.Beginning("an HTML page", `(?i)<(!doctype\s+)?html\b`)

// WriteFile writes the page of a show to a file, all at once or not at all.
func WriteFile(path string, show scene.Show) error {
	var html bytes.Buffer
	if err := Write(&html, show); err != nil {
		return err
	}
	return atomicfile.Write(path, Kind, html.Bytes())
}

// A Lesson is a scenario that the editor offers.
type Lesson struct {
	Name   string `json:"name"`
	Source string `json:"source"`
}

// An Editor is what the editor's page offers.
type Editor struct {
	Lessons []Lesson `json:"lessons"`
	Help    []Topic  `json:"help"`
	// MaxText is the longest scenario that is played, in bytes, and MaxSeconds the longest run.
	MaxText    int     `json:"maxText"`
	MaxSeconds float64 `json:"maxSeconds"`
}

// A Topic is a part of the editor's reference.
type Topic struct {
	Title string   `json:"title"`
	Lines []string `json:"lines"`
}

// A Mistake is how a server tells the editor that a scenario cannot be played.
type Mistake struct {
	Line  int    `json:"line,omitempty"`
	Cause string `json:"cause"`
}

// WriteEditor writes the page with an editor, which opens on the first lesson.
// It posts a scenario to "run?name=LESSON", and expects in return a page from
// [Write], or a [Mistake] as JSON.
func WriteEditor(w io.Writer, editor Editor) error {
	return writeEditor(w, editor, "connect-src 'self'", "served.js")
}

// WritePlayground is [WriteEditor] for a static host. The page can connect to nothing:
// it hands each scenario to the worker "worker.js", which is to end with [Worker].
func WritePlayground(w io.Writer, editor Editor) error {
	return writeEditor(w, editor, "worker-src 'self'", "static.js")
}

// Worker returns the script that loads "rabbitsim.wasm" and answers the playground. Go's wasm_exec.js must come before it.
func Worker() string { return join("worker.js") }

func writeEditor(w io.Writer, editor Editor, allowed, start string) error {
	doc := document{Title: "rabbitsim play", Data: editor, Editor: true, Policy: allowed}
	return write(w, doc, "drafts.js", "link.js", "compare.js", "editor.js", start)
}

// WriteLive writes the page that follows a running broker, through the routes under "sim/".
func WriteLive(w io.Writer) error {
	return write(w, document{Title: "Live broker", Live: true, Policy: "connect-src 'self'"}, "live.js")
}

type document struct {
	Title  string
	Data   any // written as JSON
	Editor bool
	Live   bool
	Policy string // what it may do besides running its script
	Style  template.CSS
	Script template.JS
}

func write(w io.Writer, doc document, scripts ...string) error {
	style := join("page.css", "stage.css")
	script := `"use strict";` + "\n" + join("dom.js", "stage.js", "wires.js", "motion.js", "copies.js", "inspector.js", "words.js", "player.js") + join(scripts...)
	doc.Style, doc.Script = template.CSS(style), template.JS(script)
	// Nothing but our own script may run, even if a body did reach the page as markup.
	doc.Policy = fmt.Sprintf("default-src 'none'; img-src data:; style-src %s; script-src %s; %s", hash(style), hash(script), doc.Policy)
	layout, err := template.ParseFS(assets, "assets/page.html")
	if err != nil {
		return err
	}
	return layout.Execute(w, doc)
}

func join(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		text, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // the names are constants, and the files are embedded
		}
		all.Write(text)
	}
	return all.String()
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
