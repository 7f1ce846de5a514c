package agent

import (
	"context"
	"fmt"
	"slices"

	"understudy/internal/output"
	"understudy/internal/sandbox"
)

const maxHints = 5

type commandArgs struct {
	Argv []string `json:"argv" jsonschema:"the program, then each argument"`
	Cwd  string   `json:"cwd,omitempty"`
}

func (w *workspace) runCommand(ctx context.Context, args commandArgs) (string, error) {
	dir, err := w.target(ctx, args.Cwd)
	if err != nil {
		return "", err
	}
	both := output.NewCapture(w.Config.Limits.MaxToolResultChars)
	ran, err := w.Exec(ctx, sandbox.Command{Argv: args.Argv, Dir: dir.Path, Stdout: both, Stderr: both})
	printed, _ := both.Close()
	for _, hint := range ran.Hints {
		if !slices.Contains(w.hints, hint) && len(w.hints) < maxHints {
			w.hints = append(w.hints, hint)
		}
	}
	switch {
	case err != nil:
		return "", err
	case ran.Limit != "":
		err = fmt.Errorf("ended by the limit on %s", ran.Limit)
	case ran.ExitCode != 0 && len(ran.RefusedHosts) > 0:
		err = fmt.Errorf("exit code %d; there is no network", ran.ExitCode)
	case ran.ExitCode != 0:
		err = fmt.Errorf("exit code %d", ran.ExitCode)
	default:
		return "exit code 0\n" + printed, nil
	}
	return err.Error() + "\n" + printed, err
}

// verifyStaged is the model's own check, in its own container. It is no verdict.
func (w *workspace) verifyStaged(ctx context.Context, args commandArgs) (said string, err error) {
	if args.Argv, err = sandbox.ExpandFiles(args.Argv, w.written); err != nil {
		return "", err
	}
	switch said, err = w.runCommand(ctx, args); {
	case err == nil:
		said = "The check passed: " + said
	case said != "":
		said = "The check failed: " + said
	}
	return said, err
}
