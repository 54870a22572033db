package fault

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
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
	pace    Pace // nil unless in lock-step; set before any client connects
	shuffle *rand.Rand
	ranks   int

	batch   []turn
	actions []func()
	dials   []dial
	// dialling is the origin of the dial that has its turn.
	dialling []uintptr
}

// A turn is what one channel has sent since the last step.
type turn struct {
	tap *tap
	*stream
}

type dial struct {
	origin []uintptr
	goes   chan struct{}
}

// LockStep must come before any client connects. A seed other than 0 gives another order.
func (in *Injector) LockStep(pace Pace, seed uint64) {
	if in.pace = pace; seed != 0 {
		in.shuffle = rand.New(rand.NewPCG(seed, 0))
	}
}

// Drain hands the engine all that clients have written, and in lock-step all that they then write in answer.
func (in *Injector) Drain() {
	if in.Transport.Drain(); in.pace != nil {
		in.pace.Wait()
	}
}

// A phase is a turn's place in its batch, by its last method. What nobody waits for
// is first: a goroutine may have sent that on one channel, and gone on to make a request on another.
type phase int

const (
	unanswered phase = iota
	request
	// closing is that of a connection's own frames, which must follow those of its channels.
	closing
)

// maxStep is how much one channel may send between two steps.
const maxStep = 16 << 20

// hold keeps a frame, or the end of the input if that is nil, for the next step.
func (in *Injector) hold(t *tap, frame []byte) {
	var f wire.Frame
	if frame != nil {
		f = wire.Whole(frame)
	}
	s := t.stream(f.Channel)
	if len(s.held) == 0 {
		in.batch = append(in.batch, turn{t, s})
		in.pace.Request()
	}
	switch id := f.ID(); {
	case f.Channel == 0:
		s.phase = closing
	case id == 0 || id == wire.BasicPublish || id == wire.BasicAck || id == wire.BasicNack || id == wire.BasicReject:
		s.phase = unanswered
	default:
		s.phase = request
	}
	// A client that writes without ever waiting gets no step, so it must not be left to fill the memory.
	if s.held = append(s.held, frame...); len(s.held) > maxStep {
		t.flooded = true
		in.takeBatch()
	}
}

// sortAcks puts each run of single acks in the order of their tags. Workers that share
// a channel race to send them, and their order means nothing to the broker.
func sortAcks(held []byte) {
	const size, multiple = 21, 19 // of the frame, and the place of that flag in it
	var run [][size]byte
	end := 0
	flush := func() {
		slices.SortFunc(run, func(a, b [size]byte) int { return bytes.Compare(a[:], b[:]) })
		for i := range run {
			copy(held[end-(len(run)-i)*size:], run[i][:])
		}
		run = run[:0]
	}
	for frame := range eachFrame(held) {
		if len(frame) == size && wire.Whole(frame).ID() == wire.BasicAck && frame[multiple] == 0 {
			run = append(run, [size]byte(frame))
		} else {
			flush()
		}
		end += len(frame)
	}
	flush()
}

func (in *Injector) later(action func()) {
	if in.pace == nil {
		in.host.Defer(action)
		return
	}
	in.actions = append(in.actions, action)
	in.pace.Request()
}

// awaitTurn lets one client at a time dial, and go through its handshake. Their
// order decides which an outage refuses, and which connection is the older.
func (in *Injector) awaitTurn() {
	if in.pace == nil {
		return
	}
	var stack [32]uintptr
	d := dial{stack[:runtime.Callers(2, stack[:])], make(chan struct{})}
	in.host.Lock()
	waits := in.pace.Request()
	if waits {
		in.dials = append(in.dials, d)
	}
	if in.host.Unlock(); waits {
		<-d.goes
	}
}

// Step takes what has waited for every goroutine to block, and reports whether there was anything.
func (in *Injector) Step() bool {
	in.host.Lock()
	defer in.host.Unlock()
	switch {
	case len(in.actions) > 0:
		action := in.actions[0]
		in.actions = in.actions[1:]
		action()
	case len(in.dials) > 0:
		slices.SortStableFunc(in.dials, func(a, b dial) int { return slices.Compare(a.origin, b.origin) })
		close(in.dials[0].goes)
		in.dialling, in.dials = in.dials[0].origin, in.dials[1:]
	case len(in.batch) > 0:
		in.takeBatch()
	default:
		return false
	}
	if len(in.actions)+len(in.batch)+len(in.dials) > 0 {
		in.pace.Request()
	}
	return true
}

func (in *Injector) takeBatch() {
	for _, t := range in.batch {
		sortAcks(t.held)
	}
	slices.SortStableFunc(in.batch, turn.compare)
	if in.shuffle != nil {
		in.shuffle.Shuffle(len(in.batch), func(i, j int) { in.batch[i], in.batch[j] = in.batch[j], in.batch[i] })
		slices.SortStableFunc(in.batch, func(a, b turn) int { return int(a.phase/closing - b.phase/closing) })
	}
	for _, t := range in.batch {
		in.ranks++
		for frame := range eachFrame(t.held) {
			t.tap.accept(frame)
		}
		if t.held, t.rank = t.held[:0], in.ranks; t.phase == closing && t.tap.lost {
			t.tap.end()
		}
	}
	in.batch = in.batch[:0]
}

// compare goes by where in the code the connection was made, and then by content.
// It leaves out channel numbers, consumer tags and the order of dials, which a race
// decides, and takes last the properties, which may be random.
func (t turn) compare(other turn) int {
	if order := cmp.Or(cmp.Compare(t.phase, other.phase), slices.Compare(t.tap.origin, other.tap.origin)); order != 0 {
		return order
	}
	content, properties := t.content()
	otherContent, otherProperties := other.content()
	return cmp.Or(bytes.Compare(content, otherContent), bytes.Compare(properties, otherProperties), t.rank-other.rank)
}

func (t turn) content() (content, properties []byte) {
	for frame := range eachFrame(t.held) {
		var m wire.Method
		switch f := wire.Whole(frame); {
		case f.Type == wire.FrameHeader:
			properties = append(properties, f.Payload...)
		case f.Type == wire.FrameMethod && t.tap.in.decoder.Method(f.Payload, &m) == nil:
			m.ConsumerTag = ""
			content = wire.AppendMethod(content, 0, &m)
		default:
			content = append(content, f.Payload...)
		}
	}
	return content, properties
}
