package fault

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// In lock-step, what clients write is held until all of them are blocked, and then
// taken as one batch in an order that the scheduler has no say in.

// A Pace calls Injector.Step when every goroutine is blocked.
type Pace interface {
	// Request asks for a step, and reports false if there will be no more.
	Request() bool
	// Wait returns once no step is left.
	Wait() bool
}

type lockStep struct {
	pace    Pace // nil unless in lock-step
	shuffle *rand.Rand
	// batches counts those that have been taken, and ranks their streams.
	batches, ranks int

	batch          []*stream
	actions        []func()
	dials, effects []waiter
	// dialling is the origin of the dial that has its turn.
	dialling []uintptr
}

// A stream is what one channel has sent since the last step.
type stream struct {
	gate     *gate
	requests []point.Request
	size     int
	phase    phase
	// rank is the stream's place in the last batch that it was in.
	rank int
	// steady and rest are its content, once that has been needed.
	steady, rest []byte
}

// A waiter is a goroutine that waits for its turn to dial, or to make an effect.
type waiter struct {
	app, what string
	origin    []uintptr
	// batches is how many had been taken when it came.
	batches int
	goes    chan struct{}
}

// LockStep must come before any client connects. A seed other than 0 gives another order.
func (in *Injector) LockStep(pace Pace, seed uint64) {
	in.pace = pace
	if seed != 0 {
		in.shuffle = rand.New(rand.NewPCG(seed, 0))
	}
}

// EndLockStep lets all go on that waits for a step.
func (in *Injector) EndLockStep() {
	in.host.Lock()
	defer in.host.Unlock()
	in.pace = nil
	for in.step() {
	}
}

// Drain hands the engine all that clients have written, and in lock-step all that they then write in answer.
func (in *Injector) Drain() {
	in.drain()
	if !in.inBubble {
		return
	}
	in.host.Lock()
	pace := in.pace
	in.host.Unlock()
	if pace != nil {
		pace.Wait()
	}
}

// A phase is a stream's place in its batch, by its last request. What nobody waits for
// is first: a goroutine may have sent that on one channel, and gone on to make a request on another.
type phase int

const (
	unanswered phase = iota
	answered
	// closing is that of a connection's own requests, which must follow those of its channels.
	closing
)

// maxStep is how much one channel may send between two steps.
const maxStep = 16 << 20

// hold keeps a request for the next step.
func (in *Injector) hold(g *gate, r point.Request) {
	shape := r.Shape()
	s := g.stream(shape.Channel)
	if len(s.requests) == 0 {
		in.batch = append(in.batch, s)
		in.pace.Request()
	}
	switch {
	case shape.Channel == 0:
		s.phase = closing
	case shape.Answered:
		s.phase = answered
	default:
		s.phase = unanswered
	}
	s.requests, s.size = append(s.requests, r), s.size+shape.Size
	// A client that writes without ever waiting gets no step, so it must not be left to fill the memory.
	if s.size > maxStep {
		g.flooded = true
		in.takeBatch()
	}
}

func (g *gate) stream(channel uint16) *stream {
	if g.streams[channel] == nil {
		if g.streams == nil {
			g.streams = map[uint16]*stream{}
		}
		g.streams[channel] = &stream{gate: g}
	}
	return g.streams[channel]
}

func (in *Injector) later(action func()) {
	if in.pace == nil {
		in.host.Defer(action)
		return
	}
	in.actions = append(in.actions, action)
	in.pace.Request()
}

// awaitTurn lets one goroutine at a time dial and go through its handshake, or make an effect. Their
// order decides which dial an outage refuses, which connection is the older, and which effect is the first.
func (in *Injector) awaitTurn(line *[]waiter, app, what string) {
	if !in.inBubble {
		return
	}
	var stack [32]uintptr
	w := waiter{app: app, what: what, origin: stack[:runtime.Callers(3, stack[:])], goes: make(chan struct{})}
	in.host.Lock()
	waits := in.pace != nil && in.pace.Request()
	if waits {
		w.batches = in.batches
		*line = append(*line, w)
	}
	in.host.Unlock()
	if waits {
		<-w.goes
	}
}

// letGo wakes the first of those that have waited for the most batches, and returns its origin.
func letGo(line *[]waiter) []uintptr {
	slices.SortStableFunc(*line, func(a, b waiter) int {
		return cmp.Or(a.batches-b.batches, cmp.Compare(a.app, b.app), slices.Compare(a.origin, b.origin), cmp.Compare(a.what, b.what))
	})
	first := (*line)[0]
	*line = (*line)[1:]
	close(first.goes)
	return first.origin
}

// Step takes what has waited for every goroutine to block, and reports whether there was anything.
func (in *Injector) Step() bool {
	in.host.Lock()
	defer in.host.Unlock()
	stepped := in.step()
	if in.pace != nil && len(in.actions)+len(in.batch)+len(in.dials)+len(in.effects) > 0 {
		in.pace.Request()
	}
	return stepped
}

func (in *Injector) step() bool {
	switch {
	case len(in.actions) > 0:
		action := in.actions[0]
		in.actions = in.actions[1:]
		action()
	case len(in.dials) > 0:
		in.dialling = letGo(&in.dials)
	case len(in.effects) > 0 && (len(in.batch) == 0 || in.effects[0].batches < in.batches): // what was written before it is in
		letGo(&in.effects)
	case len(in.batch) > 0:
		in.takeBatch()
	default:
		return false
	}
	return true
}

func (in *Injector) takeBatch() {
	in.batches++
	for _, s := range in.batch {
		sortAcks(s.requests)
	}
	slices.SortStableFunc(in.batch, (*stream).compare)
	if in.shuffle != nil {
		in.shuffle.Shuffle(len(in.batch), func(i, j int) { in.batch[i], in.batch[j] = in.batch[j], in.batch[i] })
		slices.SortStableFunc(in.batch, func(a, b *stream) int { return int(a.phase/closing - b.phase/closing) })
	}
	for _, s := range in.batch {
		for _, r := range s.requests {
			s.gate.accept(r)
		}
		in.ranks++
		clear(s.requests)
		*s = stream{gate: s.gate, requests: s.requests[:0], rank: in.ranks}
	}
	in.batch = in.batch[:0]
}

// sortAcks puts each run of single acks in the order of their tags. Workers that share
// a channel race to send them, and their order means nothing to the broker.
func sortAcks(requests []point.Request) {
	for start := 0; start < len(requests)-1; start++ {
		end := start
		for end < len(requests) && requests[end].Shape().Ack != 0 {
			end++
		}
		slices.SortFunc(requests[start:end], func(a, b point.Request) int { return cmp.Compare(a.Shape().Ack, b.Shape().Ack) })
		start = end
	}
}

// compare goes by where in the code the connection was made, and then by content. It leaves out
// channel numbers and the order of dials, which a race decides, and takes last what may be random.
func (s *stream) compare(other *stream) int {
	a, b := s.gate, other.gate
	if order := cmp.Or(cmp.Compare(s.phase, other.phase), cmp.Compare(a.door.app, b.door.app), slices.Compare(a.origin, b.origin)); order != 0 {
		return order
	}
	s.readContent()
	other.readContent()
	return cmp.Or(bytes.Compare(s.steady, other.steady), bytes.Compare(s.rest, other.rest), s.rank-other.rank)
}

func (s *stream) readContent() {
	if s.steady != nil {
		return
	}
	for _, r := range s.requests {
		s.steady, s.rest = r.AppendContent(s.steady, s.rest)
	}
}
