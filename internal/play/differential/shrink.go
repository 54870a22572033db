package differential

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// shrinkRounds bounds the work, since every try takes real time.
const shrinkRounds = 4

// A cut removes a step, or with option set only that option of it.
type cut struct {
	line   int
	option string
}

// Shrink returns a shorter recording on which the brokers still differ, given
// one from [Comparison.Check]. A try that fails counts as no difference.
func (c Comparison) Shrink(ctx context.Context, lines []script.Line) []script.Line {
	for _, cuts := range []func([]script.Line) []cut{stepCuts, optionCuts} {
		for range shrinkRounds {
			shorter := c.shrinkOnce(ctx, lines, cuts(lines))
			if shorter == nil {
				break
			}
			lines = shorter
		}
	}
	return lines
}

// shrinkOnce tries each cut alone, and then makes as many of the harmless ones together as it can.
func (c Comparison) shrinkOnce(ctx context.Context, lines []script.Line, cuts []cut) []script.Line {
	var harmless []cut
	for i, result := range c.try(ctx, lines, slices.Collect(slices.Chunk(cuts, 1))) {
		if result != nil {
			harmless = append(harmless, cuts[i])
		}
	}
	var sets [][]cut
	for n := len(harmless); n > 0; n = n * 2 / 3 {
		sets = append(sets, harmless[:n])
	}
	for _, result := range c.try(ctx, lines, sets) {
		if result != nil {
			return result
		}
	}
	return nil
}

// try plays the lines less each set of cuts, all at once.
func (c Comparison) try(ctx context.Context, lines []script.Line, sets [][]cut) [][]script.Line {
	results := make([][]script.Line, len(sets))
	var wg sync.WaitGroup
	for i, set := range sets {
		wg.Go(func() {
			shorter, err := script.Parse([]byte(apply(lines, set)))
			if err != nil || slices.ContainsFunc(shorter, isEmptyPolicy) {
				return
			}
			// One at an earlier step would be another difference.
			if recorded, _ := c.difference(ctx, shorter, slowPace); len(recorded) == len(shorter) {
				results[i] = recorded
			}
		})
	}
	wg.Wait()
	return results
}

// isEmptyPolicy finds a step on which RabbitMQ's management API crashes.
func isEmptyPolicy(l script.Line) bool {
	return l.Step != nil && (l.Step.Verb == "policy" || l.Step.Verb == "operator-policy") && l.Step.Table == nil
}

func apply(lines []script.Line, cuts []cut) string {
	var text strings.Builder
	for i, l := range lines {
		if !slices.Contains(cuts, cut{line: i}) {
			// A generated step has no quoted blanks.
			tokens := slices.DeleteFunc(strings.Fields(l.Text), func(token string) bool { return slices.Contains(cuts, cut{i, token}) })
			text.WriteString(strings.Join(tokens, " ") + "\n")
		}
	}
	return text.String()
}

// stepCuts lists later steps first: they are the less likely to be needed by others.
func stepCuts(lines []script.Line) (cuts []cut) {
	for i, l := range slices.Backward(lines[:len(lines)-1]) {
		if l.Step != nil {
			cuts = append(cuts, cut{line: i})
		}
	}
	return cuts
}

func optionCuts(lines []script.Line) (cuts []cut) {
	for i, l := range lines {
		for _, token := range strings.Fields(l.Text) {
			key, _, isOption := strings.Cut(token, "=")
			// Without these a scenario could come to depend on a race.
			needed := key == "x-queue-type" || key == "priority" && l.Step != nil && l.Step.Verb != "publish"
			if isOption && !needed {
				cuts = append(cuts, cut{i, token})
			}
		}
	}
	return cuts
}
