// Command billing runs the README's example, a search that finds a bug:
//
//	go run ./docs/examples/billing
//
// The test is meant to fail, so it is behind a build tag, and this command succeeds once the search has been made.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

const folder = "docs/examples/billing"

func main() {
	fmt.Printf("Searching a worker for bugs, with the test in %s/billing_test.go.\n\n", folder)
	out, err := exec.Command("go", "test", "-tags=bug", "-vet=off", "github.com/rabbitsim/rabbitsim/"+folder).CombinedOutput()
	fmt.Println(strings.ReplaceAll(string(out), "go test -run", "go test -tags bug ./"+folder+" -run"))
	switch {
	case err == nil:
		fmt.Println("The worker survives every fault.")
	case strings.Contains(string(out), "runs with faults failed"):
		fmt.Println("The search has found a bug, as it was meant to: the worker acks an order before it charges it.")
		fmt.Println("Move the charge above the ack in that file, and run this again.")
	default:
		fmt.Fprintln(os.Stderr, "The search could not be made:", err)
		os.Exit(1)
	}
}
