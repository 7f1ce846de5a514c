// Package advice lets the core say what to do next, while each front end has its own words for that:
// a flag for a person, a tool's argument for an MCP client.
// Text that is stored, such as a verdict's reason, names neither, since any front end may show it.
package advice

import (
	"context"
	"strings"
)

// Step is something that a caller can do next.
type Step int

// The steps that follow an error. Each is worded as a clause, to stand after a semicolon.
const (
	None Step = iota
	Stage
	ListStaged
	ListCommits
	ListModels
	SearchModels
	FetchWeights // for a server that cannot pull them
	AllowFailed
	AllowProtected
	Force
	Merge   // or force
	Resolve // edits that overlap
	Rebase
	StageToMend   // what failed its check was not staged
	ApplyYourself // since the write mode lets no tool do it
	StageUndo     // likewise
	Whitelist
	AllowHost // {what}
	OpenSandbox

	// The steps that follow a staged change or a commit. Each is worded as whole sentences, and may use Facts.
	WorkAgain // {what} changed during the run
	RebaseFirst
	Finish
	Mend
	Commit
	CommitShown // its patch is in the same result
	ApplyPatch
	ApplyPartOfPatch // {what} is left out of it
	Undo
	Redo
	AwaitJob

	// Steps counts them, with None, so that a front end can test that it has words for each.
	Steps
)

// Facts fill in {id} and {what}.
type Facts struct{ ID, What string }

// Words are one front end's. The zero value advises nothing, and uses the tools' names for arguments.
type Words struct {
	Steps     map[Step]string
	Arguments map[string]string // by their names in the tools
}

// Say words a step.
func (w Words) Say(step Step, facts Facts) string {
	return strings.NewReplacer("{id}", facts.ID, "{what}", facts.What).Replace(w.Steps[step])
}

// Name returns what the front end calls an argument of the tools.
func (w Words) Name(argument string) string {
	if name, ok := w.Arguments[argument]; ok {
		return name
	}
	return argument
}

type key struct{}

// With returns a context whose work is worded with w.
func With(ctx context.Context, w Words) context.Context { return context.WithValue(ctx, key{}, w) }

// Of returns the words of the front end that ctx came through.
func Of(ctx context.Context) Words {
	w, _ := ctx.Value(key{}).(Words)
	return w
}
