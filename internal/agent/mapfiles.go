package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"understudy/internal/change"
	"understudy/internal/model"
	"understudy/internal/sandbox"
	"understudy/internal/state/usage"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
	"understudy/policy"
)

// Rewrite is one instruction for each of some files.
type Rewrite struct {
	Files       sandbox.Selector
	Instruction string
	MaxFiles    int
	Concurrency int
	On          string
	Provider    string
	Params      model.Params
	Progress    func(message string) // its calls do not overlap
}

// Rewritten is one change that holds every file which could be done.
type Rewritten struct {
	FilesProcessed int             `json:"files_processed"`
	FilesCapped    bool            `json:"files_capped"`
	Results        []RewrittenFile `json:"results"`
	change.Receipt
	DelegatedBytes int      `json:"delegated_bytes"`
	Warnings       []string `json:"warnings,omitempty"`
	Note           string   `json:"note"`
}

// RewrittenFile has a staged op, an error, or neither if the file needed no change.
type RewrittenFile struct {
	Path      string      `json:"path"`
	StagedOp  string      `json:"staged_op,omitempty"`
	DiffChars int         `json:"diff_chars,omitempty"`
	Unchanged bool        `json:"unchanged,omitempty"`
	Error     string      `json:"error,omitempty"`
	Usage     model.Usage `json:"usage,omitzero"`
}

// Rewrite proposes a version of each file, and stages them together. It fails only if every file does.
func (a *Agent) Rewrite(ctx context.Context, scope *policy.Scope, job Rewrite) (*Rewritten, error) {
	if strings.TrimSpace(job.Instruction) == "" {
		return nil, errNoInstruction
	}
	provider, err := a.providers.Get(job.Provider)
	if err != nil {
		return nil, err
	}
	session, err := a.sandbox.OpenOn(ctx, scope, "", job.On)
	if err != nil {
		return nil, err
	}
	defer session.End()
	matched, err := session.MapFiles(ctx, job.Files, job.MaxFiles)
	if err != nil {
		return nil, err
	}
	r := &rewriting{job: job, workspace: &workspace{Session: session}, result: &Rewritten{
		FilesProcessed: len(matched.Paths), FilesCapped: matched.Capped(), Results: make([]RewrittenFile, len(matched.Paths)),
		Warnings: slices.Concat(matched.Warnings, session.Warnings()), Note: "Nothing has been checked; verify_staged does that.",
	}}
	if r.model, err = model.Open(ctx, provider, job.Params); err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(cmp.Or(job.Concurrency, 2))
	for i, path := range matched.Paths {
		group.Go(func() (err error) {
			defer bounded.CatchPanic(&err)
			r.result.Results[i] = r.file(ctx, path)
			return nil
		})
	}
	if err := group.Wait(); err != nil { // a file's own failure is in its result
		return nil, err
	}
	origin := change.Origin{Source: "map_files", Summary: job.Instruction, Invites: invitedBy(scope, []string{job.Files.Glob})}
	if first := r.result.Results[0]; r.failed == len(matched.Paths) {
		return nil, fmt.Errorf("nothing was staged, as every file failed; %s: %s", first.Path, first.Error)
	} else if r.failed > 0 {
		origin.Unfinished = fmt.Sprintf("%d of %d files failed", r.failed, len(matched.Paths))
	} else if matched.Capped() {
		origin.Unfinished = fmt.Sprintf("only %d of the %d files that match were done", len(matched.Paths), matched.All)
	}
	if r.result.Receipt, err = session.Stage(ctx, origin); err != nil {
		return nil, err
	}
	for i := range r.result.Results {
		if file := &r.result.Results[i]; file.Error == "" && !file.Unchanged {
			p := &Proposed{Path: file.Path, Receipt: r.result.Receipt}
			if err := a.describe(ctx, p); err != nil {
				file.Error = err.Error()
			}
			file.StagedOp, file.DiffChars = p.OpID, utf8.RuneCountInString(p.Diff)
		}
	}
	usage.Of(ctx)(usage.Totals{DelegatedBytes: int64(r.result.DelegatedBytes)})
	return r.result, nil
}

type rewriting struct {
	job   Rewrite
	model model.Model

	mu           sync.Mutex // calls on a container must not overlap
	workspace    *workspace
	result       *Rewritten
	done, failed int
}

// read also returns the file that a link leads to, which is the one to write.
func (r *rewriting) read(ctx context.Context, path string) (real, content string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx = context.WithoutCancel(ctx)
	if real, _, err = r.workspace.Resolve(ctx, path); err != nil {
		return "", "", err
	}
	content, err = r.workspace.ReadToEdit(ctx, real)
	return real, content, err
}

func (r *rewriting) file(ctx context.Context, path string) RewrittenFile {
	d := &draft{Proposal: Proposal{Instruction: r.job.Instruction}, name: r.workspace.Show(path), result: &Proposed{}, mayStay: true}
	var real, content string
	err := ctx.Err()
	if err == nil {
		real, d.old, err = r.read(ctx, path)
	}
	if err == nil {
		// Small models do better with whole files, so hunks are only for one that cannot be written again.
		d.ByHunks = len(d.old)/text.BytesPerToken > r.model.Info().NumCtx/3 || !utf8.ValidString(d.old)
		content, err = d.write(ctx, r.model)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && content != d.old {
		_, err = r.workspace.save(ctx, real, content)
	}
	file := RewrittenFile{Path: cmp.Or(real, path), Unchanged: err == nil && content == d.old, Usage: d.result.Usage}
	if r.done++; err != nil {
		r.failed, file.Error = r.failed+1, sandbox.Cause(ctx, err).Error()
	} else {
		r.result.DelegatedBytes += len(d.old)
	}
	r.job.Progress(fmt.Sprintf("file %d of %d", r.done, len(r.result.Results)))
	return file
}

var errNoInstruction = errors.New("the instruction is empty; say what the file is to become")
