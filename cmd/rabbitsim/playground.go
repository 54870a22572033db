package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/serve/sameorigin"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func newPlayCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "play",
		Short: "Serve the lessons in a page with an editor",
		Long: `Serve the lessons in a page with an editor: change an argument, run, and see the
difference. Each run gets a new broker. Stop it with Ctrl+C.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Open http://%s/ in a browser. Ctrl+C stops the server.\n", listener.Addr())
			return servePlayground(ctx, listener, newPlayground(profileOf(cmd), pluginsOf(cmd)))
		},
	}
	cmd.Flags().StringVar(&address, "http", "127.0.0.1:0", "listen on `ADDR`; port 0 picks a free one")
	return cmd
}

// servePlayground serves until ctx ends.
func servePlayground(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:     handler,
		ReadTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// The limits of one run, besides those of every page.
const (
	playgroundText   = 64 << 10
	playgroundTime   = 10 * time.Second
	playgroundCopies = 200_000
)

// A playground serves the editor, and plays what it sends.
type playground struct {
	profile sim.Profile
	plugins sim.Option
	// turn lets one run go at a time, which bounds the memory of all.
	turn chan struct{}
}

func newPlayground(profile sim.Profile, plugins sim.Option) http.Handler {
	p := playground{profile: profile, plugins: plugins, turn: make(chan struct{}, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", p.editor)
	mux.HandleFunc("POST /run", p.run)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusal := sameorigin.Check(r); refusal != nil {
			http.Error(w, refusal.Error(), http.StatusForbidden)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func (p playground) editor(w http.ResponseWriter, _ *http.Request) {
	var lessons []page.Lesson
	for _, name := range lessonNames {
		lessons = append(lessons, page.Lesson{Name: name, Source: editable(lessonText(name))})
	}
	lessons = append(lessons, page.Lesson{Name: "blank"})
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = page.WriteEditor(w, page.Editor{Lessons: lessons, Help: editorHelp(p.profile), MaxText: playgroundText}) // the browser has gone
}

// editable leaves out a lesson's recorded results, which an edit would make
// untrue, and puts each paragraph on one line, since the editor folds lines itself.
func editable(lesson string) string {
	var lines []string
	for line := range strings.SplitSeq(lesson, "\n") {
		switch last := len(lines) - 1; {
		case strings.HasPrefix(line, ">"):
		case last >= 0 && strings.HasPrefix(line, "# ") && strings.HasPrefix(lines[last], "# "):
			lines[last] += line[1:]
		default:
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// run answers with a page, or with a mistake. That too has status 200: it is an
// ordinary outcome, which a browser should not log as a failed request.
func (p playground) run(w http.ResponseWriter, r *http.Request) {
	html, err := p.play(r)
	if err == nil {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(html)
		return
	}
	mistake := page.Mistake{Cause: err.Error()}
	if at := (*scenario.Error)(nil); errors.As(err, &at) {
		mistake = page.Mistake{Line: at.Line, Cause: at.Err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(mistake)
}

func (p playground) play(r *http.Request) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r.Body, playgroundText+1))
	if err != nil {
		return nil, err
	}
	if len(text) > playgroundText {
		return nil, fmt.Errorf("the editor takes at most %d KiB of text", playgroundText>>10)
	}
	ctx, cancel := context.WithTimeoutCause(r.Context(), playgroundTime, fmt.Errorf("a run may take at most %v", playgroundTime))
	defer cancel()
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	s, err := scenario.Parse(cmp.Or(r.URL.Query().Get("name"), "scenario"), text)
	if err != nil {
		return nil, err
	}
	if err := checkCopies(text); err != nil {
		return nil, err
	}
	var html bytes.Buffer
	chosen, named := s.Profile()
	if !named {
		chosen = p.profile
	}
	b, others := brokersOfEachProfile(chosen, p.plugins)
	err = s.WritePage(ctx, &html, b, others...)
	return html.Bytes(), err
}

// checkCopies bounds the one kind of work that a run cannot be stopped in: a single
// operation, which may dead-letter every message through every queue.
func checkCopies(text []byte) error {
	lines, err := script.Parse(text)
	queues, messages := 0, 0
	for _, l := range lines {
		if l.Step == nil {
			continue
		}
		published, _ := l.Step.Load()
		if messages += published; l.Step.Verb == "queue" {
			queues++
		}
		if messages > playgroundCopies/max(queues, 1) {
			return &scenario.Error{Line: l.Number, Err: fmt.Errorf("queues times messages may be at most %s", scene.Count(playgroundCopies))}
		}
	}
	return err
}
