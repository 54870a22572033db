package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/play/remote"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// A realBroker is the RabbitMQ that a command's flags name. They have no
// default address, so that no broker is ever reached by accident.
type realBroker struct {
	amqpURL, httpURL string
	settle           time.Duration
	jobs             int

	broker *remote.Broker
	slots  chan struct{}
}

func (r *realBroker) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&r.amqpURL, "amqp", "", "the broker's `URL`, as amqp://USER:PASSWORD@HOST:PORT (required)")
	flags.StringVar(&r.httpURL, "http", "", "the `URL` of its management API, as http://HOST:PORT (required)")
	flags.DurationVar(&r.settle, "settle", 60*time.Millisecond, "the quiet time that ends a step")
	flags.IntVarP(&r.jobs, "jobs", "j", 16, "how many scenarios to play at once")
}

// connect checks the flags, and returns the broker's version.
func (r *realBroker) connect(ctx context.Context) (version string, err error) {
	switch {
	case r.amqpURL == "" || r.httpURL == "":
		return "", errors.New("name your RabbitMQ with --amqp amqp://USER:PASSWORD@HOST:PORT and --http http://HOST:PORT")
	case r.settle <= 0 || r.settle > time.Minute:
		return "", fmt.Errorf("--settle must be above 0 and at most 1m, not %v", r.settle)
	case r.jobs < 1 || r.jobs > 1000:
		return "", fmt.Errorf("--jobs must be from 1 to 1000, not %d", r.jobs)
	}
	if r.broker, err = remote.New(r.amqpURL, r.httpURL); err != nil {
		return "", err
	}
	r.slots = make(chan struct{}, r.jobs)
	return r.broker.Version(ctx)
}

func (r *realBroker) record(ctx context.Context, lines []script.Line, pace int) ([]script.Line, error) {
	r.slots <- struct{}{}
	defer func() { <-r.slots }()
	return r.broker.Record(ctx, lines, r.settle*time.Duration(pace*pace))
}

// interruptible ends the context at the first interrupt, which lets the command
// remove its virtual hosts. A second interrupt ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
