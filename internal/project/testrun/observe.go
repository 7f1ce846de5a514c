package testrun

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
	"understudy/internal/text"
)

// Observed is how a command ended, and what it showed of tests. Its paths start at the session's folder.
type Observed struct {
	sandbox.Ran
	Report
	Printed    string   // both streams, with no escapes
	Runners    []string // those that are known to have run
	Structured bool     // nothing in Report was read off text for people
	HeldBack   bool     // more would have run, had tests not failed
}

// OK reports whether the command exited 0 in time.
func (o *Observed) OK() bool { return o.ExitCode == 0 && !o.TimedOut }

const (
	// maxOutput is how much of what a run prints, and of each report, is read.
	maxOutput  = 32 << 20
	maxReports = 5000
	startMark  = reportsDir + "/start" // its time tells which reports are new
)

// Observe runs any command in a session. It is the one way by which tests, checks and reviews learn what passed.
func Observe(ctx context.Context, session *sandbox.Session, cmd sandbox.Command) (*Observed, error) {
	if err := cmd.Check(session.Config); err != nil {
		return nil, err
	}
	a, argv := ask(ctx, session, cmp.Or(cmd.Dir, session.Dir), cmd.Argv, selection{})
	cmd.Argv = argv
	return a.observe(ctx, cmd)
}

func ask(ctx context.Context, session *sandbox.Session, dir string, argv []string, only selection) (_ *asker, rewritten []string) {
	a := &asker{session: session, selection: only}
	return a, a.command(ctx, place{dir: filepath.ToSlash(dir)}, literal(argv...)).values()
}

// observe runs a command that a has rewritten, and that is allowed.
func (a *asker) observe(ctx context.Context, cmd sandbox.Command) (*Observed, error) {
	if err := a.prepare(ctx); err != nil {
		return nil, sandbox.Cause(ctx, err)
	}
	cmd.By, cmd.Filter = cmd.By.Vouched(), a.forPeople
	cmd.RawOut, cmd.RawErr = output.NewCapture(maxOutput), output.NewCapture(maxOutput)
	ran, err := a.session.Exec(ctx, cmd)
	if err != nil {
		return nil, sandbox.Cause(ctx, err)
	}
	raw := oneAfterTheOther(cmd.RawOut, cmd.RawErr)
	var printed strings.Builder
	people := a.forPeople(&printed)
	_, _ = io.WriteString(people, raw) // into memory
	_ = people.Close()

	o := &Observed{Ran: ran, Printed: text.StripEscapes(printed.String())}
	a.gather(ctx, o, raw)
	if (cmd.RawOut.Cut() || cmd.RawErr.Cut()) && (!o.Structured || a.starts("go")) {
		o.doubt("it printed more than %d MiB, and the middle of that was not read", maxOutput>>20)
	}
	if !o.OK() && (a.others || o.empty()) {
		o.add(o.besides(o.Printed))
	}
	dir := filepath.ToSlash(a.session.Dir)
	if o.Locate(ctx, a.session, cmp.Or(cmd.Dir, dir)) != nil { // a limit may have ended the container
		o.Relativize(dir)
	}
	o.Printed = strings.NewReplacer("file://"+dir+"/", "", dir+"/", "").Replace(o.Printed)
	return o, nil
}

// oneAfterTheOther keeps the streams apart: they arrive by two pipes, so that one may land in the middle of the other.
func oneAfterTheOther(stdout, stderr *output.Capture) string {
	first, _ := stdout.Close()
	second, _ := stderr.Close()
	if first != "" && second != "" && !strings.HasSuffix(first, "\n") {
		first += "\n"
	}
	return first + second
}

func (a *asker) prepare(ctx context.Context) error {
	if err := a.session.Put(ctx, startMark, executor.File, 0, strings.NewReader("")); err != nil {
		return err
	}
	for _, h := range a.helpers {
		if err := a.session.Put(ctx, h.path, executor.File, 0o755, strings.NewReader(h.content)); err != nil {
			return err
		}
	}
	for _, c := range a.calls {
		if c.report == "" {
			continue
		}
		if err := a.session.Put(ctx, c.report, executor.File, 0, strings.NewReader("")); err != nil { // an earlier command may have written it
			return err
		}
	}
	return nil
}

// part is what one runner said.
type part struct {
	Report
	runner     string // "" for JUnit XML from an unknown one
	runs       int
	structured bool
}

// gather takes each runner's reports where it has them all, and else what it printed.
func (a *asker) gather(ctx context.Context, o *Observed, raw string) {
	inText := partsIn(raw)
	parts := a.readReports(ctx, o, inText)
	if a.others || slices.ContainsFunc(a.calls, func(c call) bool { return c.report == "" && !c.events }) {
		parts = a.findReports(ctx, o, parts, inText)
	}
	for _, said := range inText {
		switch i := slices.IndexFunc(parts, func(p part) bool { return p.runner == said.runner }); {
		case i >= 0 && a.others && said.runs > parts[i].runs: // it was also started where no flag could be added
			parts[i] = said
		case i >= 0:
			parts[i].Stopped = parts[i].Stopped || said.Stopped
		case a.others || a.starts(said.runner): // or else a test printed it
			parts = append(parts, said)
		}
	}
	o.Structured = len(parts) > 0
	for _, p := range parts {
		o.add(p.Report)
		o.Structured = o.Structured && p.structured
		if p.runner != "" && !slices.Contains(o.Runners, p.runner) {
			o.Runners = append(o.Runners, p.runner)
		}
		if p.Failed > 0 && slices.ContainsFunc(a.calls, func(c call) bool { return c.runner == p.runner && c.followed }) {
			o.HeldBack = true
		}
	}
}

// merge adds p to its runner's part.
func merge(parts []part, p part) []part {
	i := slices.IndexFunc(parts, func(other part) bool { return other.runner == p.runner })
	if i < 0 {
		return append(parts, p)
	}
	parts[i].add(p.Report)
	parts[i].runs += p.runs
	return parts
}

// readReports reads those that were asked for.
func (a *asker) readReports(ctx context.Context, o *Observed, inText []part) (parts []part) {
	parsers := map[string]func([]byte) (Report, error){
		"jest": parseJest, "vitest": parseJest, "pytest": parseJUnit,
		"node": func(data []byte) (Report, error) { return parseTAP(string(data)), nil }, //nolint:unparam // the others can fail
	}
	for _, c := range a.calls {
		if c.report == "" {
			continue
		}
		if r, written := a.read(ctx, o, c.report, parsers[c.runner]); written {
			parts = merge(parts, part{Report: r, runner: c.runner, runs: 1, structured: true})
		} else if !c.optional {
			o.Stopped = true
		}
	}
	isVitest := func(p part) bool { return p.runner == "vitest" }
	if reported, said := slices.IndexFunc(parts, isVitest), slices.IndexFunc(inText, isVitest); reported >= 0 && said >= 0 {
		parts[reported].addBesideTests(inText[said].Report)
	}
	return parts
}

func (a *asker) read(ctx context.Context, o *Observed, file string, parse func([]byte) (Report, error)) (r Report, written bool) {
	data, err := a.session.ReadFile(ctx, file, maxOutput)
	if err == nil && len(data) > 0 {
		r, err = parse(data)
	}
	if err != nil {
		o.doubt("the report %s could not be read: %v", a.session.Show(file), err)
	}
	return r, len(data) > 0
}

// findReports adds the JUnit XML that the command wrote by itself, unless that only repeats what is known.
func (a *asker) findReports(ctx context.Context, o *Observed, asked, inText []part) []part {
	found, err := a.session.Search(ctx, executor.Query{Glob: "**/*.xml", Pattern: "<testsuite", Ignored: true, NewerThan: startMark, Max: maxReports})
	switch {
	case err != nil:
		o.doubt("its reports could not be found: %v", err)
	case found.More:
		o.doubt("only the first %d suites' reports were read", maxReports)
	case found.Skipped > 0:
		o.doubt("%s that may hold reports could not be searched", text.Count(found.Skipped, "file"))
	}
	var parts []part
	for _, m := range slices.CompactFunc(found.Matches, func(a, b executor.Match) bool { return a.Path == b.Path }) {
		r, _ := a.read(ctx, o, m.Path, parseJUnit)
		parts = merge(parts, part{Report: r, runner: writerOf(m), runs: 1, structured: true})
	}
	known := slices.Concat(asked, inText)
	for _, p := range parts {
		repeats := func(other part) bool { return other.Passed == p.Passed && other.Failed == p.Failed }
		if i := slices.IndexFunc(known, repeats); p.runner == "" && i >= 0 {
			p.runner, p.runs = known[i].runner, known[i].runs
		}
		if !slices.ContainsFunc(asked, func(other part) bool { return other.runner == p.runner && repeats(other) }) {
			asked = merge(asked, p)
		}
	}
	return asked
}

// writerOf names the runner that wrote a report, if that shows.
func writerOf(first executor.Match) string {
	switch path := filepath.ToSlash(first.Path); {
	case strings.Contains(path, "/surefire-reports/"), strings.Contains(path, "/failsafe-reports/"):
		return "maven"
	case strings.Contains(path, "/test-results/") && strings.HasPrefix(filepath.Base(path), "TEST-"):
		return "gradle"
	case strings.Contains(first.Text, `name="pytest`):
		return "pytest"
	}
	return ""
}

// Brief shortens what a failed command printed to about limit bytes: to its groups of failed tests, if it has any.
func (o *Observed) Brief(limit int) string { return brief(o.Report, o.Printed, limit) }

const causeBytes = 1200

// Cause is Brief for a caller: it gives the groups even of a short output.
func (o *Observed) Cause() string {
	if o.Failed > 0 && o.TestsFailed() == o.Failed && !o.TimedOut {
		return describe(Groups(o.Failures), causeBytes)
	}
	return o.Brief(causeBytes)
}

// NamesNothing reports a failure that is no test's and no line's.
func (o *Observed) NamesNothing() bool {
	return !slices.ContainsFunc(o.Failures, func(f Failure) bool { return !f.NotRun })
}

// Hides says how a run's failure could hide a new one, if it could.
func (o *Observed) Hides() string {
	switch {
	case o.TimedOut:
		return "it does not end in time"
	case o.Stopped:
		return "it ends before all its tests have run"
	case o.Doubt != "":
		return o.Doubt
	case o.HeldBack:
		return "what comes after the failing tests does not run"
	case o.NamesNothing():
		return "it names no test or line"
	}
	return ""
}

func (r *Report) doubt(format string, args ...any) {
	r.Doubt = cmp.Or(r.Doubt, fmt.Sprintf(format, args...))
}
