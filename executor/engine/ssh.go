package engine

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/docker/cli/cli/connhelper/ssh"

	"understudy/policy"
)

// enter takes a folder, variables, "--" and a command, and runs that there with them.
const enter = `cd "$1" || exit; shift; while [ "$1" != -- ]; do export "$1"; shift; done; shift; exec "$@"`

// sshCommand returns the command whose input and output reach an engine at ssh://.
// The CLI's own helper would take an ssh, or a ProxyCommand, that a project put on PATH.
func sshCommand(scope *policy.Scope, host string) ([]string, error) {
	target, err := ssh.ParseURL(host)
	if err != nil {
		return nil, err
	}
	remote := []string{"docker", "system", "dial-stdio"}
	if strings.Trim(target.Path, "/") != "" {
		remote = slices.Insert(remote, 1, "--host=unix://"+target.Path)
	}
	args, err := target.Command([]string{"-T", "-o", "ConnectTimeout=20"}, remote...)
	if err != nil {
		return nil, err
	}
	cmd, err := scope.HelperCommand(context.Background(), "ssh", args...)
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "windows" {
		return cmd.Args, nil
	}
	// commandconn takes no folder or environment, so a shell sets them. Only search paths change, so no secret is an argument.
	own := os.Environ()
	changed := slices.DeleteFunc(cmd.Env, func(item string) bool { return slices.Contains(own, item) })
	return slices.Concat([]string{"/bin/sh", "-c", enter, "sh", cmd.Dir}, changed, []string{"--"}, cmd.Args), nil
}

// sshSaid cuts commandconn's error, which quotes the whole command, down to what ssh printed.
func sshSaid(err error) error {
	if _, said, _ := strings.Cut(err.Error(), " stderr="); strings.TrimSpace(said) != "" {
		return errors.New(strings.TrimSpace(said))
	}
	return err
}
