// Package claim is how the engine goes on from a publisher's x-death, as RabbitMQ 3.13
// does, without package dlx exporting a name that users have no need of.
package claim

// A History is a dlx.History, which this package cannot import.
type History interface{ Headers() map[string]any }

// Resume returns the history in the entries of an x-death, less those that are not whole.
// Its headers never have x-first-death-*, which such a message brings along itself.
// Package dlx sets it.
var Resume func(entries []any) History
