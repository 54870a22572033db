package main

import (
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
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/playground"
	"github.com/rabbitsim/rabbitsim/internal/serve/sameorigin"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/sim"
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

// A playServer serves the editor, and plays what it sends.
type playServer struct {
	profile sim.Profile
	plugins sim.Option
	// turn lets one run go at a time, which bounds the memory of all.
	turn chan struct{}
}

func newPlayground(profile sim.Profile, plugins sim.Option) http.Handler {
	p := playServer{profile: profile, plugins: plugins, turn: make(chan struct{}, 1)}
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

func (p playServer) editor(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = page.WriteEditor(w, playground.Editor(p.profile)) // the browser has gone
}

// run answers with a page, or with a mistake. That too has status 200: it is an
// ordinary outcome, which a browser should not log as a failed request.
func (p playServer) run(w http.ResponseWriter, r *http.Request) {
	html, err := p.play(r)
	if err == nil {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(html)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(playground.Mistake(err))
}

func (p playServer) play(r *http.Request) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r.Body, playground.MaxText+1))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(r.Context(), playground.MaxTime, fmt.Errorf("a run may take at most %v", playground.MaxTime))
	defer cancel()
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	return playground.Play(ctx, cmp.Or(r.URL.Query().Get("name"), "scenario"), text, p.profile, p.plugins)
}
