package checkout

import (
	"context"
	"flag"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

var (
	variant = flag.String("variant", string(Plain), "the variant of the service that TestCheckout searches")
	atOnce  = flag.Int("at-once", 64, "how many runs it makes at once")
)

// To see it find a mistake: go test -run TestCheckout -variant acks-before-the-work
func TestCheckout(t *testing.T) {
	simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
		store := storeWithOrders(t)
		b.Start("relay", func(ctx context.Context, app *simtest.App) error {
			return Relay{Config{app.URL(), time.Minute, Variant(*variant)}, store}.Run(ctx)
		})
		b.Start("worker", func(ctx context.Context, app *simtest.App) error {
			payments := httptest.NewServer(app.Handler("charge", nil, http.HandlerFunc(acceptCharge)))
			defer payments.Close()
			return Worker{Config{app.URL(), time.Minute, Variant(*variant)}, watchedOrders{store, app}, payments.URL}.Run(ctx)
		})
		b.AwaitIdle()
	}, simtest.WithTCP(), simtest.WithParallel(*atOnce))
}

func acceptCharge(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) }

// watchedOrders lets the search crash the worker around its commit, and have that fail.
type watchedOrders struct {
	*Store
	app *simtest.App
}

func (w watchedOrders) MarkPaid(ctx context.Context, o Order) error {
	return w.app.Effect("mark-paid", o.ID, func() error { return w.Store.MarkPaid(ctx, o) })
}

func storeWithOrders(t *testing.T) *Store {
	store, err := Open(filepath.Join(t.TempDir(), "checkout.db?_sync=off&_journal=memory"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	for _, o := range []Order{{"order-1", 1200}, {"order-2", 450}, {"order-3", 9900}} {
		require.NoError(t, store.Place(t.Context(), o))
	}
	return store
}
