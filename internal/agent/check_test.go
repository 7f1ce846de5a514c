package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tiktoken-go/tokenizer"

	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/project/check"
	"understudy/internal/state/output"
	"understudy/policy"
)

func write(path, content string) turn {
	return call("stage_write", fmt.Sprintf(`{"path":%q,"content":%q}`, path, content))
}

var (
	done     = turn{Say: "Done."}
	isRight  = []string{"grep", "-x", "right", "a"}
	compared = []string{"sed", "-n", "/^right$/q0; s/.*/FAIL: it is &/p; q1", "a"}
)

func (r *rig) staged() []*change.Change {
	all, err := r.Changes.List(r.Context(), r.Scope)
	Check(r, err)
	return all
}

func TestAFailedCheckGoesBackToTheModel(t *testing.T) {
	r := newRig(t, "", Tree{"a": "old\n"}, done, write("a", "wrong"), write("b", "b"), done, call("read_file", `{"path":"a"}`), write("a", "right"), done)
	result := r.run(Task{Checks: [][]string{compared}})
	WantText(t, r.server.Requests()[0].Messages[1].Content, "FAIL: it is old")
	WantText(t, r.told()[0], "you have changed no file", "it is old")
	WantText(t, r.told()[3], "With your changes", "it is wrong")
	Equal(t, r.told()[4], "wrong\n")
	Equal(t, *result.Check, check.Report{Passed: true, BaselinePassed: new(false)})
	Equal(t, result.Diffstat, "2 files, +2 -1")
	staged := r.staged()
	Equal(t, len(staged) == 1 && staged[0].ID == result.ChangeID && r.verdict(result.ChangeID).OK, true)
	r.commitsTo(result, Tree{"a": "right\n", "b": "b"})
}

func TestTheCheckSeesOnlyWhatIsStaged(t *testing.T) {
	r := newRig(t, "", Tree{".gitignore": "a\n"}, call("run_command", `{"argv":["sed","-n","s/a/right/w a",".gitignore"]}`), call("verify_staged", `{"argv":["cat","a"]}`), done, done)
	result := r.run(Task{Checks: [][]string{isRight}})
	WantText(t, r.told()[1], "The check passed", "right")
	Equal(t, result.Check.Passed || result.Succeeded(), false)
}

func TestAttemptsAreFreshAndTheBestIsKept(t *testing.T) {
	r := newRig(t, "", Tree{"a": "old\n"}, write("b", "b"), done, write("a", "right"), done, write("c", "c"), done)
	result := r.run(Task{Checks: [][]string{isRight}, Attempts: 3, MaxSteps: 2})
	second := r.server.Requests()[2]
	Equal(t, []any{result.Attempts, result.Usage.LLMCalls, len(second.Messages), second.Options["temperature"], len(r.staged())}, []any{2, 4, 2, 0.7, 1})
	r.commitsTo(result, Tree{"a": "right\n"})

	r = newRig(t, "", Tree{"a": "old\n"}, done, write("a", "near"), done)
	result = r.run(Task{Checks: [][]string{compared}, Attempts: 3, MaxSteps: 1})
	Equal(t, *result.Check, check.Report{BaselinePassed: new(false), ExitCode: 1, OutputTail: "FAIL: it is near"})
	Equal(t, r.verdict(r.staged()[0].ID).OK, false)
}

func TestWriteGlobsKeepTheModelOffTheTests(t *testing.T) {
	script := []turn{write("a_test.go", "x"), call("run_command", `{"argv":["sed","-i","s/old/sly/","a_test.go","src/a","given"]}`), done}
	r := newRig(t, "", Tree{"a_test.go": "old", "src/a": "old"}, append([]turn{write("given", "old"), done}, script...)...)
	base := r.run(Task{})
	result := r.run(Task{WriteGlobs: []string{"src/**"}, On: base.ChangeID})
	WantText(t, r.told()[2], "may not be changed in this task; only src/** may")
	Equal(t, result.LeftOut[0].Examples, []string{"a_test.go"})
	r.commitsTo(result, Tree{"a_test.go": "old", "src/a": "sly", "given": "old"})

	r = newRig(t, "", Tree{"a_test.go": "old"}, script[0], done)
	WantText(t, strings.Join(r.run(Task{}).Warnings, ""), "1 test file, such as a_test.go", "write_globs")
}

func TestAnEditOnTheHostBetweenRoundsIsAConflict(t *testing.T) {
	var r *rig
	editing := done
	editing.Before = func() { Tree{"b": "theirs"}.Write(t, r.Root) }
	r = newRig(t, "", Tree{"a": "old\n", "b": "old"}, write("a", "wrong"), editing, write("b", "mine"), write("a", "right"), done)
	result := r.run(Task{Checks: [][]string{isRight}})
	_, err := r.Changes.Commit(t.Context(), r.Scope, change.CommitRequest{ID: result.ChangeID})
	WantError(t, err, "/b")
}

func TestContinueFromHasTheFilesAndTheConversation(t *testing.T) {
	r := newRig(t, "", Tree{"a": "old"}, write("a", "first"), done, write("b", "second"), done, done)
	first := r.run(Task{Text: "The first task."})
	second := r.run(Task{Text: "The second.", ContinueFrom: first.ChangeID})
	sent := r.server.Requests()[2].Messages
	Equal(t, len(sent) == 6 && strings.HasSuffix(sent[1].Content, "The first task.") && strings.HasSuffix(sent[5].Content, "The second."), true)

	Tree{"a": "theirs"}.Write(t, r.Root) // a change on top must not make that its base
	_, err := r.Changes.Commit(t.Context(), r.Scope, change.CommitRequest{ID: r.run(Task{On: second.ChangeID}).ChangeID})
	WantError(t, err, "/a was changed meanwhile")
	Tree{"a": "old"}.Write(t, r.Root)
	r.commitsTo(second, Tree{"a": "first", "b": "second"})
}

func TestAContinuedRunCannotUndoAnEditOfWhatItRead(t *testing.T) {
	r := newRig(t, "", Tree{"b": "old"}, write("a", "a"), done, write("b", "from memory"), done)
	first := r.run(Task{Files: []string{"b"}})
	Tree{"b": "theirs"}.Write(t, r.Root)
	_, err := r.Changes.Commit(t.Context(), r.Scope, change.CommitRequest{ID: r.run(Task{ContinueFrom: first.ChangeID}).ChangeID})
	WantError(t, err, "changed on the host")
}

func TestAnAttemptThatDidNothingReplacesNoWork(t *testing.T) {
	r := newRig(t, "", nil, write("a", "a"), done)
	r.commitsTo(r.run(Task{Attempts: 2, MaxSteps: 1}), Tree{"a": "a"})
}

func TestForEachGivesOneChange(t *testing.T) {
	files := Tree{"d/a.txt": "", "d/b.txt": "", "d/e/c.txt": "", "d/x.md": "", "d/secrets/s.txt": ""}
	r := newRig(t, "", files, write("d/a.txt", "right"), done, write("d/b.txt", "wrong"), done, write("d/e/c.txt", "right"), done)
	result := r.run(Task{Text: "Do {file}.", ForEach: "d/**/*.txt", Checks: [][]string{{"sh", "-c", `grep -q right "$0"`, "{file}"}}, By: policy.Person(), MaxSteps: 2})
	WantText(t, r.server.Requests()[4].Messages[1].Content, "Task: Do d/e/c.txt.")
	Equal(t, *result.Files, FileCount{Matched: 3, Changed: 3, Failed: []string{"d/b.txt"}})
	Equal(t, result.FinalAnswer, "d/a.txt: Done.\nd/b.txt: the check failed\nd/e/c.txt: Done.")
	Equal(t, result.Succeeded() || result.Check.Passed, false)
	staged := r.staged()
	Equal(t, []any{len(staged), len(staged[0].Ops), staged[0].Unfinished}, []any{1, 3, "1 of 3 files failed"})
	_, err := r.agent.Run(t.Context(), r.Scope, Task{Text: "x", ForEach: "*.txt"})
	WantError(t, err, "no file", "** stands for")
}

func TestSelfReviewSeesTheDiff(t *testing.T) {
	r := newRig(t, "", nil, write("a", "new"), done, turn{Say: `{"reason": "It is short.", "verdict": "suspect"}`}, done, turn{Say: "Fine."})
	Equal(t, *r.run(Task{SelfVerify: true}).Verification, Verification{Verdict: "suspect", Reason: "It is short.", NeedsReview: true})
	WantText(t, r.told()[1], "+new")
	Equal(t, r.run(Task{SelfVerify: true}).Verification.Verdict, "unknown")
}

func TestAReceiptIsUnder400Tokens(t *testing.T) {
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	Check(t, err)
	for _, content := range []string{"right", "wrong"} {
		var script []turn
		for i := range 28 {
			script = append(script, call("search_files", fmt.Sprintf(`{"pattern":"%d"}`, i)))
		}
		r := newRig(t, "", Tree{"a": ""}, append(script, write("a", content), done)...)
		result := r.run(Task{Checks: [][]string{{"sh", "-c", "seq -f 'test %g: error: expected another value' 5000; grep -x right a"}}, By: policy.Person()})
		result.FinalAnswer = ""
		receipt, err := output.Marshal(result)
		Check(t, err)
		tokens, err := codec.Count(strings.ReplaceAll(string(receipt), r.Root, "/home/me/src/project"))
		Check(t, err)
		if t.Logf("%d tokens", tokens); tokens >= 400 {
			t.Errorf("%s", receipt)
		}
	}
}
