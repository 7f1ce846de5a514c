// Package executor is the contract between understudy and its container back
// ends. A container shows the project's roots, writable but backed by nothing:
// what it wrote comes back as a Diff, and the host is never changed.
//
// The contract assumes no disk shared with the container.
package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"understudy/gpu"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// Executor starts containers. It is safe for concurrent use.
type Executor interface {
	// Start returns a fresh container, which the caller must close. It first
	// runs each setup step whose output it does not have; see SetupError.
	Start(ctx context.Context, spec Spec) (Container, error)
	// Expect says that more containers like spec will be wanted, so that some
	// may be started ahead of need. It returns at once, and runs no setup step.
	Expect(spec Spec)
	// Close removes the containers that wait. No call may follow.
	Close() error
}

// Options configures a back end.
type Options struct {
	// ScratchDir holds the containers' layers. If it cannot serve, because it
	// lies in a root or forbids execution, a temporary folder does.
	// What serves many containers is kept beside it, in a folder whose name adds "-kept".
	ScratchDir string
	// Prestart is how many containers Expect keeps waiting.
	Prestart int
	// Busy is set by a server with a queue of work, which never calls Expect. Where a
	// container is slow to start, Prestart of them are kept warm for it, and it waits for room.
	Busy bool
	// Staging, if empty, is Overlay where that can work, and else Copy.
	Staging Staging
	// GPUs is where the cards of Spec.GPUs are found.
	GPUs gpu.Host
}

// Staging is how a container gets the roots. Both ways yield the same Diff.
type Staging string

// The ways of staging.
const (
	Overlay Staging = "overlay"
	Copy    Staging = "copy"
)

// ErrUnavailable reports that a back end cannot work on this machine as it is set up.
var ErrUnavailable error = fault.Unavailable.Errorf("no container could be started, and understudy runs nothing outside one")

// ErrOtherImage reports a container whose image is not the one that the work was planned for, or began on.
var ErrOtherImage = fmt.Errorf("%w: sandbox.image is not the same from one container to the next; name it by its digest", ErrUnavailable)

// Spec describes what a container shows, and what it may use.
type Spec struct {
	Scope  *policy.Scope // what it shows, at the host's paths, less what is denied
	Env    []string      // the environment of its commands
	Mounts []string      // more of the host's folders; writes to them are dropped
	Hosts  policy.Hosts
	Limits policy.Limits
	Setup  []Setup
	GPUs   []string // the PCI addresses or UUIDs of the cards that it may use
	Cache  Cache

	Lasting bool // the container is a Lasting one, and fills no cache
	// Gateway, if set, answers the requests to GatewayURL for as long as a Lasting container lives.
	Gateway http.Handler
}

// Setup is an install. It runs in a container of its own, once for each content
// of KeyFiles. Later containers show what it wrote, and no Diff holds that.
type Setup struct {
	Command  // Dir is in what the scope shows
	Hosts    policy.Hosts
	KeyFiles []string
	Instead  map[string][]byte // files that it is to find in place of the host's, by path; nil content: none
	Starting func()            // if set, it is called when the step is about to run

	// Rewound is like Instead, but has no part in whether an earlier output is used.
	Rewound map[string]Former
	// Apart, if set, keeps its output from the steps that have another value.
	Apart string
}

// Former is a file or a link as it once was. The zero value is none.
type Former struct {
	Type    Type
	Mode    fs.FileMode
	Content []byte
}

// SetupError reports a setup step that ran and failed.
type SetupError struct {
	Step int // in Spec.Setup
	Exit Exit
	Info Info // of its container
}

func (e *SetupError) Error() string {
	return fmt.Sprintf("setup step %d ended with exit code %d", e.Step+1, e.Exit.Code)
}

// Container is one throwaway container. Calls on it must not overlap. Once its
// guest has died they return ErrLost, except for Changes and Close.
type Container interface {
	Files

	// Info describes the container as it was started.
	Info() Info
	// Run runs one command and ends every process that it left behind. A
	// command that fails or hits a limit is an Exit, not an error. If ctx ends,
	// so does the command, and the error is ctx's.
	Run(ctx context.Context, cmd Command) (Exit, error)
	// Changes stops the container and compares what it wrote with the host.
	// It returns all of that or an error, never a part.
	Changes(ctx context.Context, opts DiffOptions) (*Diff, error)
	// Close stops the container and removes all trace of it.
	Close() error
}

// ErrLost reports that a container's guest died or broke the protocol.
var ErrLost = errors.New("the container ended unexpectedly")

// ExposedError reports that a secret was made on the host where a container could read it. The container
// is ended before anything that it did since can leave it. Every later call returns this error, and so does
// Changes if a command or a move was under way.
type ExposedError struct{ Why string }

func (e *ExposedError) Error() string { return "the container was ended, since " + e.Why }

// Is makes it a kind of ErrLost.
func (e *ExposedError) Is(target error) bool { return target == ErrLost }

// ErrDamagedCache reports a command that failed in a container whose build cache was damaged. The next container lacks that.
var ErrDamagedCache = errors.New("a build cache was damaged, and has been dropped")

// Info names how a container was made, and what its user should know about it.
type Info struct {
	Backend    string         `json:"backend"`
	Staging    Staging        `json:"staging"`
	Image      string         `json:"image,omitempty"`
	GPUs       []string       `json:"gpus,omitempty"`
	Unenforced []policy.Limit `json:"unenforced,omitempty"`

	ImageID  string   `json:"-"` // differs where the image's content or processor does
	Warnings []string `json:"-"`
	Shown    []string `json:"-"` // the host's folders that it has, the roots included
	Hidden   []string `json:"-"` // paths in those that it has not
}

// Command is one program to run. No shell is involved.
type Command struct {
	Argv    []string
	Dir     string
	Timeout time.Duration // zero: none
	Env     []string      // in place of the container's variables of those names
	// Environments lists places, nearest first, where the project may have a Python virtual environment or a
	// node_modules/.bin. The first of the one kind that works is activated, and all of the other go on PATH.
	Environments []string
	// Refusing, if set, is told of each Refusal as it happens, on any goroutine.
	Refusing func(Refusal)
	// Gateway, if set, answers the HTTP requests to GatewayURL while the command runs.
	Gateway http.Handler

	// These are only for a Lasting container.
	Terminal *Terminal
	Started  func(pid int) // if set, it is called once the program runs

	Stdin          io.Reader // nil: empty
	Stdout, Stderr io.Writer // nil: discarded
}

// GatewayURL is where a command finds its Gateway.
const GatewayURL = "http://127.0.0.1:47832"

// Exit is how a command ended.
type Exit struct {
	// Code follows the shell: 128+n after signal n, 127 if the program was
	// not found, 126 if it could not be started.
	Code     int
	Signaled bool         // in a Lasting container: the code is a signal's, and not the command's own
	Limit    policy.Limit // the one that ended it, if one did
	Refused  []Refusal
	Online   bool // it reached a host, where it may have changed something
	Duration time.Duration
}

// Refusal is a host that a command wanted and did not get.
type Refusal struct {
	Host string // with the port, where that is known
	Why  string
	// Private holds the addresses, with ports, that it resolved to and that are not listed.
	Private []string
}

// Entry returns how Host is written in a list of hosts.
func (r Refusal) Entry() string { return strings.TrimSuffix(strings.TrimSuffix(r.Host, ":443"), ":80") }

// NotListed is the usual reason for a Refusal.
const NotListed = "it is not listed"

// Fact is something that a back end has made sure of, for a person to read.
type Fact struct{ Area, Detail string }

// Examiner is an Executor that can tell what it checked in order to start its containers so far.
type Examiner interface{ Facts() []Fact }
