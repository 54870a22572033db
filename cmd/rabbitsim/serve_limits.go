package main

import (
	"fmt"
	"io"

	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/sim"
)

// printLimits says when the broker reaches its memory limit or stops a dead-letter runaway, until
// stop is called. It writes from a goroutine, so that an output which nobody reads cannot hold the broker up.
func printLimits(h *host.Host, out io.Writer) (stop func()) {
	warnings, stopped := make(chan sim.Warning, 64), make(chan struct{})
	h.Lock()
	defer h.Unlock()
	h.OnLimit(func(w explain.Warning) {
		select {
		case warnings <- sim.Warning{Code: w.Code, VHost: w.VHost, Cause: w.Cause, Fix: w.Fix}:
		default:
		}
	})
	go func() {
		for {
			select {
			case w := <-warnings:
				fmt.Fprintln(out, "warning", w)
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}
