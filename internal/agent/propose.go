package agent

import (
	"context"
	"fmt"
	"strings"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/model"
	"understudy/internal/sandbox"
	"understudy/internal/state/usage"
	"understudy/policy"
)

// Proposal asks for a change to one file, in one reply and with no tools.
type Proposal struct {
	Path        string // it may end in :FIRST-LAST
	Instruction string
	ByHunks     bool // or else the model writes the whole file
	On          string
	Provider    string
	Params      model.Params
}

// Proposed is a proposal that was staged.
type Proposed struct {
	OpID         string      `json:"op_id"`
	Path         string      `json:"path"`
	Kind         change.Kind `json:"kind"`
	Lines        string      `json:"lines,omitempty"` // that the model saw, unless that was all
	HunksApplied int         `json:"hunks_applied,omitempty"`
	FuzzyHunks   int         `json:"fuzzy_hunks,omitempty"` // their spaces differed from the file's
	Diff         string      `json:"diff"`
	change.Receipt
	Warnings []string    `json:"warnings,omitempty"`
	Usage    model.Usage `json:"usage"`
	Note     string      `json:"note"`
}

// Propose stages the model's version of a file. A reply that cannot be used is sent back once.
func (a *Agent) Propose(ctx context.Context, scope *policy.Scope, p Proposal) (*Proposed, error) {
	if strings.TrimSpace(p.Instruction) == "" {
		return nil, errNoInstruction
	}
	provider, err := a.providers.Get(p.Provider)
	if err != nil {
		return nil, err
	}
	session, err := a.sandbox.OpenOn(ctx, scope, "", p.On)
	if err != nil {
		return nil, err
	}
	defer session.End()
	w := &workspace{Session: session}
	d, err := w.newDraft(ctx, p)
	if err != nil {
		return nil, err
	}
	m, err := model.Open(ctx, provider, p.Params)
	if err != nil {
		return nil, err
	}
	content, err := d.writePart(ctx, m)
	if err != nil {
		return nil, fmt.Errorf("nothing was staged: %w", err)
	}
	if _, err := w.save(ctx, d.result.Path, content); err != nil {
		return nil, err
	}
	source := map[bool]string{true: "propose_edit", false: "propose_write"}[p.ByHunks]
	origin := change.Origin{Source: source, Summary: p.Instruction, Invites: func(path string) bool { return path == d.result.Path }}
	if d.result.Receipt, err = session.Stage(ctx, origin); err != nil {
		return nil, sandbox.NotStaged(err, content)
	}
	usage.Of(ctx)(usage.Totals{DelegatedBytes: int64(len(d.old))})
	return d.result, a.describe(ctx, d.result)
}

func (a *Agent) describe(ctx context.Context, p *Proposed) error {
	if p.Change != nil {
		for _, op := range p.Change.Ops {
			if op.Abs() == p.Path {
				var patch strings.Builder
				err := a.changes.WritePatch(context.WithoutCancel(ctx), &patch, change.Ops{op}, change.OnlyUTF8)
				p.OpID, p.Kind, p.Diff, p.Note = op.ID, op.Kind(), patch.String(), "It is staged, and nothing has been checked."
				return err
			}
		}
	}
	if len(p.LeftOut) > 0 {
		return fmt.Errorf("%s cannot be staged: it is %s", p.Path, p.LeftOut[0].Reason)
	}
	p.Note = "The file is now as it is in the project, so it is no part of the change."
	return nil
}

func (w *workspace) newDraft(ctx context.Context, p Proposal) (*draft, error) {
	name, lines, err := w.CutRange(ctx, p.Path)
	if err != nil {
		return nil, err
	}
	path, err := w.Scope.Resolve(name)
	if err != nil {
		return nil, err
	}
	info, err := w.target(ctx, path)
	if err == nil {
		err = w.mayWrite(info.Path)
	}
	d := &draft{Proposal: p, name: w.Show(info.Path), lines: lines, result: &Proposed{Path: info.Path, Warnings: w.Warnings()}}
	if err == nil && (info.Type != executor.Absent || p.ByHunks || !lines.IsAll()) {
		d.old, err = w.ReadToEdit(ctx, info.Path)
	}
	if err == nil {
		_, err = lines.Cut(d.name, d.old)
	}
	return d, err
}
