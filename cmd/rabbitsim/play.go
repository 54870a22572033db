package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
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
			return servePlayground(ctx, listener, newPlayground(profileOf(cmd)))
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
