// Package atomicfile writes a user's file all at once or not at all.
package atomicfile

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrChanged is the cause when [Replace] finds that the file has been edited.
var ErrChanged = errors.New("the file has changed since it was read")

// Write is [os.WriteFile] by way of a temporary file, so that a failure leaves
// what was there. It keeps the file's mode and any link to it. A device or a
// pipe, which cannot be replaced, is written to. A file that is neither empty nor
// of the kind is refused.
func Write(path string, kind Kind, data []byte) error {
	return named(path, write(path, data, func() error { return kind.check(path) }))
}

// Replace is [Write] for a file that must still hold old.
func Replace(path string, old, data []byte) error {
	return named(path, write(path, data, func() error {
		now, err := os.ReadFile(path)
		if err == nil && !bytes.Equal(now, old) {
			return ErrChanged
		}
		return err
	}))
}

// named puts the user's path in place of that of the temporary file.
func named(path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "write", Path: path, Err: cmp.Or(errors.Unwrap(err), err)}
}

func write(path string, data []byte, lastCheck func() error) error {
	// Opening refuses a folder, a read-only file and a loop of links.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return swap(target(path), nil, data, lastCheck)
	} else if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return cmp.Or(err, file.Close())
	}
	if path = target(path); !info.Mode().IsRegular() || isDescriptor(path) {
		_, err = file.Write(data)
		return cmp.Or(err, file.Close())
	}
	if err := file.Close(); err != nil { // Windows does not replace an open file
		return err
	}
	return swap(path, info, data, lastCheck)
}

// target follows links. Unlike [filepath.EvalSymlinks] it reaches a file that
// is yet to be made, and stops at a descriptor.
func target(path string) string {
	for range 255 {
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(cmp.Or(folder, "."))
		if err != nil {
			break // writing there reports it
		}
		path = filepath.Join(folder, name)
		next, err := os.Readlink(path)
		if err != nil || isDescriptor(path) {
			break
		}
		if path = next; !filepath.IsAbs(next) {
			path = folder + string(filepath.Separator) + next // Join would cancel ".." against a link
		}
	}
	return path
}

// isDescriptor reports whether path stands for an open file, as /dev/stdout does.
// Whoever has that open would not see a file that took its name.
func isDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

// swap puts a new file in the place of old, which is nil if there is none.
func swap(path string, old fs.FileInfo, data []byte, lastCheck func() error) error {
	folder, _ := filepath.Split(path)
	// os.CreateTemp would give a new file the mode 0600, whatever the umask.
	temp, err := os.OpenFile(folder+".rabbitsim-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	if old != nil {
		err = temp.Chmod(old.Mode())
	}
	if err == nil {
		_, err = temp.Write(data)
	}
	if err := cmp.Or(err, temp.Sync(), temp.Close(), lastCheck()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
