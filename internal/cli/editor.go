package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"understudy/policy"

	"github.com/mattn/go-shellwords"
)

// inEditor returns a patch as the person saves it in their own editor, which is never a program of the project's.
func inEditor(ctx context.Context, scope *policy.Scope, patch string) (string, error) {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	argv, err := shellwords.Parse(editor)
	if err != nil || len(argv) == 0 {
		return "", fmt.Errorf("the editor %q is no command", editor)
	}
	f, err := os.CreateTemp("", "understudy-hunk-*.diff")
	if err != nil {
		return "", err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(patch)
	if err := errors.Join(err, f.Close()); err != nil {
		return "", err
	}
	cmd, err := scope.HelperCommand(ctx, argv[0], append(argv[1:], f.Name())...)
	if err != nil {
		return "", err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w", editor, err)
	}
	edited, err := os.ReadFile(f.Name())
	return string(edited), err
}
