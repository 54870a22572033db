package ctl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

var listings = map[string]command{
	"list_queues": listing{
		banner: "Listing queues for vhost {vhost} ...", path: "queues/{vhost}", usual: "name messages",
		others: "durable auto_delete exclusive arguments policy operator_policy type state consumers messages_ready messages_unacknowledged " +
			"message_bytes message_bytes_ready message_bytes_unacknowledged",
	}.command(),
	"list_exchanges": listing{
		banner: "Listing exchanges for vhost {vhost} ...", path: "exchanges/{vhost}", usual: "name type", others: "durable auto_delete internal arguments policy",
	}.command(),
	"list_vhosts":           listing{banner: "Listing vhosts ...", path: "vhosts", usual: "name", others: "tracing description default_queue_type"}.command(),
	"list_users":            listing{banner: "Listing users ...", path: "users", usual: "user tags"}.command(),
	"list_permissions":      listing{banner: `Listing permissions for vhost "{vhost}" ...`, path: "vhosts/{vhost}/permissions", usual: "user configure write read"}.command(),
	"list_user_permissions": listing{banner: `Listing permissions for user "{user}" ...`, path: "users/{user}/permissions", usual: "vhost configure write read"}.command(),
	"list_policies":         listing{banner: `Listing policies for vhost "{vhost}" ...`, path: "policies/{vhost}", usual: "vhost name pattern apply-to definition priority"}.command(),
}

// A listing prints what a route lists as a table, with the usual columns unless the arguments name others.
type listing struct{ banner, path, usual, others string }

func (l listing) command() command {
	cmd := command{flags: "formatter no-table-headers", run: l.run}
	if strings.Contains(l.path, "{user}") {
		cmd.args = "USER"
	} else if l.others != "" {
		cmd.args = "[COLUMN...]"
	}
	return cmd
}

func (l listing) run(c *call) error {
	columns, vhost, user := strings.Fields(l.usual), c.flag("vhost"), ""
	if l.others == "" {
		user = strings.Join(c.args, "")
	} else if len(c.args) > 0 {
		columns = strings.Fields(strings.ReplaceAll(strings.Join(c.args, " "), ",", " "))
	}
	for _, column := range columns {
		if !slices.Contains(strings.Fields(l.usual+" "+l.others), column) {
			return fail(exitUsage, "Info key(s) %.60s are not supported. rabbitsim has: %s %s", column, l.usual, l.others)
		}
	}
	formatter := cmp.Or(c.flag("formatter"), "table")
	if formatter != "table" && formatter != "json" {
		return fail(exitUsage, "rabbitsim has only the formatters table and json")
	}
	parts := strings.Split(l.path, "/")
	for i, part := range parts {
		parts[i] = cmp.Or(map[string]string{"{vhost}": vhost, "{user}": user}[part], part)
	}
	var rows []object
	switch err := c.get(api(parts[0], parts[1:]...), &rows); {
	case !notFound(err) && err != nil:
		return err
	case err != nil && user != "":
		return fail(exitUnavailable, "User %q does not exist", user)
	case err != nil && l.others == "": // RabbitMQ lists no queues or exchanges, and says nothing
		return c.needVHost(exitData)
	}
	for _, row := range rows {
		row["user"] = cmp.Or(row["user"], row["name"])
	}
	if formatter == "json" && len(rows) == 0 && l.others == "" {
		c.print("[]")
		return nil
	} else if formatter == "json" {
		c.printJSON(rows, columns)
		return nil
	}
	c.say("%s", strings.NewReplacer("{vhost}", vhost, "{user}", user).Replace(l.banner))
	if len(rows) == 0 && l.others == "" {
		c.print("")
	}
	c.printTable(rows, columns)
	return nil
}

func (c *call) printTable(rows []object, columns []string) {
	if len(rows) > 0 && !c.on("silent") && !c.on("no-table-headers") {
		c.print("%s", strings.Join(columns, "\t"))
	}
	for _, row := range rows {
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = field.Printable(cell(column, row[column]))
		}
		c.print("%s", strings.Join(cells, "\t"))
	}
}

func cell(column string, value any) string {
	switch column {
	case "definition":
		return compact(value)
	case "arguments":
		return erlangTerm(value)
	case "tags":
		return strings.ReplaceAll(fmt.Sprint(value), " ", ", ")
	}
	return fmt.Sprint(cmp.Or(value, ""))
}

func erlangTerm(value any) string {
	table, isTable := value.(object)
	if !isTable {
		return compact(value)
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(table)) {
		pairs = append(pairs, "{"+compact(key)+","+erlangTerm(table[key])+"}")
	}
	return "[" + strings.Join(pairs, ",") + "]"
}

func compact(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it has come from JSON
	return strings.TrimSpace(text.String())
}

// printJSON has RabbitMQ's layout, with a row on each line.
func (c *call) printJSON(rows []object, columns []string) {
	lines := make([]string, len(rows))
	for i, row := range rows {
		var pairs []string
		for _, column := range columns {
			pairs = append(pairs, compact(column)+":"+compact(row[column]))
		}
		lines[i] = "{" + strings.Join(pairs, ",") + "}\n"
	}
	c.print("[\n%s]", strings.Join(lines, ","))
}
