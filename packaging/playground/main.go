// Command playground writes the lessons and their editor into a folder, as files for any static host.
//
//	go run ./packaging/playground DIR
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/playground"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/sim"
)

const simulator = "github.com/rabbitsim/rabbitsim/packaging/playground/wasm"

func main() {
	if len(os.Args) != 2 || strings.HasPrefix(os.Args[1], "-") {
		fmt.Fprintln(os.Stderr, "usage: playground DIR")
		os.Exit(2)
	}
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "playground:", err)
		os.Exit(1)
	}
}

func write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(dir, "rabbitsim.wasm"), simulator)
	build.Env, build.Stderr = append(os.Environ(), "GOOS=js", "GOARCH=wasm"), os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("go build: %w", err)
	}
	runtime, err := goRuntime()
	if err != nil {
		return err
	}
	var index bytes.Buffer
	if err := page.WritePlayground(&index, playground.Editor(sim.Profiles()[0])); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "index.html"), index.Bytes(), 0o644),
		os.WriteFile(filepath.Join(dir, "worker.js"), append(runtime, page.Worker()...), 0o644),
	)
}

// goRuntime returns the script that Go's WebAssembly needs, which must come from the toolchain that built it.
func goRuntime() ([]byte, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	return os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "wasm_exec.js"))
}
