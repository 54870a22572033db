package simtest_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func TestEveryGoroutineOfABubbleGetsItsClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() { assert.Equal(t, 2000, simtest.New(t).Now().UTC().Year()) })
		}
		wg.Wait()
	})
}

func TestNewDoesNotWaitForASocketInItsBubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web := httptest.NewServer(http.NotFoundHandler())
		defer web.Close()
		assert.Equal(t, 2000, simtest.New(t).Now().UTC().Year())
	})
}
