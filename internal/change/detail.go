package change

import "slices"

// Detail is what a check's run showed, for a person. Its JSON is stored.
type Detail struct {
	Output      string    `json:"output"`
	OutputCut   int       `json:"output_cut,omitempty"` // the bytes before Output that are not kept
	TestsPassed int       `json:"tests_passed,omitempty"`
	TestsFailed int       `json:"tests_failed,omitempty"`
	Failures    []Failure `json:"failures,omitempty"`
	MoreFailed  int       `json:"more_failed,omitempty"`
	DurationMs  int64     `json:"duration_ms"`
	Strength    *Strength `json:"strength,omitempty"` // of all the change's checks together, if that was measured
}

// Failure is a test that failed, or a complaint about a line.
type Failure struct {
	Test    string `json:"test"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// Strength is how many altered versions of a change its checks caught, and where they did not.
type Strength struct {
	Caught    int    `json:"caught"`
	Passed    int    `json:"passed"`
	Unproven  []Spot `json:"unproven,omitempty"`
	Unreached []Spot `json:"unreached,omitempty"`
}

// Spot is some lines of a file's new version. Path is its op's, or absolute if that lies in another root than the first op.
type Spot struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	EndLine int    `json:"end_line,omitempty"`
	Why     string `json:"why"`
}

// Strength returns the latest that was measured on the change as it is, or nil.
func (c *Change) Strength() *Strength {
	digest := c.Ops.Digest()
	for _, v := range slices.Backward(c.checked) {
		if v.Digest == digest && v.Detail != nil && v.Detail.Strength != nil {
			return v.Detail.Strength
		}
	}
	return nil
}
