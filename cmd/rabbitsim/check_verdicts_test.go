package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/config/verdicts"
)

const verdictData = "../../internal/config/verdicts/testdata"

// Each folder has the verdicts of the RabbitMQ whose version is its name.
func TestCheckGivesRabbitMQsVerdicts(t *testing.T) {
	recordings, err := filepath.Glob(verdictData + "/[0-9]*/*.tsv")
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	for _, path := range recordings {
		version := filepath.Base(filepath.Dir(path))
		t.Run(version+"/"+filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			recorded, err := verdicts.Read(path)
			require.NoError(t, err)
			folder := t.TempDir()
			for _, v := range recorded {
				_ = os.Remove(filepath.Join(folder, "definitions.json")) // there may be none
				require.NoError(t, v.Write(verdictData, folder))
				var out strings.Builder
				root := newRootCommand()
				root.SetArgs([]string{"check", folder, "--profile", version, "--only", "import-refused"})
				root.SetOut(&out)
				root.SetErr(&out)
				assert.Equal(t, v.Boots, execute(t.Context(), root) == 0, "%s\n%s", v, out.String())
			}
		})
	}
}
