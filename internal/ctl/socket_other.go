//go:build !linux

package ctl

import "net"

const hasSocket = false

func socketOf(string) string { return "" }

// Listen returns nil: here the tools log in at the HTTP port.
func Listen() (net.Listener, error) { return nil, nil }
