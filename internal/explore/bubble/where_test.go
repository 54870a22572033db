package bubble

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhereNamesTheApplicationsFunction(t *testing.T) {
	const below = "runtime.gopark()\n\t/go/proc.go:1\ninternal/sync.(*Mutex).Lock()\n\t/go/mutex.go:1\ntesting/synctest.Wait()\n\t/go/synctest.go:1\n"
	for function, want := range map[string]string{
		"timesheet/worker.Run":           "worker.Run",
		"syncer.Run":                     "syncer.Run",
		"example.com/backoff/v3.Retry":   "backoff.Retry",
		"example.com/mill/v3/amqp.Close": "amqp.Close",
	} {
		g := goroutine{"select (durable)", below + function + "(0x1)\n\t/src/a.go:7 +0x1d"}
		assert.Equal(t, "\n  select in "+want+" (a.go:7)", where([]goroutine{g}))
	}
}
