package assembly

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/serve/management"
)

// routes implements management.Tests.
type routes struct {
	server *Server

	mu    sync.Mutex
	armed []*fault.Armed
}

// maxFaults is how many faults in flight can be asked for over HTTP before they are cleared.
const maxFaults = 10_000

func (r *routes) Arm(b *jsonobject.Object) (management.Fault, error) {
	f := fault.Fault{
		Kind: fault.Kind(b.Text("kind", "")), At: b.Text("at", ""), After: b.Bool("after", false),
		Nth: int(b.Count("nth", 0, math.MaxInt32)), Times: int(b.Count("times", 0, math.MaxInt32)),
		VHost: b.Text("vhost", ""), Queue: b.Text("queue", ""), Exchange: b.Text("exchange", ""), Connection: b.Text("connection", ""),
		App: b.Text("app", ""), Effect: b.Text("effect", ""),
	}
	var err error
	f.For, err = time.ParseDuration(b.Text("for", "0"))
	if err != nil {
		err = fmt.Errorf(`"for" is %.60q, and must be a duration such as "250ms"`, b.Text("for", ""))
	}
	if err := cmp.Or(b.Err(), err, Check(f, false), r.checkApps(f)); err != nil {
		return management.Fault{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.armed) >= maxFaults {
		return management.Fault{}, fmt.Errorf("the limit is %d faults; DELETE /sim/faults clears them", maxFaults)
	}
	r.armed = append(r.armed, r.server.Faults.Arm(f))
	return management.Fault{ID: len(r.armed) - 1, Kind: string(f.Kind), At: f.At}, nil
}

func (r *routes) checkApps(f fault.Fault) error {
	r.server.Host.Lock()
	defer r.server.Host.Unlock()
	if (f.Kind == fault.Crash || f.Kind == fault.Shutdown) && len(r.server.Apps.Names()) == 0 {
		return fmt.Errorf("a fault %q needs an application that rabbitsim has started, as with rabbitsim explore --app", f.Kind)
	}
	return nil
}

func (r *routes) Armed() (list []management.Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.server.Host.LockDrained()
	defer r.server.Host.Unlock()
	for i, a := range r.armed {
		list = append(list, management.Fault{ID: i, Kind: string(a.Kind), At: a.At, What: a.What})
	}
	return list
}

// Clear leaves alone the faults of a search, or of a Go test.
func (r *routes) Clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.server.Faults.Withdraw(r.armed)
	r.armed = nil
}

type doorKey struct{}

// HandlerAt returns the HTTP API for the application behind a door, whose effects it then records.
func (s *Server) HandlerAt(door *fault.Door) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.API.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), doorKey{}, door)))
	})
}

func (r *routes) Effect(ctx context.Context, name, key string) error {
	door, _ := ctx.Value(doorKey{}).(*fault.Door)
	return cmp.Or(door, r.server.Faults.Own).Effect(name, key, nil)
}

func (r *routes) AwaitIdle(ctx context.Context) error { return r.server.AwaitIdle(ctx) }
