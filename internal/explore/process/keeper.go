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

// note tells the guardian of a process group that has begun, or is gone.
func (k *keeper) note(group int, running bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if running {
		k.running[group] = true
	} else {
		delete(k.running, group)
	}
	if k.guardian == nil {
		return
	}
	var line strings.Builder
	for _, group := range slices.Sorted(maps.Keys(k.running)) {
		fmt.Fprint(&line, " ", -group)
	}
	_, _ = fmt.Fprintln(k.toGuardian, line.String()) // it is only a safety net
}
