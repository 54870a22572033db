package process

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// A keeper has the folder and the processes of a search, and sees to it that none is left.
type keeper struct {
	dir string

	mu      sync.Mutex
	running map[int]bool
	// guardian may be nil, and toGuardian then is too.
	guardian   *exec.Cmd
	toGuardian io.WriteCloser
}

func newKeeper() (k *keeper, err error) {
	k = &keeper{running: map[int]bool{}}
	if k.dir, err = os.MkdirTemp("", "rabbitsim-"); err != nil {
		return nil, err
	}
	if k.guardian = guardianCommand(k.dir); k.guardian == nil {
		return k, nil
	}
	inGroup(k.guardian) // which a Ctrl+C does not reach
	if k.toGuardian, err = k.guardian.StdinPipe(); err == nil {
		err = k.guardian.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("a search needs a shell: %w", errors.Join(err, os.Remove(k.dir)))
	}
	return k, nil
}

func (k *keeper) close() error {
	err := os.RemoveAll(k.dir)
	if k.guardian != nil {
		err = errors.Join(err, k.toGuardian.Close(), k.guardian.Wait())
	}
	return err
}

func (k *keeper) note(pid int, running bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if running {
		k.running[pid] = true
	} else {
		delete(k.running, pid)
	}
	if k.guardian == nil {
		return
	}
	var line strings.Builder
	for _, pid := range slices.Sorted(maps.Keys(k.running)) {
		fmt.Fprint(&line, " ", -pid)
	}
	_, _ = fmt.Fprintln(k.toGuardian, line.String()) // it is only a safety net
}

// A child is a process, with the group that it leads.
type child struct {
	*exec.Cmd
	// exited is closed once the whole group has been killed, and the process's state is known.
	exited chan struct{}

	mu   sync.Mutex
	over bool
}

func (k *keeper) start(words, env []string, out io.Writer) (*child, error) {
	c := &child{Cmd: exec.Command(words[0], words[1:]...), exited: make(chan struct{})}
	// With a pipe of our own, Wait returns when the process does, even if one of its own children keeps the output open.
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c.Env, c.Stdout, c.Stderr = append(os.Environ(), env...), to, to
	inGroup(c.Cmd)
	if err := errors.Join(c.Start(), to.Close()); err != nil {
		return nil, errors.Join(err, from.Close())
	}
	k.note(c.Process.Pid, true)
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(out, from) })
	go func() {
		defer close(c.exited)
		_ = c.Wait() // its state says the rest
		c.signal(func() {
			killGroup(c.Cmd)
			c.over = true
		})
		k.note(c.Process.Pid, false)
		_ = from.SetReadDeadline(time.Now().Add(200 * time.Millisecond)) // for one that has left the group
		reading.Wait()
		_ = from.Close()
	}()
	return c, nil
}

// signal calls send unless the group is gone, as its number may be another's by then.
func (c *child) signal(send func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.over {
		send()
	}
}

func (c *child) kill() { c.signal(func() { killGroup(c.Cmd) }) }

// A tail keeps the end of what is written to it. It is safe for concurrent use.
type tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

const tailBytes = 16 << 10

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if len(t.data) > tailBytes {
		t.data, t.cut = t.data[len(t.data)-tailBytes:], true
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cut {
		return "…" + string(t.data)
	}
	return string(t.data)
}
