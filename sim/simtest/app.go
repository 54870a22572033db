package simtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
)

// An App is one life of an application that [Broker.Start] runs. It has an address
// of its own, by which faults and stories tell it from the test and from other applications.
type App struct {
	broker  *Broker
	door    *fault.Door
	address string
}

// Start runs one of the application's processes beside the test, as an orchestrator would.
//
// When run returns an error, or a [Crash] or a [Shutdown] strikes it, it is started again after a short pause,
// with a new App. If it returns nil by itself, it has finished. The test fails if run panics, or keeps
// returning an error before it has done anything. When the test ends, ctx ends and run is awaited,
// before any clean-up that was registered earlier, such as one that closes its database.
//
// Whatever run has not put in a database or another fake of the test's, it must keep in its own variables: a crash
// takes those away. Once a test has started an app, faults spare the test's own connections.
func (b *Broker) Start(name string, run func(ctx context.Context, app *App) error) {
	b.t.Helper()
	switch {
	case b.shared:
		b.t.Fatalf("simtest: Start needs a broker of the test's own, from New or Explore")
	case name == "" || run == nil:
		b.t.Fatalf("simtest: Start needs a name for the app, and a function that runs it")
	}
	b.t.Cleanup(func() { b.stopApps() }) // before the clean-ups that close what the app uses
	b.apps().Start(name, func(ctx context.Context, life *app.Life) error {
		a, err := b.newApp(life.Door)
		if err != nil {
			return app.NewFatal(err)
		}
		return run(ctx, a)
	})
}

func (b *Broker) newApp(door *fault.Door) (*App, error) {
	a := &App{broker: b, door: door}
	if b.bubble == nil {
		var err error
		a.address, err = b.listen(door)
		return a, err
	}
	b.host.Lock()
	defer b.host.Unlock()
	door.WithHeartbeats = b.run == nil || b.run.Heartbeats()
	// Nothing can listen on port 0, so the address reaches no real server.
	n := len(b.doors) + 1
	a.address = fmt.Sprintf("127.1.%d.%d:0", n>>8&255, n&255)
	b.doors[a.address] = door
	return a, nil
}

// URL is [Broker.URL] for this app. In a synctest bubble it works only with [App.Dial].
func (a *App) URL() string { return a.broker.urlAt(a.address, a.door) }

// Dial is [Broker.Dial] for this app:
//
//	amqp.DialConfig(app.URL(), amqp.Config{Dial: app.Dial})
func (a *App) Dial(network, address string) (net.Conn, error) {
	if a.broker.config.authority != nil {
		return net.Dial("tcp", a.address)
	}
	return a.broker.parts().Dial(a.door)
}

// Effect marks something that the application does to the world, such as a charge, a commit or an email. It is
// for the test's fakes and wrappers. do does it, and may be nil. If do returns an error, the effect has not taken place.
//
// Calls with the same name and key are one effect, as with an idempotency key; with an empty key each call counts.
// [Explore] fails a run that has fewer or more effects of a name than the clean run. It crashes the app before and
// after each, and has each return an error. An app that has crashed gets an error, and do is not called.
func (a *App) Effect(name, key string, do func() error) error {
	if name == "" {
		return errors.New("simtest: an effect needs a name")
	}
	return a.door.Effect(name, key, do)
}

// Handler makes each request to a fake HTTP server an [App.Effect], if next answers it with a status below 400.
// The client gets a 503 when a fault fails the effect. With a nil key function, the key is the Idempotency-Key header.
//
//	payments := httptest.NewServer(app.Handler("charge", nil, fakePayments))
//	defer payments.Close()
func (a *App) Handler(name string, key func(*http.Request) string, next http.Handler) http.Handler {
	if key == nil {
		key = func(r *http.Request) string { return r.Header.Get("Idempotency-Key") }
	}
	errRefused := errors.New("refused")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		err := a.Effect(name, key(r), func() error {
			next.ServeHTTP(reply, r)
			if reply.Code >= http.StatusBadRequest {
				return errRefused
			}
			return nil
		})
		if err != nil && !errors.Is(err, errRefused) {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w) // it fails only if the client has gone
	})
}

// AwaitIdle returns when the apps have started and have nothing more to do. It moves the broker's
// clock through retry delays of up to a day, and ends the test if messages go round without end.
//
// The broker cannot see an application's own timers, so idle means silent: for a minute in a synctest bubble, and
// elsewhere for three times the settle time of [server.WithSettleTime]. In a run of [Explore] with a fault,
// it waits for what the clean run had come to, until there has been silence for the await time-out.
func (b *Broker) AwaitIdle() {
	b.t.Helper()
	if b.shared {
		b.t.Fatalf("simtest: AwaitIdle needs a broker of the test's own, from New or Explore")
	}
	b.apps()
	err := b.parts().AwaitIdle(context.Background())
	b.quiesce()
	switch {
	case errors.Is(err, app.ErrBroken):
		b.t.Fatalf("simtest: AwaitIdle has given up, as %v%s", err, b.dialHint())
	case err != nil:
		b.t.Fatalf("simtest: at %v, %v", b.elapsed(), err)
	}
}

// setUpApps fits the server's group to the test.
func (b *Broker) setUpApps() *app.Group {
	g := b.parts().Apps
	g.Timing.Patience = max(g.Timing.Patience, b.config.awaitTimeout)
	g.Fail = func(err error) {
		if b.run != nil {
			b.run.noteAppFailure(err)
		}
		if !b.hasFaults() { // otherwise the search tells of it
			b.t.Errorf("simtest: %v", err)
		}
	}
	if b.bubble != nil {
		g.Sleep = func(d time.Duration) {
			b.bubble.SleepAside(d)
			b.elapsed() // acts on a deadline at this very instant, whose timer may not have run
			b.bubble.Wait()
		}
	}
	return g
}
