package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

// eachRelease runs a test on each folder of what a release shipped or wrote. .ci/docs runs their manuals.
func eachRelease(t *testing.T, test func(t *testing.T, folder string)) {
	releases, err := os.ReadDir("testdata/released")
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) { test(t, "testdata/released/"+release.Name()+"/") })
	}
}

func TestReleasedScenariosStillPass(t *testing.T) {
	eachRelease(t, func(t *testing.T, released string) {
		out, status := shown(t, nil, "test", released)
		assert.Zero(t, status, out)
	})
}

func TestReleasedFlagsAreStillThere(t *testing.T) {
	eachRelease(t, func(t *testing.T, released string) {
		text, err := os.ReadFile(released + "flags.txt")
		require.NoError(t, err)
		for line := range strings.Lines(string(text)) {
			words := strings.Fields(line)
			help, _ := shown(t, nil, words[0], "--help")
			for _, flag := range words[1:] {
				assert.Regexp(t, `(?m)^ +(-., )?`+flag+`[ ,]`, help, words[0])
			}
		}
	})
}

func TestReleasedExportsLoadWhole(t *testing.T) { eachRelease(t, exportsLoadWhole) }

func exportsLoadWhole(t *testing.T, released string) {
	sections := func(t *testing.T, data []byte) (all map[string]any) {
		d := json.NewDecoder(bytes.NewReader(data))
		d.UseNumber() // 5.0 is not 5 to a broker
		require.NoError(t, d.Decode(&all))
		return all
	}
	for file, route := range map[string]string{"cluster.json": "/api/definitions", "vhost.json": "/api/definitions/shop"} {
		t.Run(file, func(t *testing.T) {
			s := server.New(sim.New())
			defer func() { assert.NoError(t, s.Close()) }()
			request := func(method, route string, body []byte) []byte {
				w, r := httptest.NewRecorder(), httptest.NewRequest(method, "http://localhost"+route, bytes.NewReader(body))
				r.Header.Set("Content-Type", "application/json")
				r.SetBasicAuth("guest", "guest")
				s.Handler().ServeHTTP(w, r)
				require.Less(t, w.Code, 300, w.Body.String())
				return w.Body.Bytes()
			}
			export, err := os.ReadFile(released + "exports/" + file)
			require.NoError(t, err)
			if file == "vhost.json" { // this route neither makes the vhost nor changes its settings
				request(http.MethodPut, "/api/vhosts/shop", []byte(`{"description": "The shop", "tags": "eu,prod", "default_queue_type": "quorum"}`))
			}
			request(http.MethodPost, route, export)
			again := sections(t, request(http.MethodGet, route, nil))
			for name, want := range sections(t, export) {
				if list, is := want.([]any); !is || len(list) > 0 { // release 1 exported no users, and a broker now has one
					assert.Equal(t, want, again[name], name)
				}
			}
		})
	}
}
