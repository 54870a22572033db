package conf

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
)

// Plugins are those of an enabled_plugins file. The zero value stands for no file.
type Plugins struct {
	File  string
	Names []string
	// form is how the file was saved, if not as plain UTF-8.
	form string
}

var (
	erlangComment = regexp.MustCompile(`%.*`)
	pluginList    = regexp.MustCompile(`^\s*\[\s*(([a-z]\w*|'\w+'|"\w+")\s*(,\s*([a-z]\w*|'\w+'|"\w+")\s*)*)?\]\s*\.\s*$`)
	pluginName    = regexp.MustCompile(`"\w+"|\w+`) // in double quotes it is no name, and Misspelt finds it
)

// ReadPlugins reads an enabled_plugins file. Its error is a [Mistake].
func ReadPlugins(f File) (Plugins, error) {
	text, err := textfile.Decode(f.Data)
	if err != nil {
		return Plugins{}, Mistake{Place: Place{f.Name, 1}, Cause: err.Error()}
	}
	text = erlangComment.ReplaceAllString(text, "")
	if strings.TrimSpace(text) != "" && !pluginList.MatchString(text) {
		return Plugins{}, Mistake{
			Place: Place{f.Name, 1},
			Cause: "expected a list of names that ends with a full stop, such as [rabbitmq_management,rabbitmq_random_exchange]. Nothing else may be in the file",
		}
	}
	return Plugins{f.Name, pluginName.FindAllString(text, -1), textfile.Form(f.Data)}, nil
}

// HasTerms reports whether a file of Erlang terms, such as advanced.config, has more than comments and an empty list.
func HasTerms(data []byte) bool {
	return strings.Trim(erlangComment.ReplaceAllString(string(data), ""), "[]. \t\r\n") != ""
}

// Lack reports whether the file is known to leave a plugin off. A plugin switches on those that it needs,
// and has their names in its own: with rabbitmq_shovel_management, rabbitmq_shovel is on.
func (p Plugins) Lack(plugin string) bool {
	stem := strings.TrimPrefix(plugin, "rabbitmq_")
	return p.File != "" && !slices.ContainsFunc(p.Names, func(name string) bool { return strings.Contains(name+"_", "_"+stem+"_") })
}

// Misspelt returns a remark on each name that does not come with the version, and is near to one that does.
// Any other may be that of a plugin which is installed apart.
func (p Plugins) Misspelt(version *profile.Profile) (all []Mistake) {
	known := exchange.PluginNames(exchange.Plugins)
	for _, word := range schemas()[version.Version][pluginsRow] {
		known = append(known, word[1:])
	}
	candidates := strings.Fields(strings.ReplaceAll(strings.Join(known, " "), "_", "-")) // as package spell compares them
	for _, name := range p.Names[:min(len(p.Names), maxMistakes)] {
		nearest, edits := spell.Nearest("rabbitmq_"+strings.TrimPrefix(strings.TrimPrefix(name, "rabbit_"), "rabbitmq_"), candidates)
		if strings.HasPrefix(name, `"`) {
			all = append(all, Mistake{Place: Place{p.File, 1}, Key: name, Cause: "the name " + name + " is in double quotes, so no plugin is switched on"})
		} else if edits <= maxEdits && !slices.Contains(known, name) {
			cause := fmt.Sprintf("RabbitMQ %s has no plugin %s; did you mean %s?", version.Version, name, strings.ReplaceAll(nearest, "-", "_"))
			all = append(all, Mistake{Place: Place{p.File, 1}, Key: name, Cause: cause})
		}
	}
	return all
}
