package cli

import (
	"context"
	"errors"
	"math"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/sandbox"
)

// Exit codes as timeout(1) and a shell give them.
const (
	timedOut   = 124
	pipeClosed = 141
)

// couldNotRun is how exec and verify tell their own failure from the command's, as docker run does.
var couldNotRun = failureCodes{failed: 125, misused: 125}

// seconds is a flag that takes 90, 90s or 1m30s.
type seconds config.Seconds

func (s *seconds) String() string { return strconv.FormatFloat(float64(*s), 'g', -1, 64) }
func (s *seconds) Type() string   { return "time" }

func (s *seconds) Set(value string) error {
	n, err := strconv.ParseFloat(value, 64)
	if d, durationErr := time.ParseDuration(value); durationErr == nil {
		n, err = d.Seconds(), nil
	}
	if *s = seconds(n); err != nil || n < 0 || math.IsNaN(n) {
		return errors.New("give a time such as 90s or 10m")
	}
	return nil
}

// personsCommand streams to the terminal, unless the result is to be JSON.
func (u *ui) personsCommand(argv []string, timeout seconds) sandbox.Command {
	cmd := sandbox.Command{Argv: argv, Timeout: config.Seconds(timeout)}
	if !u.json {
		cmd.Stdout, cmd.Stderr = u.out.stream(), u.err.stream()
	}
	return cmd
}

// explain tells a person what the sandbox did to a command.
func (u *ui) explain(ran sandbox.Ran, box executor.Info) {
	for _, limit := range box.Unenforced {
		u.warn("sandbox." + string(limit) + " is not enforced, since no cgroup is delegated to this user")
	}
	u.hint(ran.Hints)
}

func (u *ui) hint(hints []string) {
	for _, hint := range hints {
		u.err.printf("%s %s\n", styled{yellow, "sandbox:"}, hint)
	}
}

func exitAs(ran sandbox.Ran) error {
	if ran.TimedOut {
		return exitCode(timedOut)
	}
	return exitCode(ran.ExitCode)
}

const keepUsage = "stage the files that match this `GLOB` though git ignores them; may be repeated"

func init() { register(working, (*ui).execCommand) }

func (u *ui) execCommand() *cobra.Command {
	var timeout seconds
	var on string
	var keep []string
	cmd := u.command(&cobra.Command{
		Use:   "exec -- ARGV…",
		Short: "Run one command in a container, and stage what it wrote",
		Long: "Run one command in a container, with this input and output, and stage what it wrote. " +
			"The exit code is the command's, 124 after a timeout, or 125 if it could not be run.",
		Example: `  understudy exec -- gofmt -w .
  understudy exec -- sh -c 'make generate && make test'
  understudy exec --keep dist -- npm run build`,
	}, 1, anyNumber, func(ctx context.Context, argv []string) error {
		dir, err := u.here()
		if err != nil {
			return err
		}
		command := u.personsCommand(argv, timeout)
		command.Dir, command.Stdin, command.On, command.Keep = dir, commandInput(), on, keep
		result, err := u.call.RunCommand(ctx, "exec", command)
		if cut, ok := errors.AsType[*sandbox.Interrupted](err); ok && errors.Is(err, syscall.EPIPE) {
			u.receipt(cut.Receipt)
			return exitCode(pipeClosed)
		} else if err != nil {
			return err
		}
		if err := u.show(result, func() {
			u.warn(result.Warnings...)
			u.explain(result.Ran, result.Sandbox)
			u.receipt(result.Receipt)
		}); err != nil {
			return err
		}
		return exitAs(result.Ran)
	})
	u.exitsWith(cmd, couldNotRun)
	u.allowsHosts(cmd)
	cmd.Flags().StringVar(&on, "on", "", "apply the staged change `ID` first")
	cmd.Flags().StringArrayVar(&keep, "keep", nil, keepUsage)
	cmd.Flags().Var(&timeout, "timeout", "end the command after this `TIME`, such as 90s or 10m")
	cmd.Flags().SetInterspersed(false)
	return cmd
}
