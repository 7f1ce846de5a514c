package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"understudy/internal/reviewbot"
	"understudy/internal/text"
)

// qualityIssue is an item of GitLab's Code Quality report. GitLab shows its description as plain text.
type qualityIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

func codeQualityOf(r *reviewbot.Report) []qualityIssue {
	issues, seen := []qualityIssue{}, map[string]int{}
	add := func(check, severity, path string, line int, identity, description string) {
		seen[identity]++ // GitLab shows one issue for each fingerprint
		issue := qualityIssue{
			Description: text.Printable(description), CheckName: "understudy/" + check, Severity: severity,
			Fingerprint: fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, identity, "\x00", seen[identity]))),
		}
		issue.Location.Path, issue.Location.Lines.Begin = cmp.Or(path, "."), max(line, 1)
		issues = append(issues, issue)
	}
	for _, f := range r.Findings {
		severity := "major"
		if f.Source == reviewbot.FromCheck {
			severity = "blocker"
		}
		add(f.Source, severity, f.Path, f.Line, f.ID, lead(f)+": "+f.Message)
	}
	for _, g := range r.Gaps {
		add("gap", "critical", "", 0, g.ID, fmt.Sprintf("not checked (%s): %s", g.ID, g.Message))
	}
	for _, l := range r.Unproven {
		add("unproven", "info", l.Path, l.Line, l.Path+l.Why, l.Why)
	}
	return issues
}
