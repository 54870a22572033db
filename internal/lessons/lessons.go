// Package lessons holds the scenarios that the command and the playground teach with.
package lessons

import "embed"

//go:embed *.scenario
var files embed.FS

// Names are in the order to teach them.
var Names = []string{
	"overflow", "confirms", "ttl", "expires", "dead-letter", "retry", "priority", "quorum", "stream", "policy", "migrate",
	"upgrade", "delayed-retry",
}

// Text returns the scenario of one of the [Names].
func Text(name string) string {
	text, err := files.ReadFile(name + ".scenario")
	if err != nil {
		panic(err) // every one of Names is embedded
	}
	return string(text)
}
