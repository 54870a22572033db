package process

import (
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

// A child is a process, with all that it starts.
type child struct {
	*exec.Cmd
	keeper *keeper
	// exited is closed once they have all been killed, and the process's state is known.
	exited chan struct{}

	mu sync.Mutex
	// groups has the process's own, and those that its descendants have made. It is empty once they are killed, as their numbers may then be another's.
	groups map[int]bool
}

// followEvery is how often a child's descendants are looked at. One that leaves its group can be found only while its parent lives.
const followEvery = 100 * time.Millisecond

func (k *keeper) start(words, env []string, out io.Writer) (*child, error) {
	c := &child{Cmd: exec.Command(words[0], words[1:]...), keeper: k, exited: make(chan struct{})}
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
	c.groups = map[int]bool{c.Process.Pid: true}
	k.note(c.Process.Pid, true)
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(out, from) })
	go func() {
		defer close(c.exited)
		_ = c.Wait() // its state says the rest
		c.kill()
		_ = from.SetReadDeadline(time.Now().Add(200 * time.Millisecond)) // for one that has got away
		reading.Wait()
		_ = from.Close()
	}()
	go func() {
		for c.follow() {
			time.Sleep(followEvery)
		}
	}()
	return c, nil
}

// follow brings the groups up to date, and reports whether there are any.
func (c *child) follow() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, group := range slices.Collect(maps.Keys(c.groups)) {
		if group != c.Process.Pid && isGone(group) {
			delete(c.groups, group)
			c.keeper.note(group, false)
			continue
		}
		for _, made := range groupsBelow(group) {
			if !c.groups[made] {
				c.groups[made] = true
				c.keeper.note(made, true)
			}
		}
	}
	return len(c.groups) > 0
}

func (c *child) kill() {
	c.follow()
	c.mu.Lock()
	defer c.mu.Unlock()
	for group := range c.groups {
		killGroup(group)
		c.keeper.note(group, false)
	}
	clear(c.groups)
}

// terminate asks the process to end.
func (c *child) terminate(isShell bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.groups) > 0 {
		terminate(c.Process.Pid, isShell)
	}
}
