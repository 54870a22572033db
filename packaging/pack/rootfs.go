package main

import (
	"os"
	"path/filepath"
	"strings"
)

// entryPoint has the name of that in RabbitMQ's image, which scripts call. Flags alone go to the server.
const entryPoint = `#!/bin/sh
case $1 in "" | -*) set -- rabbitmq-server "$@" ;; esac
exec "$@"
`

// netcat adds -z, which health checks use and Debian's BusyBox lacks.
const netcat = `#!/bin/bash
[[ " $*" =~ \ -[a-z]*z ]] || exec busybox nc "$@"
while getopts zvnw: option; do [[ $option != "?" ]] || exit 2; done
shift $((OPTIND - 1))
: <"/dev/tcp/$1/$2"
`

// applets are the programs of BusyBox that get a link.
const applets = `awk base64 basename cat chmod chown cp cut date dirname echo env expr false find grep gzip head hostname id kill ln ls mkdir mktemp
	mv netstat printf ps pwd readlink realpath rm rmdir sed seq sha256sum sleep sort tail tar tee test timeout touch tr true uname uniq wc wget which whoami xargs`

// rootFiles returns the image's file system.
func (r *release) rootFiles(p platform) (all []file, err error) {
	for name := range strings.FieldsSeq("dev etc opt opt/rabbitmq proc root sys usr usr/bin usr/local usr/local/bin usr/share usr/share/doc var var/lib") {
		all = append(all, file{name: name + "/", mode: 0o755})
	}
	for name := range strings.FieldsSeq("etc/rabbitmq etc/rabbitmq/conf.d tmp var/lib/rabbitmq") { // open to any --user, as in RabbitMQ's image
		all = append(all, file{name: name + "/", mode: 0o1777})
	}
	link := func(name, to string) { all = append(all, file{name: name, mode: 0o777, link: to}) }
	link("bin", "usr/bin")
	link("usr/bin/sh", "bash")
	link("opt/rabbitmq/sbin", "../../usr/bin")
	for name := range strings.FieldsSeq("rabbitmq-server rabbitmqctl rabbitmq-diagnostics rabbitmq-plugins rabbitmqadmin") {
		link("usr/bin/"+name, "rabbitsim")
	}
	for name := range strings.FieldsSeq(applets) {
		link("usr/bin/"+name, "busybox")
	}
	for _, f := range []struct {
		from, to string
		mode     int64
	}{
		{"bin/busybox", "usr/bin/busybox", 0o755}, {"usr/share/doc/busybox-static/copyright", "usr/share/doc/busybox.copyright", 0o644},
		{"bin/bash-static", "usr/bin/bash", 0o755}, {"usr/share/doc/bash-static/copyright", "usr/share/doc/bash.copyright", 0o644},
	} {
		debian := filepath.Join(r.built, p.String(), "debian")
		data, err := os.ReadFile(filepath.Join(debian, f.from))
		if os.IsNotExist(err) { // from Debian 13 on
			data, err = os.ReadFile(filepath.Join(debian, "usr", f.from))
		}
		if err != nil {
			return nil, err
		}
		all = append(all, file{name: f.to, mode: f.mode, data: data})
	}
	binary, err := r.binary(p, "usr/bin/")
	return append(all, binary,
		file{name: "usr/local/bin/docker-entrypoint.sh", mode: 0o755, data: []byte(entryPoint)},
		file{name: "usr/bin/nc", mode: 0o755, data: []byte(netcat)},
		text("etc/passwd", "root:x:0:0::/root:/bin/sh\nrabbitmq:x:999:999::/var/lib/rabbitmq:/bin/sh\n"),
		text("etc/group", "root:x:0:\nrabbitmq:x:999:\n"),
		text("etc/hosts", "127.0.0.1 localhost\n::1 localhost\n"),
	), err
}
