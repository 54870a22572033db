package management

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

func raise(o op.Op) action { return func(r *request) (any, error) { return done, r.do(o) } }

// only refuses a field that would otherwise be passed over, and leave the fault too wide.
func (r *request) only(known ...string) error {
	for _, key := range r.body.Keys() {
		if !slices.Contains(known, key) {
			return fmt.Errorf("%.60q is not one of the fields %s", key, strings.Join(known, ", "))
		}
	}
	return r.body.Err()
}

func nackNext(r *request) (any, error) {
	o := op.NackNext{Count: uint64(r.body.Count("count", 1, math.MaxInt32))}
	if err := r.only("count"); err != nil {
		return nil, err
	}
	return done, r.do(o)
}

// Tests is what the routes for faults in flight, effects and idleness need. Its methods are called without the lock.
type Tests interface {
	// Arm arms the fault that a request's body describes.
	Arm(body *jsonobject.Object) (Fault, error)
	// Armed lists those that Arm has armed since Clear.
	Armed() []Fault
	Clear()
	// Effect records one of the application that has sent the request, and returns an error if a fault fails it.
	Effect(ctx context.Context, name, key string) error
	AwaitIdle(ctx context.Context) error
}

// A Fault is one in flight that was asked for here. What is "" until it has struck.
type Fault struct {
	ID             int
	Kind, At, What string
}

func (f Fault) fields() fields {
	return fields{"id": f.ID, "kind": f.Kind, "at": f.At, "struck": f.What != "", "what": f.What}
}

func armFault(r *request) (any, error) {
	if err := r.only("kind", "at", "after", "nth", "times", "for", "vhost", "queue", "exchange", "connection", "app", "effect"); err != nil {
		return nil, err
	}
	var f Fault
	err := r.unlocked(func() (err error) {
		f, err = r.Tests.Arm(r.body)
		return err
	})
	return f.fields(), err
}

func listFaults(r *request) (any, error) {
	var list []fields
	err := r.unlocked(func() error {
		for _, f := range r.Tests.Armed() {
			list = append(list, f.fields())
		}
		return nil
	})
	return list, err
}

func clearFaults(r *request) (any, error) {
	return done, r.unlocked(func() error { r.Tests.Clear(); return nil })
}

func recordEffect(r *request) (any, error) {
	r.body.Need("name")
	name, key := r.body.Text("name", ""), r.body.Text("key", "")
	if err := r.only("name", "key"); err != nil || name == "" {
		return nil, fmt.Errorf(`%w: send a body such as {"name":"charge","key":"order-1"}`, cmp.Or(err, errors.New(`"name" is empty`)))
	}
	if err := r.unlocked(func() error { return r.Tests.Effect(r.http.Context(), name, key) }); err != nil {
		return nil, &refusal{http.StatusServiceUnavailable, "effect_failed", err.Error()}
	}
	return done, nil
}

func awaitIdle(r *request) (any, error) {
	if err := r.unlocked(func() error { return r.Tests.AwaitIdle(r.http.Context()) }); err != nil {
		return nil, &refusal{http.StatusConflict, "not_idle", err.Error()}
	}
	return readClock(r)
}
