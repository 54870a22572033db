package playground

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func TestEveryArgumentInTheHelpHasAMeaningAndAValueThatTheBrokerTakes(t *testing.T) {
	checked := 0
	for _, p := range sim.Profiles() {
		for _, topic := range help(p) {
			rest, lists := strings.CutPrefix(topic.Title, "Arguments of a ")
			if !lists {
				continue
			}
			for _, line := range topic.Lines {
				argument, meaning, _ := strings.Cut(line, "\n")
				assert.NotEmpty(t, meaning, argument)
				if p == sim.RabbitMQ43 && strings.HasPrefix(argument, "x-queue-master-locator") {
					continue // denied there
				}
				step := "queue q " + argument
				if !strings.HasPrefix(argument, "x-queue-type") {
					step += " x-queue-type=" + strings.Fields(rest)[0]
				}
				if strings.HasPrefix(argument, "x-dead-letter-routing-key") {
					step += " x-dead-letter-exchange=dlx"
				}
				s, err := scenario.Parse("help", []byte(step))
				require.NoError(t, err)
				assert.NoError(t, s.Test(t.Context(), sim.New(sim.WithProfile(p))), p)
				checked++
			}
		}
	}
	assert.Greater(t, checked, 150)
}
