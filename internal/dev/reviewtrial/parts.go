package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/internal/reviewbot"
	"understudy/internal/text"
)

func reportFile(name string) string { return filepath.Join(*dir, "reports", name+".json") }

// review returns the report on what is checked out, and keeps it under a name.
func (p *project) review(name string, args ...string) *reviewbot.Report {
	cmd := p.command(*binary, append([]string{"review", "--base", "HEAD^1", "--json"}, args...)...)
	var said strings.Builder
	cmd.Stderr = &said
	printed, err := cmd.Output()
	var report reviewbot.Report
	if json.Unmarshal(printed, &report) != nil || report.Status == "" {
		return reviewbot.Failed("", fmt.Errorf("%w: %s", err, text.Tail(said.String(), 600)))
	}
	check(os.WriteFile(reportFile(name), printed, 0o644))
	return &report
}

func (p *project) describe(commit string) string {
	return p.name() + " " + p.git("log", "-1", "--format=%h %s", commit)
}

func (p *project) installingConfig() (file string) {
	file = p.top() + ".yaml"
	check(os.WriteFile(file, fmt.Appendf(nil, "sandbox: {setup: [{%s, allow_hosts: [%s]}]}\n", p.setup, *hosts), 0o644))
	return file
}

func tryChecks(all []*project) {
	var fixes, fixesBlocked, good, goodBlocked int
	for _, p := range all {
		for _, fix := range p.Fixes {
			p.reversed(fix, false)
			report := p.review(fmt.Sprintf("checks-reversed-%s-%.7s", p.name(), fix), "--no-model", "--check", p.test)
			if fixes++; report.ExitCode != 0 {
				fixesBlocked++
			}
			if report.ExitCode != 1 {
				say("reversed, exit %d: %s\n  changed behaviour: %q; gaps: %v", report.ExitCode, p.describe(fix), report.Checks[0].Changed, report.Gaps)
			}
		}
		for _, commit := range p.Good {
			p.asItWas(commit, false)
			report := p.review(fmt.Sprintf("checks-good-%s-%.7s", p.name(), commit), "--no-model", "--check", p.test)
			if report.ExitCode == 2 && *hosts != "" {
				say("good, exit 2 with no install step: %s\n  gaps: %v", p.describe(commit), report.Gaps)
				report = p.review(fmt.Sprintf("checks-installed-%s-%.7s", p.name(), commit), "--no-model", "--check", p.test, "--config", p.installingConfig())
			}
			if good++; report.ExitCode != 0 {
				goodBlocked++
				say("good, exit %d: %s\n  findings: %v; gaps: %v", report.ExitCode, p.describe(commit), report.Findings, report.Gaps)
			}
		}
	}
	say("blocked: %d of %d reversed fixes, and %d of %d good commits", fixesBlocked, fixes, goodBlocked, good)
}

// median times five runs, after one that warms the caches.
func median(run func()) time.Duration {
	run()
	var took []time.Duration
	for range 5 {
		began := time.Now()
		run()
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	return took[len(took)/2].Round(time.Millisecond)
}

func trySpeed(all []*project) {
	for _, p := range all {
		for _, commit := range p.Good[:2] {
			p.asItWas(commit, false)
			native := median(func() { p.passes() })
			review := median(func() { p.review("speed", "--no-model", "--check", p.test) })
			say("%v against %v, %.1f times: %s", review, native, review.Seconds()/native.Seconds(), p.describe(commit))
		}
	}
}

// tryModel takes the projects' cases in turn, ten of each kind.
func tryModel(all []*project) {
	for n := range casesEach {
		p := all[n%len(all)]
		fix, good := p.Fixes[n/len(all)], p.Good[n/len(all)]
		p.reversed(fix, true)
		p.reportProofs("reversed", fix)
		p.asItWas(good, true)
		p.reportProofs("good", good)
	}
}

// reportProofs reads a report that an earlier run has kept, since the part takes more than an hour on two cores.
func (p *project) reportProofs(kind, commit string) {
	name, report := fmt.Sprintf("model-%s-%s-%.7s", kind, p.name(), commit), new(reviewbot.Report)
	if kept, err := os.ReadFile(reportFile(name)); err == nil {
		check(json.Unmarshal(kept, report))
	} else {
		report = p.review(name, "--model", *model)
	}
	say("%s: %d reproduced, %d intended, %d unconfirmed, %d gaps: %s",
		kind, len(report.Findings), len(report.Intended), len(report.Unconfirmed), len(report.Gaps), p.describe(commit))
}
