package bubble

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// A goroutine is one of a bubble's, as a dump of all stacks shows it.
type goroutine struct{ state, stack string }

func (b *Bubble) goroutines() (all []goroutine) {
	dump := make([]byte, 64<<10)
	n := runtime.Stack(dump, true)
	for ; n == len(dump); n = runtime.Stack(dump, true) {
		dump = make([]byte, 4*n)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for text := range strings.SplitSeq(string(dump[:n]), "\n\n") {
		header, stack, _ := strings.Cut(text, "\n")
		if b.id != "" && bubbleID.FindString(header) == b.id {
			_, state, _ := strings.Cut(header, "[")
			state, _, _ = strings.Cut(state, ",")
			all = append(all, goroutine{state, stack})
		}
	}
	return all
}

// durable reports whether synctest counts the goroutine as blocked.
func (g goroutine) durable() bool { return strings.HasSuffix(g.state, "(durable)") }

func (g goroutine) locking() bool { return strings.Contains(g.state, "Mutex") }

// waiting reports whether it is blocked at all, and not just busy or collecting garbage.
func (g goroutine) waiting() bool {
	word, _, _ := strings.Cut(g.state, " ")
	return g.durable() || g.locking() || slices.Contains([]string{"IO", "chan", "select", "sync.WaitGroup.Wait"}, word)
}

// stalled reports whether all are blocked, though synctest does not think so.
func stalled(all []goroutine) bool {
	return !slices.ContainsFunc(all, func(g goroutine) bool { return !g.waiting() }) &&
		slices.ContainsFunc(all, func(g goroutine) bool { return !g.durable() })
}

// frozen reports whether they are stalled by mutexes alone.
func frozen(all []goroutine) bool {
	return stalled(all) && !slices.ContainsFunc(all, func(g goroutine) bool { return !g.durable() && !g.locking() })
}

// scaffolding matches the functions that say nothing of where an application is.
var scaffolding = regexp.MustCompile(`^(runtime|internal|sync|time|iter|testing)(/[/a-z]+)?\.|^created by |/rabbitsim/(internal/|sim/simtest\.)`)

// majorVersion matches the end of an import path that does not name its package.
var majorVersion = regexp.MustCompile(`/v\d+\.`)

// where lists the goroutines by the first functions on their stacks, those that wait for a mutex first.
func where(all []goroutine) string {
	const mostGoroutines, mostFrames = 8, 3
	var locking, others []string
	for _, g := range all {
		var frames []string
		for pair := range slices.Chunk(strings.Split(strings.TrimSpace(g.stack), "\n"), 2) {
			if len(pair) == 2 && len(frames) < mostFrames && !scaffolding.MatchString(pair[0]) {
				function := pair[0][:max(strings.LastIndex(pair[0], "("), 0)]
				file, _, _ := strings.Cut(path.Base(pair[1]), " +0x")
				frames = append(frames, path.Base(majorVersion.ReplaceAllString(function, "."))+" ("+file+")")
			}
		}
		line := "\n  " + strings.TrimSuffix(g.state, " (durable)") + " in " + strings.Join(frames, "\n      from ")
		if g.locking() {
			locking = append(locking, line)
		} else if len(frames) > 0 {
			others = append(others, line)
		}
	}
	// The client's own reader and heartbeats are seldom the cause.
	slices.SortStableFunc(others, func(a, b string) int { return cmp.Compare(libraryOnly(a), libraryOnly(b)) })
	lines := slices.Compact(append(locking, others...))
	if more := len(lines) - mostGoroutines; more > 0 {
		lines = append(lines[:mostGoroutines], fmt.Sprintf("\n  and %d more", more))
	}
	return strings.Join(lines, "")
}

func libraryOnly(line string) int {
	if strings.Count(line, "amqp091-go.")+strings.Count(line, " bufio.")+strings.Count(line, " io.") == strings.Count(line, "\n") {
		return 1
	}
	return 0
}
