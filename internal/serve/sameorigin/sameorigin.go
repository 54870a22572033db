// Package sameorigin keeps web pages of other origins from driving a local HTTP port.
package sameorigin

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Check says why a request may come from another origin's page, or returns nil.
// Programs other than browsers send none of the headers that it objects to.
func Check(r *http.Request) error {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "none" && site != "same-origin" {
		return fmt.Errorf("a %.40q request from a web page is refused", site)
	}
	origin := r.Header.Get("Origin")
	if u, err := url.Parse(origin); origin != "" && (err != nil || u.Host == "" || !strings.EqualFold(u.Host, r.Host)) {
		return fmt.Errorf("a request from the web page at %.200q is refused", origin)
	}
	// A page can point its own DNS name at this port, and then has the same origin.
	// Other machines do need names, but a browser adds Origin to all that is not a GET or HEAD.
	if !fixedName(r.Host) && (origin != "" || overLoopback(r)) {
		return fmt.Errorf("the host name %.200q is refused, as a web page could own it: use localhost or an IP address", r.Host)
	}
	return nil
}

// fixedName reports whether the host is one that DNS has no say in.
func fixedName(hostPort string) bool {
	name := strings.ToLower((&url.URL{Host: hostPort}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost")
}

func overLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}
