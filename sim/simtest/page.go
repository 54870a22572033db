package simtest

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/show/camera"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/sim"
)

// RecordPage follows the broker from now on and, when the test ends, passed or
// failed, writes to path the page of "rabbitsim run --html", with a step for
// each operation. A test that is too long for a page gets its beginning.
//
// Call it first: the page draws the queues as they were at each step, which
// cannot be told afterwards.
func (b *Broker) RecordPage(path string) {
	c := camera.Follow(b.Broker, b.Profile().String())
	b.t.Cleanup(func() {
		if err := page.WriteFile(path, c.Show(b.t.Name())); err != nil {
			b.t.Errorf("cannot write the broker's page: %v", err)
			return
		}
		b.t.Logf("the broker's page is in %s", path)
	})
}

// WithFailurePage is an option for [Explore], which then writes its first run that
// a fault breaks to path, as the page of [Broker.RecordPage] with the fault marked.
// The page is of a second try of that run. If it is stuck, the page says where.
func WithFailurePage(path string) sim.Option {
	return searchOption(func(s *search) { s.page = path })
}

// film starts the camera of a run whose faults are armed.
func (r *run) film() {
	r.camera = camera.Follow(r.broker.Broker, r.broker.Profile().String())
	for _, a := range r.armed {
		r.camera.Mark(func() string { return a.What })
	}
}

// writePage writes the page of a failed run if it was filmed, and returns a remark for the log.
func (x *explorer) writePage(r *run, title string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.camera == nil {
		return ""
	}
	show := r.camera.ShowFrozen(title, r.stuck)
	path := x.config.page
	x.config.page, r.camera = "", nil
	if err := page.WriteFile(path, show); err != nil {
		return fmt.Sprintf("\nIts page cannot be written: %v\n", err)
	}
	return fmt.Sprintf("\nIts page is in %s\n", path)
}
