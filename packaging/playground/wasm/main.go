//go:build js && wasm

// Command wasm is the static playground's simulator. It gives its worker the function play(name, text).
package main

import (
	"context"
	"syscall/js"

	"github.com/rabbitsim/rabbitsim/internal/playground"
	"github.com/rabbitsim/rabbitsim/sim"
)

func main() {
	js.Global().Set("play", js.FuncOf(play))
	select {}
}

func play(_ js.Value, args []js.Value) any {
	html, err := playground.Play(context.Background(), args[0].String(), []byte(args[1].String()), sim.Profiles()[0], sim.WithPlugins())
	if err != nil {
		mistake := playground.Mistake(err)
		return map[string]any{"line": mistake.Line, "cause": mistake.Cause}
	}
	return map[string]any{"page": string(html)}
}
