package cli

import (
	"strings"
	"testing"

	"understudy/internal/text/advice"

	"github.com/spf13/cobra"
)

func TestEveryHelpHasAnExample(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example+cmd.Long, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(Commands())
}

func TestEveryStepHasWords(t *testing.T) {
	for step := advice.None + 1; step < advice.Steps; step++ {
		if words.Say(step, advice.Facts{}) == "" {
			t.Errorf("step %d has none", step)
		}
	}
}
