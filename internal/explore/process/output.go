package process

import (
	"strings"
	"sync"
)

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

// shownLines is how much of an app's output a finding has, unless it is replayed. Start-up banners would bury the story.
const shownLines = 15

func lastLines(text string) string {
	lines := strings.Split(text, "\n")
	if len(lines) <= shownLines {
		return text
	}
	return "…\n" + strings.Join(lines[len(lines)-shownLines:], "\n")
}
