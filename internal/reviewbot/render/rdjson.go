package render

import "understudy/internal/reviewbot"

// The few parts of reviewdog's diagnostic format that a review fills in.
type (
	rdResult struct {
		Source struct {
			Name string `json:"name"`
		} `json:"source"`
		Diagnostics []rdDiagnostic `json:"diagnostics"`
	}
	rdDiagnostic struct {
		Message  string `json:"message"`
		Severity string `json:"severity"`
		Location struct {
			Path  string `json:"path,omitempty"`
			Range struct {
				Start struct {
					Line int `json:"line"`
				} `json:"start"`
			} `json:"range,omitzero"`
		} `json:"location"`
		Code struct {
			Value string `json:"value"`
		} `json:"code"`
	}
)

// rdjsonOf writes its messages in Markdown, since reviewdog posts them as they are.
func rdjsonOf(r *reviewbot.Report) rdResult {
	result := rdResult{Diagnostics: []rdDiagnostic{}}
	result.Source.Name = "understudy"
	for _, f := range r.Findings {
		d := rdDiagnostic{Message: Finding(f), Severity: map[string]string{"error": "ERROR", "warning": "WARNING", "note": "INFO"}[f.Severity]}
		d.Location.Path, d.Location.Range.Start.Line, d.Code.Value = f.Path, f.Line, f.Source
		result.Diagnostics = append(result.Diagnostics, d)
	}
	return result
}
