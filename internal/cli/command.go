package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"understudy/internal/app"
)

// action is what a command does with its arguments.
type action func(ctx context.Context, args []string) error

// anyNumber is the most arguments of a command that has no limit.
const anyNumber = -1

// bare completes a command that takes from least to most arguments, and opens nothing for it.
func bare(cmd *cobra.Command, least, most int, run action) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, "an argument is missing")
		case most != anyNumber && len(args) > most:
			return usageError(cmd, fmt.Sprintf("%q is one argument too many", args[most]))
		}
		return run(cmd.Context(), args)
	}
	return cmd
}

// stateless is bare for a command that uses u.app, and so the config, but not the state.
func (u *ui) stateless(cmd *cobra.Command, least, most int, run action) *cobra.Command {
	return bare(cmd, least, most, func(ctx context.Context, args []string) error {
		if err := u.open(ctx, app.OneCommand); err != nil {
			return err
		}
		return run(ctx, args)
	})
}

// command is bare for a command that uses u.call.
func (u *ui) command(cmd *cobra.Command, least, most int, run action) *cobra.Command {
	return bare(cmd, least, most, func(ctx context.Context, args []string) error {
		if err := u.begin(ctx, app.OneCommand); err != nil {
			return err
		}
		return run(u.call.Metered(u.withNotices(ctx), "understudy "+cmd.Name()), args)
	})
}

// optional returns the argument at i, or "".
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

type misuse struct{ error }

func usageError(cmd *cobra.Command, problem string) error {
	return misuse{fmt.Errorf("%s\nusage: %s (--help says more)", problem, cmd.UseLine())}
}

// failureCodes are how a command exits after an error, and after wrong usage.
type failureCodes struct{ failed, misused int }

// exitsWith sets them for a command, in place of 1.
func (u *ui) exitsWith(cmd *cobra.Command, codes failureCodes) { u.failureCodes[cmd] = codes }

func (u *ui) exitCodeOf(cmd *cobra.Command, err error) int {
	codes, ok := u.failureCodes[cmd]
	if !ok {
		return 1
	}
	if _, misused := errors.AsType[misuse](err); misused {
		return codes.misused
	}
	return codes.failed
}

// allowsHosts gives a command, which uses u.call, the flag --allow-host.
func (u *ui) allowsHosts(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&u.hosts, "allow-host", nil, "let its containers reach this `HOST` too, as name[:port]; may be repeated")
}
