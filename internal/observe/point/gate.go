package point

import (
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// This file is the contract between a protocol's session and the faults. All of it runs under the host's lock.

// A Door is an address at which clients connect: that of one application, or the broker's own.
type Door interface {
	// App returns the application's name, or "".
	App() string
	// Admits reports whether to let a new connection in.
	Admits() bool
	// Heartbeats reports whether the broker proposes them in memory too, where only a fault can make them matter.
	Heartbeats() bool
	// Open returns the gate of one that has been let in.
	Open(Session) Gate
}

// A Gate stands between one connection and the broker.
type Gate interface {
	// Watching is false while the session may carry out requests and send without asking.
	Watching() bool
	// Wants is false for the name of a point that the session may leave out, by giving nil.
	Wants(name string) bool
	// Take is given each request in turn. The gate carries it out at once, later or never.
	Take(Request)
	// Full reports whether so many requests wait that the session is to read no more until its ReadOn.
	Full() bool
	// Retry says that a request which had to wait may go on.
	Retry()
	// Send says what to do with something on its way to the client. The point is nil for what has none.
	Send(*Point) Action
	// Stalled reports whether not even a heartbeat reaches the client.
	Stalled() bool
	// Ended says that the connection is over.
	Ended()
}

// An Action is what a gate wants done.
type Action uint8

// The actions.
const (
	Pass Action = iota
	Drop
	// Hold keeps it until the session's Release.
	Hold
)

// A Request is one thing that a client has sent, decoded, or the end of its input.
type Request interface {
	// Shape says what lock-step needs to know.
	Shape() Shape
	// AppendContent appends what tells it from other requests: to steady what is the same in every run, and to rest what may not be.
	AppendContent(steady, rest []byte) ([]byte, []byte)
	// Point describes it as the broker stands now, or returns nil if it has no point.
	Point() *Point
	// Waits reports whether it has to wait for an alarm to end.
	Waits() bool
	// Do carries it out.
	Do()
}

// A Shape is a request's place among others.
type Shape struct {
	// Channel is 0 for a request that concerns the whole connection.
	Channel uint16
	// Answered says that the client waits for a reply, and End that there will be no more requests.
	Answered, End bool
	// Ack is the tag of an ack of one delivery, and otherwise 0.
	Ack uint64
	// Size is about how much memory it takes.
	Size int
}

// A Session is what a gate can do to its connection.
type Session interface {
	// Connection returns the engine's side, or nil if it is not open.
	Connection() *engine.Conn
	// ReadOn goes on reading after the gate was full.
	ReadOn()
	// Release sends what has been held.
	Release()
	// Silence has the session hear no more heartbeats, and no longer hang up when the broker gives up on the client.
	Silence()
	// Sever ends the connection for the client alone.
	Sever()
	// HangUp ends it for both sides, after what has been sent.
	HangUp()
}
