package management

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/url"

	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A Live draws the broker for a browser. Drawing is the job of a lower layer, so the server supplies it.
type Live struct {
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

// livePicture draws the vhost in the query, or the first if there is no such one.
func livePicture(r *request) (any, error) {
	vhosts := r.e.VHosts()
	if len(vhosts) == 0 {
		return nil, missing("vhost")
	}
	v := cmp.Or(r.e.VHost(r.query.Get("vhost")), vhosts[0])
	run := r.Live.Picture(r.e, v, r.query)
	var names []string
	for _, each := range vhosts {
		names = append(names, each.Name)
	}
	_, lost := v.Losses()
	body, err := json.Marshal(map[string]any{"vhost": v.Name, "vhosts": names, "manual": !r.Host.Real(), "lost": lost, "run": run})
	return document{"application/json", body}, err
}
