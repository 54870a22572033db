package management

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A Live draws the broker for a browser. Drawing is the job of a lower layer, so the server supplies it.
type Live struct {
	// ID tells this server from any that had its address before.
	ID string
	// Page writes the page, which asks for sim/picture.
	Page func(io.Writer) error
	// Picture returns what to send as JSON, with the details that the page's query asks for.
	Picture func(e *engine.Engine, v *engine.VHost, query url.Values) any
}

// A document is a reply that is sent as it is.
type document struct {
	contentType string
	body        []byte
}

func livePage(r *request) (any, error) {
	var html bytes.Buffer
	err := r.unlocked(func() error { return r.Live.Page(&html) })
	r.header.Set("X-Frame-Options", "DENY") // its buttons raise faults
	return document{"text/html; charset=utf-8", html.Bytes()}, err
}

// A picture is all that the page draws but the warnings and the faults in flight, which have routes of their own.
type picture struct {
	// Life changes when the messages are numbered afresh: with a new server, and at a reset.
	Life   string        `json:"life"`
	VHost  string        `json:"vhost"`
	VHosts []vhostLosses `json:"vhosts"`
	Lost   int           `json:"lost"` // in all vhosts, also in those that are gone
	Faults []string      `json:"faults,omitempty"`
	Manual bool          `json:"manual"`
	Run    any           `json:"run"`
}

type vhostLosses struct {
	Name string `json:"name"`
	Lost int    `json:"lost"`
}

// livePicture draws the vhost in the query, or the first if there is no such one.
func livePicture(r *request) (any, error) {
	vhosts := r.e.VHosts()
	if len(vhosts) == 0 {
		return nil, &refusal{http.StatusNotFound, "not_found", "the broker has no virtual host"}
	}
	v := cmp.Or(r.e.VHost(r.query.Get("vhost")), vhosts[0])
	p := picture{
		Life: fmt.Sprintf("%s-%d", r.Live.ID, r.Host.Resets()), VHost: v.Name, Faults: standingFaults(r.e, v),
		Manual: !r.Host.Real(), Run: r.Live.Picture(r.e, v, r.query),
	}
	_, p.Lost = r.e.Losses()
	for _, each := range vhosts {
		_, lost := each.Losses()
		p.VHosts = append(p.VHosts, vhostLosses{each.Name, lost})
	}
	body, err := json.Marshal(p)
	return document{"application/json", body}, err
}

func standingFaults(e *engine.Engine, v *engine.VHost) (faults []string) {
	refusing, blocked, nacks := v.Faults()
	if refusing {
		faults = append(faults, "New connections are refused.")
	}
	if blocked {
		faults = append(faults, "Publishers are blocked.")
	} else if e.Blocked() {
		faults = append(faults, "Publishers are blocked by the memory alarm.")
	}
	if nacks == 1 {
		faults = append(faults, "The next publish will be nacked.")
	} else if nacks > 1 {
		faults = append(faults, fmt.Sprintf("The next %d publishes will be nacked.", nacks))
	}
	return faults
}
