// Package executor is the contract between understudy and its container back
// ends. A container shows the project's roots, writable but backed by nothing:
// what it wrote comes back as a Diff, and the host is never changed.
//
// The contract assumes no disk shared with the container.
package executor

import (
	"context"
	"errors"
	"io"
	"time"

	"understudy/policy"
)

// Executor starts containers. It is safe for concurrent use.
type Executor interface {
	// Start returns a fresh container, which the caller must close.
	Start(ctx context.Context, spec Spec) (Container, error)
}

// Spec describes what a container shows.
type Spec struct {
	Scope *policy.Scope // the roots, at their host paths, less what is denied
	Env   []string      // the environment of its commands
}

// Container is one throwaway container. Calls on it must not overlap. Once its
// guest has died they return ErrLost, except for Changes and Close.
type Container interface {
	Files

	// Info describes the container as it was started.
	Info() Info
	// Run runs one command and ends every process that it left behind. A
	// command that fails or times out is an Exit, not an error. If ctx ends,
	// so does the command, and the error is ctx's.
	Run(ctx context.Context, cmd Command) (Exit, error)
	// Changes stops the container and compares what it wrote with the host.
	Changes(ctx context.Context, opts DiffOptions) (*Diff, error)
	// Close stops the container and removes all trace of it.
	Close() error
}

// ErrLost reports that a container's guest died or broke the protocol.
var ErrLost = errors.New("the container ended unexpectedly")

// Info names how a container was made, and what its user should know about it.
type Info struct {
	Backend  string   `json:"backend"`
	Staging  string   `json:"staging"`
	Warnings []string `json:"-"`
}

// Command is one program to run. No shell is involved.
type Command struct {
	Argv    []string
	Dir     string
	Timeout time.Duration // zero: none

	Stdin          io.Reader // nil: empty
	Stdout, Stderr io.Writer // nil: discarded
}

// Exit is how a command ended.
type Exit struct {
	// Code follows the shell: 128+n after signal n, 127 if the program was
	// not found, 126 if it could not be started.
	Code     int
	TimedOut bool
	Duration time.Duration
}
