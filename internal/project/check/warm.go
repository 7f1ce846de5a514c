package check

import (
	"context"
	"slices"
	"strings"

	"understudy/internal/sandbox"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// compiler is a tool whose cache decides how long a check takes.
type compiler struct {
	manifests []string
	starts    *lazy.Regexp // matches a check that is likely to run it
	program   string
	// compiles gives, for each of its subcommands, one that builds as much and runs no test. That of "test" stands for any other.
	compiles map[string][]string
	passesOn *lazy.Regexp // matches the arguments of its own command that say what to build, and can say nothing else
	whole    []string     // what to build, where the check does not say
}

var compilers = []compiler{
	{
		manifests: []string{"go.work", "go.work.sum", "go.mod", "go.sum"},
		starts:    lazy.Compile(`(^|[\s/;&(])(go|gotestsum|make|just|task)(\s|$)`),
		program:   "go",
		compiles:  map[string][]string{"test": {"test", "-exec=true"}, "build": {"build", "-o", "/dev/null"}, "vet": {"vet"}},
		passesOn:  lazy.Compile(`^(-race|-cover|-tags=[\w,.]+|\.|\.{1,2}/[\w./-]*|work)$`),
		whole:     []string{"./..."},
	},
	{
		manifests: []string{"Cargo.toml", "Cargo.lock"},
		starts:    lazy.Compile(`(^|[\s/;&(])(cargo|make|just|task)(\s|$)`),
		program:   "cargo",
		compiles:  map[string][]string{"test": {"test", "--no-run"}, "build": {"build"}, "check": {"check"}, "clippy": {"clippy"}},
		passesOn:  lazy.Compile(`^(--(workspace|all|release|lib|bins|tests|all-targets|all-features|no-default-features|locked|offline)|--(package|features)=[\w,/-]+)$`),
	},
}

// joinedFlags take their value as the next argument too.
var joinedFlags = map[string]string{"-tags": "-tags", "-p": "--package", "--package": "--package", "--features": "--features", "-F": "--features"}

// command returns what compiles all that a check will, as far as that can be told.
func (c compiler) command(check []string) []string {
	if len(check) < 2 || check[0] != c.program || c.compiles[check[1]] == nil {
		return slices.Concat([]string{c.program}, c.compiles["test"], c.whole)
	}
	argv := append([]string{c.program}, c.compiles[check[1]]...)
	for i, arg := range check {
		if arg == "--" || arg == "-args" {
			break
		}
		if flag, isJoined := joinedFlags[arg]; isJoined && i+1 < len(check) {
			arg = flag + "=" + check[i+1]
		}
		if c.passesOn.MatchString(arg) && !strings.HasSuffix(arg, ".go") {
			argv = append(argv, arg)
		}
	}
	return argv
}

// warm compiles the project as it is, so that this check and the later ones start with that in their caches.
// A check cannot fill those itself: it runs a staged change, and a model may have chosen it.
func (c *Checker) warm(ctx context.Context, scope *policy.Scope, check Spec) {
	for _, tool := range compilers {
		if check.Tests != nil || tool.starts.MatchString(strings.Join(check.Argv, " ")) {
			c.sandbox.Warm(ctx, scope, sandbox.WarmUp{Argv: tool.command(check.Argv), Dir: check.Dir, Manifests: tool.manifests})
		}
	}
}
