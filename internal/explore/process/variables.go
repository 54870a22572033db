package process

import (
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A Variable is one of the environment, whose value has placeholders such as {port}.
type Variable struct{ Name, Value string }

// standard are those that every process gets.
var standard = []Variable{{"AMQP_URL", "{url}"}, {"RABBITSIM_URL", "{http_url}"}, {"RABBITSIM_DIR", "{dir}"}}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)
	placeholder  = regexp.MustCompile(`\{(\w+)\}`)
)

// ParseVariable reads NAME=VALUE, or NAME alone for one that has the AMQP URL.
func ParseVariable(text string) (Variable, error) {
	name, value, given := strings.Cut(text, "=")
	if !given {
		value = "{url}"
	}
	known := slices.Sorted(maps.Keys(values(&url.URL{}, &url.URL{}, "", "")))
	used := placeholder.FindAllStringSubmatch(value, -1)
	unknown := func(match []string) bool { return !slices.Contains(known, match[1]) }
	if !variableName.MatchString(name) || len(used) == 0 || slices.ContainsFunc(used, unknown) {
		return Variable{}, fmt.Errorf("%q must be the name of a variable, or NAME=VALUE with some of {%s} in the value", text, strings.Join(known, "}, {"))
	}
	return Variable{name, value}, nil
}

func values(amqp, http *url.URL, vhost, dir string) map[string]string {
	host, port, _ := net.SplitHostPort(amqp.Host)
	password, _ := amqp.User.Password()
	return map[string]string{
		"url": amqp.String(), "host": host, "port": port, "user": amqp.User.Username(), "password": password, "vhost": vhost,
		"http_url": http.String(), "http_port": http.Port(), "dir": dir,
	}
}

func expand(variables []Variable, values map[string]string) (env []string) {
	for _, v := range slices.Concat(standard, variables) {
		env = append(env, v.Name+"="+placeholder.ReplaceAllStringFunc(v.Value, func(name string) string { return values[strings.Trim(name, "{}")] }))
	}
	return env
}
