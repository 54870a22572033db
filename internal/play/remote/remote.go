// Package remote plays scenarios on a real RabbitMQ, each in a virtual host
// that it makes and removes.
package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// patience is how long the broker may take over one request.
const patience = time.Minute

// A Broker is the address of a running RabbitMQ.
type Broker struct {
	amqp, management *url.URL
	// Client makes the management requests.
	Client *http.Client
	// Dial makes the AMQP connections.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// New checks the two URLs, and connects to neither. The management URL may
// leave out the user and password; it then takes those of the other.
func New(amqpURL, managementURL string) (*Broker, error) {
	amqp, err := url.Parse(amqpURL)
	if err != nil || amqp.Scheme != "amqp" && amqp.Scheme != "amqps" || amqp.Hostname() == "" || amqp.User.Username() == "" {
		return nil, errors.New("the AMQP URL must look like amqp://USER:PASSWORD@HOST:PORT")
	}
	management, err := url.Parse(managementURL)
	if err != nil || management.Scheme != "http" && management.Scheme != "https" || management.Hostname() == "" {
		return nil, errors.New("the management URL must look like http://HOST:PORT")
	}
	if management.User == nil {
		management.User = amqp.User
	}
	b := &Broker{amqp: amqp, management: management, Dial: new(net.Dialer).DialContext}
	b.Client = &http.Client{
		Timeout:       patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return b, nil
}

// Version asks the broker which release of RabbitMQ it is.
func (b *Broker) Version(ctx context.Context) (string, error) {
	var overview struct {
		Version string `json:"rabbitmq_version"`
	}
	err := b.must(ctx, http.MethodGet, "overview", nil, &overview)
	return overview.Version, err
}

// Record plays the lines in a new virtual host, and returns them with the
// broker's results. A step is over once nothing has arrived for the quiet time.
func (b *Broker) Record(ctx context.Context, lines []script.Line, quiet time.Duration) (recorded []script.Line, err error) {
	if err := player.CheckNoFaults(lines); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	vhost := "rabbitsim-" + strings.ToLower(rand.Text()[:8])
	// An interrupt must not come between making the virtual host and removing it.
	always := context.WithoutCancel(ctx)
	if err := b.must(always, http.MethodPut, "vhosts/"+vhost, struct{}{}, nil); err != nil {
		return nil, err
	}
	defer func() {
		if failure := b.must(always, http.MethodDelete, "vhosts/"+vhost, nil, nil); failure != nil {
			err = errors.Join(err, fmt.Errorf("the virtual host %s is left behind: %w", vhost, failure))
		}
	}()
	everything := map[string]string{"configure": ".*", "write": ".*", "read": ".*"}
	if err := b.must(ctx, http.MethodPut, "permissions/"+vhost+"/"+url.PathEscape(b.amqp.User.Username()), everything, nil); err != nil {
		return nil, err
	}
	t := newTarget(ctx, b, vhost, quiet)
	defer t.close()
	return player.Record(t.ctx, t, lines)
}

func (b *Broker) must(ctx context.Context, method, path string, body, reply any) error {
	status, err := b.request(ctx, method, path, body, reply)
	if err != nil || status < 300 {
		return err
	}
	hint := ""
	if status == http.StatusUnauthorized {
		hint = "; it needs the password of a user with the administrator tag"
	}
	return fmt.Errorf("the management API answered %s /api/%s with %d %s%s", method, path, status, http.StatusText(status), hint)
}

func (b *Broker) request(ctx context.Context, method, path string, body, reply any) (status int, err error) {
	var payload []byte
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return 0, err
		}
	}
	address := strings.TrimSuffix(b.management.String(), "/") + "/api/" + path
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(payload))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := b.Client.Do(req) // its errors hide the password
	if err != nil {
		return 0, fmt.Errorf("the management API: %w", err)
	}
	defer func() { _ = resp.Body.Close() }()
	if reply == nil || resp.StatusCode >= 300 {
		return resp.StatusCode, nil
	}
	if err := json.NewDecoder(io.LimitReader(resp.Body, script.MaxText)).Decode(reply); err != nil {
		return 0, fmt.Errorf("the answer to %s /api/%s is not the management API's: %w", method, path, err)
	}
	return resp.StatusCode, nil
}
