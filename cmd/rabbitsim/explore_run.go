package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/serve"
	"github.com/rabbitsim/rabbitsim/internal/serve/fault"
	"github.com/rabbitsim/rabbitsim/internal/show/camera"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

// An exploredRun is what one run of the command gave.
type exploredRun struct {
	// failure says how the command failed, or is "".
	failure, output string
	took            time.Duration
	points          []*fault.Point
	struck          bool
	story           string
	show            scene.Show // under --html
}

// play runs the command against a new broker, with one fault or none.
func (x *exploration) play(ctx context.Context, f *fault.Fault, timeout time.Duration) (r exploredRun, err error) {
	b, err := x.newBroker()
	if err != nil {
		return r, err
	}
	defer func() { _ = b.Close() }()
	s := server.New(b)
	defer func() { _ = s.Close() }()
	l, err := listenAt("--port", fmt.Sprint("127.0.0.1:", x.port))
	if err != nil {
		return r, err
	}
	defer func() { _ = l.Close() }() // at once, as the next run may need the port
	go func() { _ = s.Serve(l) }()

	faults := serve.Of(s).Faults
	faults.Record(f == nil)
	var armed *fault.Armed
	if f != nil {
		if armed = faults.Arm(*f); x.html != "" {
			c := camera.Follow(b, b.Profile().String())
			c.Mark(func() string { return armed.What })
			defer func() { r.show = c.Show(f.Name()) }()
		}
	}
	began := time.Now()
	r.failure, r.output, err = x.execute(ctx, "amqp://"+serve.Of(s).Login.String()+"@"+l.Addr().String(), timeout)
	r.took = time.Since(began)
	faults.Drain()
	faults.Disarm()
	if r.points = faults.Points(); armed != nil {
		r.struck, r.story = faults.Struck(armed).What != "", faults.Report([]*fault.Armed{armed})
	}
	return r, err
}

// execute runs the command, and ends whatever that has started.
func (x *exploration) execute(ctx context.Context, url string, timeout time.Duration) (failure, output string, err error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	out := &tail{}
	process := exec.CommandContext(limited, x.command[0], x.command[1:]...)
	process.Env, process.Stdout, process.Stderr = append(os.Environ(), x.variable+"="+url), out, out
	process.WaitDelay = 200 * time.Millisecond // for a child of its own that keeps the output open
	endAll := inGroup(process)
	process.Cancel = endAll
	if err := process.Start(); err != nil {
		return "", "", fmt.Errorf("the command cannot start: %w", cmp.Or(context.Cause(ctx), err))
	}
	_ = process.Wait() // its state says the rest
	_ = endAll()
	switch state := process.ProcessState; {
	case ctx.Err() != nil:
		return "", "", context.Cause(ctx)
	case state.Success():
	case limited.Err() != nil:
		failure = fmt.Sprintf("did not end within %v", timeout)
	default:
		failure = "ended with " + state.String()
	}
	return failure, out.String(), nil
}

// A tail keeps the end of what is written to it.
type tail struct {
	data []byte
	cut  bool
}

const tailBytes = 16 << 10

func (t *tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > tailBytes {
		t.data, t.cut = t.data[len(t.data)-tailBytes:], true
	}
	return len(p), nil
}

func (t *tail) String() string {
	if t.cut {
		return "…" + string(t.data)
	}
	return string(t.data)
}
