package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"understudy/internal/agent/customtool"
	"understudy/internal/model"
	"understudy/internal/project/check"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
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
	return w.execute(ctx, sandbox.Command{Argv: args.Argv, Dir: dir.Path})
}

// dynamicTools returns those that the caller has registered.
func (w *workspace) dynamicTools(registry *customtool.Registry) (box toolbox, err error) {
	registered, err := registry.Tools()
	for _, t := range registered {
		input, err := t.Schema()
		if err != nil {
			return nil, err
		}
		box = append(box, tool{
			Tool: model.Tool{Name: t.Name, Description: t.Description, Input: input.Schema()}, progresses: true,
			run: func(ctx context.Context, arguments json.RawMessage) (string, error) {
				cmd, err := t.Invocation(arguments)
				if err != nil {
					return "", err
				}
				return w.execute(ctx, cmd)
			},
		})
	}
	return box, err
}

func (w *workspace) execute(ctx context.Context, cmd sandbox.Command) (string, error) {
	both := output.NewCapture(w.limit)
	cmd.Stdout, cmd.Stderr = both, both
	ran, err := w.Exec(ctx, cmd)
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
	if args.Argv, err = check.ExpandFiles(args.Argv, w.written); err != nil {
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
