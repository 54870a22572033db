package management

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/serve/fault"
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

// MaxFaults is how many faults in flight can be asked for before they are cleared.
const MaxFaults = 10_000

func armFault(r *request) (any, error) {
	b := r.body
	f := fault.Fault{
		Kind: fault.Kind(b.Text("kind", "")), At: b.Text("at", ""), After: b.Bool("after", false),
		Nth: int(b.Count("nth", 0, math.MaxInt32)), Times: int(b.Count("times", 0, math.MaxInt32)),
		VHost: b.Text("vhost", ""), Queue: b.Text("queue", ""), Exchange: b.Text("exchange", ""), Connection: b.Text("connection", ""),
	}
	var err error
	if f.For, err = time.ParseDuration(b.Text("for", "0")); err != nil {
		err = fmt.Errorf(`"for" is %.60q, and must be a duration such as "250ms"`, b.Text("for", ""))
	}
	if len(r.armed) >= MaxFaults {
		err = fmt.Errorf("the limit is %d faults; DELETE /sim/faults clears them", MaxFaults)
	}
	if err := cmp.Or(r.only("kind", "at", "after", "nth", "times", "for", "vhost", "queue", "exchange", "connection"), err, f.Check(false)); err != nil {
		return nil, err
	}
	var a *fault.Armed
	_ = r.unlocked(func() error { a = r.Faults.Arm(f); return nil })
	r.armed = append(r.armed, a)
	return describeFault(len(r.armed)-1, a), nil
}

func describeFault(i int, a *fault.Armed) fields {
	return fields{"id": i, "kind": a.Kind, "at": a.At, "struck": a.What != "", "what": a.What}
}

func listFaults(r *request) (any, error) {
	var list []fields
	for i, a := range r.armed {
		list = append(list, describeFault(i, a))
	}
	return list, nil
}

func clearFaults(r *request) (any, error) {
	r.armed = nil
	return done, r.unlocked(func() error { r.Faults.Clear(); return nil })
}
