// Worker is an example application: an ordinary amqp091-go consumer with delayed
// retries, a parking queue and reconnection. It knows nothing of rabbitsim; its
// tests show how to test such code.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	w := Worker{URL: os.Getenv("AMQP_URL"), MaxRetries: 5, RetryDelay: 10 * time.Minute, ReconnectDelay: 5 * time.Second, Log: slog.Default()}
	w.Handle = func(_ context.Context, order []byte) error {
		w.Log.Info("shipped", "order", order)
		return nil
	}
	w.Run(ctx)
}
