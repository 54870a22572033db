//go:build unix

package atomicfile_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/atomicfile"
)

// start makes a working directory whose one file, "a", holds "old".
func start(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a", []byte("old"), 0o666))
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(text))
	litter, err := filepath.Glob(".rabbitsim-*")
	require.NoError(t, err)
	require.Empty(t, litter)
}

func modeOf(t *testing.T, path string) fs.FileMode {
	info, err := os.Lstat(path)
	require.NoError(t, err)
	return info.Mode()
}

func TestModes(t *testing.T) {
	start(t)
	require.NoError(t, atomicfile.Write("b", anything, nil))
	require.Equal(t, modeOf(t, "a"), modeOf(t, "b"), "a new file follows the umask")

	require.NoError(t, os.Chmod("a", 0o762))
	require.NoError(t, atomicfile.Write("a", anything, []byte("new")))
	holds(t, "a", "new")
	require.Equal(t, fs.FileMode(0o762), modeOf(t, "a"))
}

func TestLinksAreWrittenThrough(t *testing.T) {
	start(t)
	require.NoError(t, os.MkdirAll("x/y", 0o777))
	for link, to := range map[string]string{"y": "x/y", "x/y/up": "../../a", "chain": "y/up", "dangling": "y/../b", "loop": "loop"} {
		require.NoError(t, os.Symlink(to, link))
	}
	for link, file := range map[string]string{"chain": "a", "dangling": "x/b"} {
		require.NoError(t, atomicfile.Write(link, anything, []byte("new")))
		holds(t, file, "new")
		require.Equal(t, fs.ModeSymlink, modeOf(t, link).Type())
	}
	require.ErrorIs(t, atomicfile.Write("loop", anything, nil), syscall.ELOOP)
}

func TestAFailedWriteLeavesWhatWasThere(t *testing.T) {
	start(t)
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	errOld, errNew := atomicfile.Write("a", anything, make([]byte, 2<<20)), atomicfile.Write("b", anything, make([]byte, 2<<20))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))

	require.EqualError(t, errOld, "write a: file too large")
	holds(t, "a", "old")
	require.Error(t, errNew)
	require.NoFileExists(t, "b")
	require.EqualError(t, atomicfile.Write("none/a", anything, nil), "write none/a: no such file or directory")
}

func TestReplaceRefusesAnEditedFile(t *testing.T) {
	start(t)
	require.ErrorIs(t, atomicfile.Replace("a", []byte("older"), []byte("new")), atomicfile.ErrChanged)
	holds(t, "a", "old")
	require.ErrorIs(t, atomicfile.Replace("deleted", nil, nil), fs.ErrNotExist)
	require.NoError(t, atomicfile.Replace("a", []byte("old"), []byte("new")))
	holds(t, "a", "new")
}

func TestAPipeIsWrittenTo(t *testing.T) {
	start(t)
	require.NoError(t, syscall.Mkfifo("pipe", 0o666))
	reader, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer func() { _ = reader.Close() }()
	require.NoError(t, atomicfile.Write("pipe", anything, []byte("new")))
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	require.Equal(t, "new", string(text))
}

// As in "--html /dev/stderr 2>>log".
func TestADescriptorKeepsItsFile(t *testing.T) {
	start(t)
	log, err := os.OpenFile("a", os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	defer func() { _ = log.Close() }()
	require.NoError(t, os.Symlink(fmt.Sprint("/dev/fd/", log.Fd()), "stderr"))
	require.NoError(t, atomicfile.Write("stderr", anything, []byte(" new")))
	_, err = log.WriteString(" more")
	require.NoError(t, err)
	holds(t, "a", "old new more")
}

var anything = atomicfile.Beginning("anything", "")

func TestOnlyAFileOfTheSameKindIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	report := atomicfile.Beginning("a report", `<report\b`)
	require.NoError(t, os.Symlink("a", "link"))
	for old, replaced := range map[string]bool{"": true, "\n": true, "<report>": true, "\uFEFF\r\n<report>": true, "<reports>": false, "see <report>": false} {
		require.NoError(t, os.WriteFile("a", []byte(old), 0o600))
		require.Equal(t, replaced, report.Check("link") == nil, old)
		want, err := "<report/>", atomicfile.Write("link", report, []byte("<report/>"))
		if !replaced {
			want = old
			require.ErrorContains(t, err, "write link: this file is not a report")
		}
		now, err := os.ReadFile("a")
		require.NoError(t, err)
		require.Equal(t, want, string(now))
	}
}
