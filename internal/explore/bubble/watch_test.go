package bubble

import (
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"
)

func TestLeavingDismissesTheWatcher(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	watched, dismissed := make(chan struct{}), false
	joining := make(chan *Bubble)
	go func() {
		b := <-joining
		adopt()
		b.mu.Lock()
		defer b.mu.Unlock()
		dismiss := b.dismiss
		b.dismiss = func() { dismiss(); dismissed = true }
		close(watched)
	}()
	synctest.Test(t, func(*testing.T) {
		b := Join(nil, "test")
		joining <- b
		<-watched
		b.Leave()
	})
	if !dismissed {
		t.Error("the watcher was left to notice by itself")
	}
}
