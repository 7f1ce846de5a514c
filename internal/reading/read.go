// Package reading has a local model read what the caller should not have to. An input of any
// size is read whole, in parts that fit the context, and the quotes in the answer are checked.
package reading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"understudy/internal/model"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/state/usage"
	"understudy/internal/sys/bounded"
	"understudy/policy"
)

// Reader is safe for concurrent use.
type Reader struct {
	providers model.Providers
	sandbox   *sandbox.Sandbox
	cache     cache
}

// New returns a reader that caches replies in db's folder.
func New(providers model.Providers, box *sandbox.Sandbox, db *state.DB) *Reader {
	return &Reader{providers: providers, sandbox: box, cache: cache{db}}
}

// Call is what every way of reading takes. All but Scope is optional.
type Call struct {
	Scope       *policy.Scope
	Provider    string
	Params      model.Params
	Concurrency int
	Progress    func(message string) // its calls do not overlap
}

// MaxConcurrency bounds the model calls that one call makes at once.
const MaxConcurrency = 4

// caller is the model of one call.
type caller struct {
	model       model.Model
	cache       cache
	concurrency int
	slots       *semaphore.Weighted

	mu       sync.Mutex
	progress func(string)
}

func (r *Reader) open(ctx context.Context, call Call, temperature float64) (*caller, error) {
	if call.Concurrency < 0 || call.Concurrency > MaxConcurrency {
		return nil, fmt.Errorf("concurrency must be from 1 to %d", MaxConcurrency)
	}
	provider, err := r.providers.Get(call.Provider)
	if err != nil {
		return nil, err
	}
	provider.Temperature, call.Params.ThinkLittle = cmp.Or(provider.Temperature, &temperature), true
	c := &caller{cache: r.cache, concurrency: cmp.Or(call.Concurrency, 2), progress: call.Progress}
	c.slots = semaphore.NewWeighted(int64(c.concurrency))
	c.model, err = model.Open(ctx, provider, call.Params)
	return c, err
}

func (c *caller) tell(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progress != nil {
		c.progress(fmt.Sprintf(format, args...))
	}
}

// Outcome is how the reading of one source went.
type Outcome struct {
	Error    string      `json:"error,omitempty"`
	Coverage Coverage    `json:"coverage,omitzero"`
	Warnings []string    `json:"warnings,omitempty"`
	Usage    model.Usage `json:"usage,omitzero"`
}

// Totals is how a call went.
type Totals struct {
	DelegatedBytes int64    `json:"delegated_bytes"`
	Warnings       []string `json:"warnings,omitempty"`
	Note           string   `json:"note"`
}

const unverified = "Unverified, but for the quotes that were found."

// each reads every document by itself. It fails only if none could be read.
func (c *caller) each(ctx context.Context, in *Input, read func(i int, r *reading) error) ([]Outcome, Totals, error) {
	outcomes, failures := make([]Outcome, len(in.Docs)), make([]error, len(in.Docs))
	var group errgroup.Group
	group.SetLimit(c.concurrency)
	for i, d := range in.Docs {
		group.Go(func() error {
			defer bounded.CatchPanic(&failures[i])
			if failures[i] = d.Err; d.Err == nil {
				outcomes[i], failures[i] = c.read(ctx, []*Document{d}, func(r *reading) error { return read(i, r) })
			}
			return nil
		})
	}
	_ = group.Wait() // each has kept its own error
	totals := Totals{Warnings: in.Warnings, Note: unverified}
	for i, err := range failures {
		if err != nil {
			outcomes[i].Error = err.Error()
		} else {
			totals.DelegatedBytes += in.Docs[i].bytes
		}
	}
	if !slices.Contains(failures, nil) {
		return nil, totals, allFailed(failures, func(err error) error { return err })
	}
	return outcomes, totals, nil
}

// reading is the work on some documents that get one answer.
type reading struct {
	*caller
	docs []*Document

	mu       sync.Mutex
	outcome  Outcome
	cutNotes int
}

func (c *caller) read(ctx context.Context, docs []*Document, work func(*reading) error) (Outcome, error) {
	r, began := &reading{caller: c, docs: docs}, time.Now()
	err := work(r)
	o := r.outcome
	o.Usage.Provider, o.Usage.Model, o.Usage.ElapsedMs = c.model.Info().Provider, c.model.Info().Name, time.Since(began).Milliseconds()
	if err != nil {
		if err = sandbox.Cause(ctx, err); o.Coverage.Parts > 1 && c.model.Info().Key != "" {
			err = fmt.Errorf("%w; the %d parts that were read are cached, so another call goes on from there", err, o.Coverage.Parts)
		}
		return Outcome{Usage: o.Usage}, err
	}
	for _, d := range docs {
		c := d.covered()
		o.Coverage.Lines += c.Lines
		o.Coverage.MatchedLines += c.MatchedLines
		o.Coverage.UnreadLines += c.UnreadLines
		o.Coverage.FoldedLines += c.FoldedLines
		o.Coverage.OmittedBytes += c.OmittedBytes
		o.Warnings = append(o.Warnings, d.warnings...)
		usage.Of(ctx)(usage.Totals{DelegatedBytes: d.bytes})
	}
	if o.Coverage.Whole = o.Coverage.OmittedBytes == 0; r.cutNotes > 0 {
		o.Warnings = append(o.Warnings, fmt.Sprintf("the model's notes ran past their limit %d times; a narrower question loses less", r.cutNotes))
	}
	return o, nil
}

// ask returns the model's reply to a request, or the cached one. keep says which replies to cache.
func (r *reading) ask(ctx context.Context, req model.Request, keep func(reply) bool) (_ reply, cached bool, err error) {
	path := r.cache.path(r.model.Info(), req)
	if said, ok := r.cache.get(path); ok {
		return said, true, ctx.Err()
	}
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return reply{}, false, err
	}
	defer r.slots.Release(1)
	var cost model.Usage
	got, err := cost.Ask(ctx, r.model, req)
	r.mu.Lock()
	r.outcome.Usage.Add(cost)
	r.mu.Unlock()
	said := reply{strings.TrimSpace(strings.ReplaceAll(got.Content, invisible, "")), got.CutOff}
	switch numCtx := r.model.Info().NumCtx; {
	case err != nil:
		return said, false, err
	case got.CutOff && got.CompletionTokens < cmp.Or(req.MaxTokens, replyTokens(numCtx)) && got.PromptTokens+got.CompletionTokens >= numCtx-8:
		return said, false, fmt.Errorf("%w of %d tokens, with room for a reply; raise num_ctx", model.ErrContextFull, numCtx)
	case got.AllThinking():
		return said, false, errors.New("the model's reply was all thinking; set think to false")
	case said.Content == "":
		return said, false, errors.New("the model's reply was empty; try again, or try another model")
	case keep(said):
		r.cache.put(path, said)
	}
	return said, false, nil
}

// replyTokens is the part of a context that is kept free for the reply.
func replyTokens(numCtx int) int { return min(numCtx/4, 4096) }
