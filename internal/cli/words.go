package cli

import "understudy/internal/text/advice"

// words tell a person their next step, in commands and flags.
var words = advice.Words{
	Steps: map[advice.Step]string{
		advice.Stage:          "`understudy run` and `understudy exec` stage changes",
		advice.ListStaged:     "`understudy staged` shows what is staged",
		advice.ListCommits:    "`understudy log` shows the history of these roots",
		advice.ListModels:     "`understudy models` shows the models that it has",
		advice.SearchModels:   "`understudy models search WORDS` shows what it has",
		advice.FetchWeights:   "download the weights, and start that server with them",
		advice.AllowFailed:    "mend the change and check it again, or commit it as it is with --allow-failed",
		advice.AllowProtected: "read its diff, then commit with --allow-protected, or discard those files",
		advice.Force:          "do the work again on the present tree, or overwrite with --force, which can be undone",
		advice.ApplyYourself:  "`understudy commit` works in either write mode",
		advice.Whitelist:      "command_whitelist in the config changes that",
		advice.AllowHost:      "`--allow-host {what}` allows it for one exec, run, verify or init",

		advice.WorkAgain:        "Do not commit it: {what}, and this would take that back. Do the work again; `understudy diff {id}` shows what was done.",
		advice.Finish:           "It is unfinished: read it with `understudy diff {id}`, then go on from it with --on, or discard it.",
		advice.Mend:             "It failed its check: read it with `understudy diff {id}`, then mend it with --on, or discard it.",
		advice.Commit:           readThenCommit,
		advice.CommitShown:      readThenCommit,
		advice.ApplyPatch:       readThenCommit,
		advice.ApplyPartOfPatch: readThenCommit + " That needs --allow-protected, for {what}.",
		advice.Undo:             "`understudy undo {id}` takes it back.",
		advice.Redo:             "`understudy undo {id}` redoes it.",
		advice.AwaitJob:         "It goes on in the background, as the job {id}.",
	},
	Arguments: map[string]string{
		"allow_hosts":     "--allow-host",
		"allow_protected": "--allow-protected",
		"apply":           "--apply",
		"escalate":        "--escalate",
		"strategy":        "--strategy",
		"attempts":        "--attempts",
		"base_url":        "--base-url",
		"budget_mb":       "--budget-mb",
		"checks":          "a --check",
		"containing":      "--containing",
		"new_only":        "--new-only",
		"no_model":        "--no-model",
		"continue_from":   "--continue",
		"files":           "--file",
		"for_each":        "--for-each",
		"force":           "--force",
		"keep_recent":     "--keep-recent",
		"max_age_days":    "--max-age-days",
		"max_steps":       "--max-steps",
		"model":           "--model",
		"num_ctx":         "the config's num_ctx",
		"on":              "--on",
		"only":            "--only",
		"path_glob":       "the glob",
		"paths":           "the task's text",
		"timeout_s":       "--timeout",
		"unused_days":     "--unused-days",
		"write_globs":     "--write",
	},
}

const readThenCommit = "Read it with `understudy diff {id}`, then write it with `understudy commit {id}`."
