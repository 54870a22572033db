package bubble

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A goroutine is one of a bubble's, as a dump of all stacks shows it.
type goroutine struct{ state, stack string }

// dump stops the world, and returns the goroutines of each bubble.
func dump() map[string][]goroutine {
	text := make([]byte, max(64<<10, runtime.NumGoroutine()<<11))
	n := runtime.Stack(text, true)
	for ; n == len(text); n = runtime.Stack(text, true) {
		text = make([]byte, 4*n)
	}
	all := map[string][]goroutine{}
	for one := range strings.SplitSeq(string(text[:n]), "\n\n") {
		header, stack, _ := strings.Cut(one, "\n")
		if id := bubbleID.FindString(header); id != "" {
			_, state, _ := strings.Cut(header, "[")
			state, _, _ = strings.Cut(state, ",")
			all[id] = append(all[id], goroutine{state, stack})
		}
	}
	return all
}

func (b *Bubble) own(all map[string][]goroutine) []goroutine {
	b.mu.Lock()
	defer b.mu.Unlock()
	return all[b.id]
}

func (b *Bubble) goroutines() []goroutine { return b.own(dump()) }

// latest is the dump that all watchers share.
var latest struct {
	sync.Mutex
	all map[string][]goroutine
	// next is when there may be another.
	began, next time.Time
}

// dumps counts those that have been begun from within bubbles.
var dumps atomic.Uint64

// lookFromWithin is sharedLook for a caller that has no real time. It first lets the
// other goroutines run, so that tests which end together share one dump.
func (b *Bubble) lookFromWithin() []goroutine {
	before := dumps.Load()
	for range min(runtime.NumGoroutine(), 200) {
		runtime.Gosched()
	}
	latest.Lock()
	defer latest.Unlock()
	if dumps.CompareAndSwap(before, before+1) {
		latest.all = dump()
	}
	return b.own(latest.all)
}

// sharedLook returns the bubble's goroutines as they have been at some time since that one. It
// reports false if it cannot, as all dumps together may take only a tenth of the time.
func (b *Bubble) sharedLook(since time.Time) (all []goroutine, taken bool) {
	latest.Lock()
	defer latest.Unlock()
	if now := time.Now(); latest.began.Before(since) && now.After(latest.next) {
		latest.all, latest.began = dump(), now
		latest.next = now.Add(10 * time.Since(now))
	}
	return b.own(latest.all), !latest.began.Before(since)
}

// durable reports whether synctest counts the goroutine as blocked.
func (g goroutine) durable() bool { return strings.HasSuffix(g.state, "(durable)") }

func (g goroutine) locking() bool { return strings.Contains(g.state, "Mutex") }

func (g goroutine) reading() bool { return strings.HasPrefix(g.state, "IO") }

// usesSocket is also true of a server's goroutine that has yet to block.
func (g goroutine) usesSocket() bool {
	return g.reading() || !g.waiting() && strings.Contains(g.stack, "net/http/httptest.(*Server)")
}

// listens reports whether one waits for connections on a real socket, as it will for as long as the test runs.
func listens(all []goroutine) bool {
	return slices.ContainsFunc(all, func(g goroutine) bool { return g.reading() && strings.Contains(g.stack, "poll.(*FD).Accept(") })
}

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

// where lists the goroutines by the first functions on their stacks, those that wait for a mutex or a socket first.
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
		if g.locking() || g.reading() && len(frames) > 0 {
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
