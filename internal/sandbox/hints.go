package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// diagnosis finds where the sandbox may be why a command failed. It goes by
// what the command printed, which the project chooses, so it looks up no path of that on the host.
type diagnosis struct {
	words   advice.Words
	config  *config.Config
	scope   *policy.Scope
	info    executor.Info
	command executor.Command
	exit    executor.Exit
	printed string
	isSetup bool
}

const maxHintsOfAKind = 3

// hints returns sentences that each name a config key.
func (d diagnosis) hints() (all []string) {
	if d.exit.Code == 0 {
		return nil
	}
	for _, hints := range [][]string{d.limit(), d.hosts(), d.loopback(), d.programs(), d.denied(), d.outside(), d.foreignEnvironment()} {
		hints = slices.Compact(hints)
		all = append(all, hints[:min(len(hints), maxHintsOfAKind)]...)
	}
	return all
}

var noMoreTasks = lazy.Compile(`(?i)(fork|thread).*temporarily unavailable|can't start new thread|unable to create (new )?native thread|cannot fork`)

func (d diagnosis) limit() []string {
	box, timeoutKey := d.config.Sandbox, d.words.Name("timeout_s")+" or limits.run_command_timeout_s"
	if d.isSetup {
		timeoutKey = "the step's timeout_s"
	}
	switch {
	case d.exit.Limit == policy.LimitTime:
		return []string{fmt.Sprintf("It was ended after %v; raise %s.", d.command.Timeout, timeoutKey)}
	case d.exit.Limit == policy.LimitMemory:
		return []string{fmt.Sprintf("It was ended for using more than %s of memory; raise sandbox.memory.", units.BytesSize(float64(box.Memory)))}
	case d.exit.Limit == policy.LimitDisk:
		return []string{fmt.Sprintf("It was ended for writing more than %s; raise sandbox.disk.", units.BytesSize(float64(box.Disk)))}
	case d.exit.Limit == policy.LimitPids, box.Pids > 0 && noMoreTasks.MatchString(d.printed):
		return []string{fmt.Sprintf("It wanted more than %d processes and threads; raise sandbox.pids.", box.Pids)}
	}
	return nil
}

func (d diagnosis) hostsKey() string {
	if d.isSetup {
		return "the step's allow_hosts"
	}
	return "sandbox.allow_hosts"
}

var (
	noListener = lazy.Compile(`(?i)ECONNREFUSED|connection refused|failed to connect`)
	localPort  = lazy.Compile(`(localhost|127\.0\.0\.1)\W{1,3}(?:port\W)?(\d{2,5})\b`)
)

// loopback names a port that the command may have expected the host's own server on.
func (d diagnosis) loopback() []string {
	for line := range strings.Lines(d.printed) {
		if m := localPort.FindStringSubmatch(line); m != nil && noListener.MatchString(line) {
			return []string{fmt.Sprintf("The container has its own loopback; to reach a server on this machine, add %s:%s to %s.", m[1], m[2], d.hostsKey())}
		}
	}
	return nil
}

func (d diagnosis) hosts() (hints []string) {
	key := d.hostsKey()
	var unlisted []string
	for _, r := range d.exit.Refused {
		if r.Why == executor.NotListed {
			unlisted = append(unlisted, r.Host)
		} else {
			hints = append(hints, fmt.Sprintf("%s was refused, though it is in %s: %s.", r.Host, key, r.Why))
		}
	}
	if len(unlisted) == 0 && len(hints) == 0 && strings.Contains(strings.ToLower(d.printed), "network is unreachable") {
		unlisted = []string{"an IP address"}
	}
	if len(unlisted) > 0 {
		hints = slices.Insert(hints, 0, fmt.Sprintf("The container has no network, and %s was refused; to allow that, add it to %s.", strings.Join(unlisted, ", "), key))
	}
	return hints
}

// notFound matches the ways in which the guest, shells, make, env, Go, Node and Python say that a program is missing.
var notFound = lazy.Compile(`(?m)([\w.+-]+): (?:[Cc]ommand )?not found|^(?:\S*env|make\S*): [‘']?([\w.+-]+)[’']?: No such file|` +
	`exec: "([\w.+-]+)": executable file not found|spawn(?:Sync)? ([\w.+-]+) ENOENT|FileNotFoundError: .*: '([\w.+-]+)'`)

func (d diagnosis) programs() (hints []string) {
	for _, match := range notFound.FindAllStringSubmatch(d.printed, 20) {
		name := cmp.Or(match[1:]...)
		if d.info.Image != "" {
			if d.exit.Code == 127 {
				hints = append(hints, fmt.Sprintf("%s is not in the image %s; name one that has it in sandbox.image (see `understudy images list`), or install it with sandbox.setup.", name, d.info.Image))
			}
			continue
		}
		path, err := exec.LookPath(name)
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err == nil && !d.shows(path) {
			hints = append(hints, fmt.Sprintf("%s is at %s, which the container does not show; add the folder that it is installed in to sandbox.mounts.", name, path))
		} else if err != nil && d.exit.Code == 127 {
			hints = append(hints, fmt.Sprintf("%s is not on the PATH that understudy was started with; install it, set PATH in sandbox.env, or install it with sandbox.setup.", name))
		}
	}
	return hints
}

func (d diagnosis) shows(path string) bool {
	return slices.ContainsFunc(d.info.Shown, func(dir string) bool { return policy.Within(dir, path) })
}

var (
	missing  = lazy.Compile(`(?i)no such file|ENOENT|not found|NotFound|(cannot|can't|could not|couldn't|unable to) (find|open|access|read|load|stat)|not exist|NoSuchFile|not a git repo`)
	pathLike = lazy.Compile(`[\pL\pN_.+@~/-]+`)
)

// wanted returns the words of the lines that say that something is missing.
func (d diagnosis) wanted() (words []string) {
	for line := range strings.Lines(d.printed) {
		if missing.MatchString(line) && !strings.Contains(line, "://") {
			words = append(words, pathLike.FindAllString(text.Head(line, 1000), -1)...)
		}
	}
	return words
}

func (d diagnosis) denied() (hints []string) {
	words := d.wanted()
	for _, hidden := range d.info.Hidden {
		name := filepath.Base(hidden)
		if !slices.ContainsFunc(words, func(word string) bool {
			before, _, found := strings.Cut("/"+filepath.Clean(strings.TrimSuffix(word, "."))+"/", "/"+name+"/")
			return found && (strings.Contains(before, "..") || strings.HasSuffix(filepath.Dir(hidden), filepath.Clean(before)) || before == "")
		}) {
			continue
		}
		if err := d.scope.CheckShown(hidden); err != nil && d.scope.Shows(hidden) {
			hints = append(hints, err.Error()+".")
		} else if d.scope.Shows(hidden) {
			hints = append(hints, whyHidden(d.scope, hidden)+".")
		} else {
			hints = append(hints, hidden+" is kept out of the container, since it may hold credentials; "+
				"sandbox.env can pass a setting in, and sandbox.mounts can show a folder of scripts.")
		}
	}
	return hints
}

func (d diagnosis) outside() (hints []string) {
	for _, word := range d.wanted() {
		if d.info.Image != "" && !strings.HasPrefix(word, "/home/") && !strings.HasPrefix(word, "/Users/") { // the image's own, most likely
			continue
		}
		path := filepath.Clean(word)
		own := slices.ContainsFunc([]string{"/tmp", "/var/tmp", "/proc", "/dev"}, func(dir string) bool { return policy.Within(dir, path) })
		if strings.HasPrefix(word, "../") {
			path, own = filepath.Join(d.command.Dir, word), false
		}
		if filepath.IsAbs(path) && strings.Count(path, "/") > 1 && !own && !d.shows(path) {
			hints = append(hints, fmt.Sprintf("%s is outside what the container shows; if the host has it, add its folder to sandbox.mounts.", text.Shorten(path, 200)))
		}
	}
	if strings.Contains(d.printed, "not a git repository (or any") {
		hints = append(hints, "If the root is a folder in a repository, that is not shown; add the repository to allowed_roots, or see sandbox.show_repository.")
	}
	return hints
}

// foreignEnvironment names a virtual environment of the host's whose Python the container lacks.
func (d diagnosis) foreignEnvironment() []string {
	if d.info.Image == "" || !missingInPython.MatchString(d.printed) {
		return nil
	}
	for _, place := range d.command.Environments {
		if _, err := os.Lstat(filepath.Join(place, "pyvenv.cfg")); err == nil {
			return []string{place + " was made for this machine's Python, which the image may lack; `understudy init` adds a step to sandbox.setup that makes one for the container."}
		}
	}
	return nil
}

var missingInPython = lazy.Compile(`No module named|venv/bin/|pytest: (command )?not found`)
