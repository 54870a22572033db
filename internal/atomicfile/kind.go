package atomicfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
)

// A Kind is a format of file. A slip on a command line, such as a missing name before a list
// of inputs, must not cost a file, so only one of the same kind is ever replaced.
type Kind struct {
	// Name has its article, as in "an HTML page".
	Name string
	// Is is given the file's first bytes, up to 64 KiB.
	Is func(head []byte) bool
}

// Beginning returns the kind whose files begin with a match of the pattern, after any byte-order mark and space.
func Beginning(name, pattern string) Kind {
	return Kind{name, regexp.MustCompile(`^\x{FEFF}?\s*(?:` + pattern + `)`).Match}
}

// Check returns the error that [Write] would have for the kind of file at path.
// Call it before long work, whose result could then not be saved.
func (k Kind) Check(path string) error { return named(path, k.check(path)) }

func (k Kind) check(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || isDescriptor(target(path)) {
		return nil // there is nothing to lose, or writing reports the error
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	head, err := io.ReadAll(io.LimitReader(file, 64<<10))
	if err == nil && len(bytes.TrimSpace(head)) > 0 && !k.Is(head) {
		err = fmt.Errorf("this file is not %s, and is left as it is; give another name, or delete it", k.Name)
	}
	return cmp.Or(err, file.Close())
}
