package ctl

import (
	"net"
	"os"
	"strings"
	"syscall"
)

const hasSocket = true

// socketOf is abstract: it needs no writable folder, and each container has its own, as with localhost.
func socketOf(node string) string {
	name, _, _ := strings.Cut(node, "@")
	return "@rabbitsim/" + name
}

// Listen opens the socket on which the tools need no credentials. As with the file of an
// Erlang cookie, only root and the broker's own user can use it. It is nil but on Linux.
func Listen() (net.Listener, error) {
	l, err := net.Listen("unix", socketOf(NodeName()))
	if err != nil {
		return nil, err
	}
	return ownUser{l.(*net.UnixListener)}, nil
}

type ownUser struct{ *net.UnixListener }

func (l ownUser) Accept() (net.Conn, error) {
	for {
		c, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		var peer *syscall.Ucred
		if raw, err := c.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				if found, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
					peer = found
				}
			})
		}
		if peer != nil && (peer.Uid == 0 || int(peer.Uid) == os.Geteuid()) {
			return c, nil
		}
		_ = c.Close()
	}
}
