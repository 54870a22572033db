package process

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/explore/search"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
)

// A run is the test and its apps, played once.
type run struct {
	*Runner
	isClean bool
	server  *assembly.Server
	dir     string

	mu         sync.Mutex
	web        []*http.Server
	appFailure string
}

func (r *Runner) play(searched *search.Run) (*search.Result, error) {
	server, closeAll, err := r.setup.NewServer()
	if err != nil {
		return nil, err
	}
	defer closeAll()
	dir, err := os.MkdirTemp(r.keeper.dir, "run-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // what stays is tried again with the search's folder
	one := &run{Runner: r, isClean: len(searched.Faults) == 0, server: server, dir: dir}
	defer one.closeWeb()
	return one.play(searched)
}

func (r *run) play(searched *search.Run) (*search.Result, error) {
	apps, l := r.server.Apps, &ledger.Ledger{}
	apps.Timing.Quiet, apps.Timing.Patience, apps.Fail = max(apps.Timing.Quiet, r.setup.Quiet), r.setup.Patience, r.noteAppFailure
	apps.Timing.BackOff = r.setup.BackOff
	if r.isClean { // the later runs know which consumers to wait for
		apps.Timing.StartUp = max(apps.Timing.StartUp, r.setup.Patience)
	}
	r.server.Host.Lock()
	r.server.Host.Keep(l)
	r.server.Host.Unlock()
	trial := search.Begin(searched, r.server, l)
	outputs := make([]tail, 1+len(r.setup.Apps))
	for i, a := range r.setup.Apps {
		apps.Start(a.Name, func(ctx context.Context, life *app.Life) error { return r.live(ctx, a, life, &outputs[1+i]) })
	}
	failure, err := r.test(trial, &outputs[0])
	if err == nil {
		err = trial.Finish(r.ctx, len(r.setup.Apps) > 0 && (failure == "" || !r.isClean))
	}
	apps.Stop(true)
	if err != nil {
		return nil, err
	}
	result := trial.Result()
	result.Failure, result.AppFailure = failure, r.appFailure
	result.Output = r.output(outputs, failure != "")
	return result, nil
}

// output joins what the test and the apps have printed. It is whole for a clean run and for a replay.
func (r *run) output(outputs []tail, testFailed bool) string {
	whole := r.isClean || len(r.setup.Names) > 0
	var parts []string
	if whole || testFailed {
		parts = append(parts, strings.TrimSpace(outputs[0].String()))
	}
	for i, a := range r.setup.Apps {
		text := strings.TrimSpace(outputs[1+i].String())
		if !whole {
			text = lastLines(text)
		}
		if text != "" {
			parts = append(parts, "From "+a.Name+":\n"+text)
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

func (r *run) noteAppFailure(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.appFailure = cmp.Or(r.appFailure, err.Error())
}

// test runs the test, if there is one, once the apps are ready for it. It returns how that failed, or "".
func (r *run) test(trial *search.Trial, out *tail) (failure string, err error) {
	if len(r.setup.Test) == 0 {
		return "", nil
	}
	if len(r.setup.Apps) > 0 && trial.AwaitIdle(r.ctx) != nil {
		return "", context.Cause(r.ctx) // any other error is an app's, and shows in the result
	}
	env, err := r.open(r.server.Faults.Own, r.setup.Port)
	if err != nil {
		return "", err
	}
	test, err := r.keeper.start(r.setup.Test, env, out)
	if err != nil {
		return "", fmt.Errorf("the command cannot start: %w", err)
	}
	r.Runner.mu.Lock()
	timeout := r.timeout
	r.Runner.mu.Unlock()
	select {
	case <-test.exited:
	case <-r.ctx.Done():
	case <-time.After(timeout):
		failure = fmt.Sprintf("the command did not end within %v", timeout)
	}
	test.kill()
	<-test.exited
	if failure == "" && !test.ProcessState.Success() {
		failure = "the command ended with " + test.ProcessState.String()
	}
	return failure, context.Cause(r.ctx)
}

// live is one life of an app.
func (r *run) live(ctx context.Context, a App, life *app.Life, out *tail) error {
	env, err := r.open(life.Door, 0)
	if err != nil {
		return app.NewFatal(err)
	}
	words, isShell := shell(a.Command)
	c, err := r.keeper.start(words, env, out)
	if err != nil {
		return app.NewFatal(err)
	}
	life.OnCrash(c.kill)
	select {
	case <-c.exited:
	case <-ctx.Done():
		c.terminate(isShell)
		<-c.exited
		return nil
	}
	switch {
	case !c.ProcessState.Success():
		return errors.New(c.ProcessState.String())
	case r.hasFinished(a, life.Door):
		return nil
	}
	return errors.New("exit status 0")
}

// hasFinished tells an app that has done its job from a worker that has stopped, as one does in Node when its connection closes.
func (r *run) hasFinished(a App, door *fault.Door) bool {
	r.server.Host.LockDrained()
	isWorker := door.Received()
	r.server.Host.Unlock()
	r.Runner.mu.Lock()
	defer r.Runner.mu.Unlock()
	if r.isClean && !isWorker {
		r.finishes[a.Name] = true
	}
	return r.finishes[a.Name] && !isWorker
}

// open listens for AMQP and HTTP behind a door, and returns the variables that say where.
func (r *run) open(door *fault.Door, port uint16) (env []string, err error) {
	amqpAt, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, err
	}
	httpAt, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, amqpAt.Close())
	}
	amqpURL := &url.URL{Scheme: "amqp", User: r.server.Login, Host: amqpAt.Addr().String()}
	httpURL := &url.URL{Scheme: "http", Host: httpAt.Addr().String()}
	if vhost := r.setup.VHost; vhost != "/" {
		amqpURL.Path, amqpURL.RawPath = "/"+vhost, "/"+url.PathEscape(vhost)
	}
	if r.setup.TLS != nil {
		amqpAt, amqpURL.Scheme = tls.NewListener(amqpAt, r.setup.TLS), "amqps"
	}
	if !r.server.Host.Lock().Open() { // otherwise it stays bare, as fetch takes no other
		httpURL.User = r.server.Login
	}
	r.server.Host.Unlock()

	web := &http.Server{Handler: withoutReset(r.server.HandlerAt(door)), ReadHeaderTimeout: 10 * time.Second}
	r.mu.Lock()
	r.web = append(r.web, web)
	r.mu.Unlock()
	// Each ends when it is closed.
	go func() { _ = r.server.Serve(amqpAt, door) }()
	go func() { _ = web.Serve(httpAt) }()
	return expand(r.setup.Variables, values(amqpURL, httpURL, r.setup.VHost, r.dir)), nil
}

// withoutReset keeps a test from wiping out what its run is to be judged by.
func withoutReset(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/sim/reset" {
			api.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusConflict)
		fmt.Fprintln(w, `{"error":"in_a_search","reason":"each run of a search has a new broker, which cannot be reset"}`)
	})
}

func (r *run) closeWeb() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, web := range r.web {
		_ = web.Close() // its clients are gone
	}
}
