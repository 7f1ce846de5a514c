package render

import (
	"net/url"
	"strings"

	"understudy/internal/reviewbot"
)

// The few parts of SARIF 2.1.0 that a review fills in.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Description sarifText `json:"shortDescription"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId,omitempty"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

// In a plain message, brackets make a link and braces a placeholder (sections 3.11.5 and 3.11.6).
var sarifEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifOf(r *reviewbot.Report, version string) sarifLog {
	run := sarifRun{Results: []sarifResult{}, Invocations: []sarifInvocation{{Successful: r.Status != reviewbot.CouldNotRun}}}
	run.Tool.Driver = sarifDriver{"understudy", version, []sarifRule{
		{reviewbot.FromCheck, sarifText{"A check that fails on the head, and did not on the base."}},
		{reviewbot.FromModel, sarifText{"A model's suspicion of a changed line, which a test has reproduced."}},
	}}
	for _, line := range append(remarks(r), r.Lines()...) {
		run.Invocations[0].Notifications = append(run.Invocations[0].Notifications, sarifResult{Level: "warning", Message: sarifText{sarifEscapes.Replace(line)}})
	}
	for _, f := range r.Findings {
		var at sarifLocation // GitHub refuses a result that has none
		at.Physical.Artifact.URI, at.Physical.Region.StartLine = ".", max(f.Line, 1)
		if f.Path != "" {
			at.Physical.Artifact.URI = (&url.URL{Path: f.Path}).String()
		}
		run.Results = append(run.Results, sarifResult{f.Source, f.Severity, sarifText{sarifEscapes.Replace(lead(f) + ": " + f.Message)}, []sarifLocation{at}})
	}
	return sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}
