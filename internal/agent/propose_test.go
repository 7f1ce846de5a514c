package agent

import (
	"testing"

	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
)

func hunk(search, replace string) turn {
	return turn{Say: "<<<<<<< SEARCH\n" + search + "\n=======\n" + replace + "\n>>>>>>> REPLACE\n"}
}

func TestAProposalKeepsTheFilesForm(t *testing.T) {
	r := newRig(t, "", Tree{"a": Executable + "\ufeffif {\r\n\told\r\n}"},
		hunk("odl", "new"), hunk("    old", "    new\n    more"), turn{Say: "Here it is:\n```sh\nfresh\n```"})
	edited, err := r.agent.Propose(t.Context(), r.Scope, Proposal{Path: "a", Instruction: "Edit.", ByHunks: true})
	Check(t, err)
	WantText(t, r.told()[0], "not in the file", "\told")
	Equal(t, []any{edited.Kind, edited.HunksApplied, edited.FuzzyHunks, edited.Usage.LLMCalls}, []any{change.Modify, 1, 1, 2})
	WantText(t, edited.Diff, "+\tmore")
	written, err := r.agent.Propose(t.Context(), r.Scope, Proposal{Path: "d/b", Instruction: "Write.", On: edited.OpID})
	Check(t, err)
	r.commitsTo(&Result{Receipt: written.Receipt}, Tree{"a": Executable + "\ufeffif {\r\n\tnew\r\n\tmore\r\n}", "d/b": "fresh\n"})
}

func TestABadProposalIsNeverStaged(t *testing.T) {
	for want, c := range map[string]struct {
		byHunks bool
		reply   turn
	}{
		"cut off by the length limit": {false, turn{Say: "one", CutOff: true}},
		"is left out":                 {false, turn{Say: "1\n// ... rest unchanged"}},
		"does not end":                {false, turn{Say: "```\n1"}},
		"leaves the file as it is":    {false, turn{Say: "one\none\n"}},
		"again at line 2":             {true, hunk("one", "1")},
		"is unfinished":               {true, turn{Say: "<<<<<<< SEARCH\none\none\n=======\n1"}},
		"no <<<<<<< SEARCH block":     {true, done},
	} {
		r := newRig(t, "", Tree{"a": "one\none\n"}, c.reply, c.reply)
		_, err := r.agent.Propose(t.Context(), r.Scope, Proposal{Path: "a", Instruction: "Edit.", ByHunks: c.byHunks})
		WantError(t, err, "nothing was staged", want)
		Equal(t, len(r.staged()), 0)
	}
}

func TestAModelThatWritesNoBlockIsGivenASchema(t *testing.T) {
	r := newRig(t, "", Tree{"a": "old\r\n"}, done, turn{Say: `{"edits":[{"search":"old","replace":"new"}]}`})
	edited, err := r.agent.Propose(t.Context(), r.Scope, Proposal{Path: "a", Instruction: "Edit.", ByHunks: true})
	Check(t, err)
	r.commitsTo(&Result{Receipt: edited.Receipt}, Tree{"a": "new\r\n"})
}
