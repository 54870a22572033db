package simtest

import (
	"github.com/rabbitsim/rabbitsim/internal/show/camera"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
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
