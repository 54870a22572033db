// Package scene describes what a broker did as pictures and events, ready to
// draw. The terminal timeline and the page both read it, so neither needs to
// know a queue rule.
//
// Every string in it is already safe to print, and every time is in
// milliseconds since the recording began.
package scene

// A Show is a script and what happened when it was played.
type Show struct {
	Title  string `json:"title"`
	Intro  string `json:"intro,omitempty"`
	Setup  []Line `json:"setup,omitempty"` // the lines that name a profile or plugins
	Script []Line `json:"script"`
	Runs   []Run  `json:"runs"` // one for each profile that behaves differently
}

// A Line is a step or a paragraph of narration.
type Line struct {
	Number int    `json:"number,omitempty"` // in the source file
	Text   string `json:"text"`
	Note   bool   `json:"note,omitempty"`
}

// A Run is one playing of a script.
type Run struct {
	Profile string `json:"profile"`
	// WrittenFor is the profile that the narration and the written results are for, unless this run is like its.
	WrittenFor  string            `json:"writtenFor,omitempty"`
	Nodes       []Node            `json:"nodes"`
	Frames      []Frame           `json:"frames"`
	Messages    []Message         `json:"messages"`
	Stories     map[uint64]*Story `json:"stories"`               // by message number
	Untold      int               `json:"untold,omitempty"`      // messages that there was no room to tell of
	Found       []int             `json:"found,omitempty"`       // the messages that a live page has searched for
	FoundQueues []string          `json:"foundQueues,omitempty"` // and the queues
	Notice      string            `json:"notice,omitempty"`      // what was left out
	Remarks     []Remark          `json:"remarks,omitempty"`
}

// A Remark points out a step that went wrong, or probably did.
type Remark struct {
	Line int        `json:"line"` // index in [Show.Script], or -1 for the run as a whole
	Kind RemarkKind `json:"kind"`
	Text string     `json:"text"`
}

// RemarkKind says what a remark's text is.
type RemarkKind string

// The kinds of remark: a warning of the broker's, results written under a step that it did not give,
// the same if they are for another profile, a fault in flight, why a test never ended, and of a failed
// run of a search its verdict, the story of the harmed message, and what the test itself printed.
const (
	Warning  RemarkKind = "warning"
	Mismatch RemarkKind = "expected"
	Written  RemarkKind = "written"
	Fault    RemarkKind = "fault"
	Stuck    RemarkKind = "stuck"
	Verdict  RemarkKind = "verdict"
	Harmed   RemarkKind = "harmed"
	Test     RemarkKind = "test"
)

// Kind says what a node stands for.
type Kind string

// The kinds of node. From Consumer on they are trays, which belong to a queue
// or to the publisher and hold the messages that left it that way.
const (
	Publisher Kind = "publisher"
	Exchange  Kind = "exchange"
	Queue     Kind = "queue"
	Consumer  Kind = "consumer"
	Held      Kind = "held"
	Refused   Kind = "refused"
	Removed   Kind = "removed"
	Lost      Kind = "lost"
)

// A Node is a box in the drawing. It is known by its index in [Run.Nodes], and
// the publisher's is 0.
type Node struct {
	Kind  Kind   `json:"kind"`
	Name  string `json:"name"`
	Owner int    `json:"owner"` // of a tray
	// Prior says that it was there before the first frame, though it may have no state until it is used.
	Prior bool `json:"prior,omitempty"`
}

// A Frame is one moment of a run.
type Frame struct {
	Line    int      `json:"line"` // index in [Show.Script], or -1 before the first step
	Time    int64    `json:"time"`
	Events  []Event  `json:"events,omitempty"`
	Results []string `json:"results,omitempty"` // on a step's last frame
	States  []State  `json:"states,omitempty"`  // of the nodes that changed
}

// A State is how a node looks.
type State struct {
	Node     int       `json:"node"`
	Gone     bool      `json:"gone,omitempty"`
	Detail   string    `json:"detail,omitempty"` // a queue's or exchange's type, a consumer's prefetch
	Settings []Setting `json:"settings,omitempty"`
	Facts    []Field   `json:"facts,omitempty"` // of a queue: its flags and its consumers
	Links    []Link    `json:"links,omitempty"`

	Count     int    `json:"count,omitempty"`
	Unacked   int    `json:"unacked,omitempty"`
	Held      int    `json:"-"` // the page has a tray for these
	Delayed   int    `json:"-"` // and for these
	Bytes     int64  `json:"bytes,omitempty"`
	MaxCount  *int64 `json:"maxCount,omitempty"`
	MaxBytes  *int64 `json:"maxBytes,omitempty"`
	ExpiresAt *int64 `json:"expiresAt,omitempty"`

	// Head and Tail are the first and the last of the Count messages. Middle
	// follows Head as far as there is room, and is listed but not drawn.
	Head   []Chip `json:"head,omitempty"`
	Middle []Chip `json:"middle,omitempty"`
	Tail   []Chip `json:"tail,omitempty"`
}

// A Setting is an effective setting of a queue.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source,omitempty"` // unless that is an argument
	Minor  bool   `json:"minor,omitempty"`  // the drawing shows it in another way
}

// A Link is a way that messages can take out of a node.
type Link struct {
	To    int    `json:"to"`
	Label string `json:"label,omitempty"`
	Dead  bool   `json:"dead,omitempty"` // a dead-letter route
}

// A Chip is a message in a place.
type Chip struct {
	Message int    `json:"m"` // index in [Run.Messages]
	Due     *int64 `json:"due,omitempty"`
	Offset  *int64 `json:"offset,omitempty"`
	Segment int64  `json:"segment,omitempty"`
	Done    bool   `json:"done,omitempty"` // its consumer has finished with it
}

// A Message is one version of a message. Dead-lettering, and a delivery that adds
// headers, make a new version with the same Number.
type Message struct {
	Number     uint64  `json:"number"`
	Label      string  `json:"label"`
	Body       string  `json:"body"`
	Size       int     `json:"size"`
	Priority   uint8   `json:"priority,omitempty"`
	Properties []Field `json:"properties,omitempty"`
	Headers    []Field `json:"headers,omitempty"`
}

// A Field is a property, a header or a fact.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Tone says how much an event matters to someone who is looking for a message.
type Tone string

// The tones, in rising order. A picture of the queue says as much as a Routine event.
const (
	Routine Tone = "routine"
	Plain   Tone = "plain"
	Notable Tone = "notable"
	Loss    Tone = "loss"
)

// An Event is something that happened, and why.
type Event struct {
	Time int64  `json:"time"`
	Text string `json:"text"`
	Tone Tone   `json:"tone"`
	More string `json:"more,omitempty"` // sums up the like events that it stands for
	// Fanout tells of all the queues that the message entered along with this one.
	// A caption gives that in place of the events that are Summed.
	Fanout string `json:"fanout,omitempty"`
	Summed bool   `json:"summed,omitempty"`
	Queue  string `json:"queue,omitempty"` // of a live page's loss

	Message int   `json:"m"`              // that moved along Path
	Path    []int `json:"path,omitempty"` // nodes
}

// A Story is what happened to a message.
type Story struct {
	Chapters []Chapter `json:"chapters"`
	Partial  bool      `json:"partial,omitempty"` // its beginning is not known
	CopyOf   uint64    `json:"copyOf,omitempty"`  // the number of the message that a consumer seems to have copied
	// Copies is empty unless one routing reached several queues, or the story is partial. The first is the message as it was published.
	Copies []Copy `json:"copies,omitempty"`
}

// A Copy is what one of several queues got of a message. It goes on through dead-lettering, until that reaches several again.
type Copy struct {
	Queue  string  `json:"queue"`
	From   int     `json:"from"` // index in [Story.Copies]
	Visits []Visit `json:"visits,omitempty"`
}

// A Visit is a queue that a copy came to, and its version then. The queue is "" for a delayed-message exchange.
type Visit struct {
	Queue   string `json:"queue"`
	Message int    `json:"m"`
}

// A Chapter is a line in a message's story.
type Chapter struct {
	Frame   int    `json:"frame"`
	Time    int64  `json:"time"`
	Text    string `json:"text"`
	Tone    Tone   `json:"tone"`
	Message int    `json:"m"`              // its version by then
	Copy    int    `json:"copy,omitempty"` // index in [Story.Copies]
}
