package agent

import (
	"strings"

	"understudy/internal/text/lazy"
)

// What a task's words ask for, and what an answer's claim.

const (
	// order is what comes before the verb of an instruction, wherever in a sentence that stands.
	order = `(?im)(^\W*|[.:;,] |\b(and|then|also|now|just|please|let's|(can|could|would|will) you|(you|needs?|ha(ve|s)|is|like|want) to) )`
	// edits are what no words could do. "Write" and "make" may ask for an answer.
	edits      = `fix|change|rename|replace|remove|delete|update|implement|migrate|refactor|rewrite|repair|modify|edit|add (an?|the)`
	maybeEdits = `add|write|create|make|move|convert|correct|handle|support|ensure|extend|get .* to (pass|work|build|compile)`
	edited     = `fixed|changed|updated|edited|modified|added|renamed|replaced|removed|created|implemented|corrected|written|wrote`
)

var (
	ordersEdit      = lazy.Compile(order + `(` + edits + `) `)
	mayOrderEdit    = lazy.Compile(order + `(` + edits + `|` + maybeEdits + `)\b`)
	statesAim       = lazy.Compile(`(?i)\b(should|must)(n't)?\b`)
	opensQuestion   = lazy.Compile(`(?i)^\W*(why|what|which|where|how|explain|describe|list|find|tell|summarize|say)\b`)
	isPoliteRequest = lazy.Compile(`(?i)^\W*(can|could|would|will) you\b`)
	// asksForACommand matches a task that only the loop's tools can do.
	asksForACommand = lazy.Compile(order + `(run|execute|regenerate)\b`)

	claimsEdit = lazy.Compile(`(?i)\b(I('ve| have)?|(has|have) been|was|successfully) (now |just |also |successfully )?(` + edited + `)\b|` +
		`\bhere('s| is) the (fixed|updated|corrected|modified|new|revised)\b|(?m)^(\+\+\+ |<{7} SEARCH)`)
	// recountsEdit is a claim only where an edit was asked for, since a summary of a log reads the same.
	recountsEdit = lazy.Compile(`(?im)(^[^a-z\n]*|\. |\bwere )(` + edited + `)\b|\b(changes?|edits?) (was|were|has been|have been) (made|applied)\b`)
	saysDone     = lazy.Compile(`(?i)^\W*((all|it is|it's|task|the task is) )?(done|ok|okay|success|finished|completed?)\W*$`)
	declines     = lazy.Compile(`(?i)\b(no|not|nothing|none|already|cannot|unable|unchanged)\b|n't\b`)
)

// asksSomething reports a question mark that is more than good manners.
func asksSomething(task string) bool {
	isOrder := isPoliteRequest.MatchString(task) && mayOrderEdit.MatchString(task)
	return strings.Contains(task, "?") && !isOrder
}

func wantsAnswer(task string) bool { return asksSomething(task) || opensQuestion.MatchString(task) }

func mayWantEdit(task string) bool {
	return mayOrderEdit.MatchString(task) || statesAim.MatchString(task) && !wantsAnswer(task)
}

func needsEdit(task string) bool { return ordersEdit.MatchString(task) && !asksSomething(task) }
