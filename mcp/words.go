package mcp

import "understudy/internal/text/advice"

// words tell a calling model its next step, in tools and their arguments.
var words = advice.Words{Steps: map[advice.Step]string{
	advice.Stage:          "run_local_agent and run_command stage changes",
	advice.ListStaged:     "list_staged shows what is staged",
	advice.ListCommits:    "list_commits shows the commits in these roots",
	advice.ListModels:     "list_models shows the models that it has",
	advice.SearchModels:   "search_models and list_model_tags show what it has",
	advice.FetchWeights:   "download_model fetches one for such a server",
	advice.AllowFailed:    "mend the change and check it again, or commit it as it is with allow_failed",
	advice.AllowProtected: "read its diff, then commit with allow_protected, or discard those files",
	advice.OpenSandbox:    "open_sandbox opens another, and its on starts from a change",
	advice.Force:          "force overwrites that, and revert_write stages an undo that keeps it",
	advice.Merge:          "merge keeps both sides' edits; force overwrites, and can be undone",
	advice.Resolve:        "leave that part out with pick_change, or do the work again on the present tree",
	advice.Rebase:         "rebase_change stages it on the present tree",
	advice.StageToMend:    "rebase_change stages that to be mended, and allow_failed writes it as it is",
	advice.ApplyYourself:  `apply the patch from get_diff yourself (revert_write stages an undo), or call set_write_mode with mode "write"`,
	advice.StageUndo:      "revert_write stages the undo, and commit_write asks them",
	advice.Whitelist:      "update_command_whitelist changes that",
	advice.AllowHost:      "the user can add {what} to allow_hosts in the config",

	advice.WorkAgain:   "Do not apply it: {what}, and this would take that back. Do the work again; get_diff with op_id {id} shows what was done.",
	advice.RebaseFirst: "The user edited its files meanwhile: rebase_change with op_id {id} keeps both sides' edits, as does commit_write with merge.",
	advice.Finish:      "It is unfinished: read it with get_diff, then go on from it or discard_write; op_id is {id}.",
	advice.Mend:        "It failed its check: read it with get_diff, then mend it or discard_write; op_id is {id}.",
	advice.Commit:      "Review with get_diff, check with verify_staged, then commit_write; op_id is {id}.",
	advice.CommitShown: "The check passed. If the diff is right, commit_write with op_id {id}.",
	advice.ApplyPatch:  "write_mode is propose: get_diff with op_id {id}, then `git apply` its patch_path or make the edits yourself.",
	advice.ApplyPartOfPatch: "write_mode is propose: get_diff with op_id {id}. " +
		"Its patch_path leaves out {what}, until you have read the diff and give allow_protected.",
	advice.Undo:     "uncommit_write with commit_id {id} undoes it.",
	advice.Redo:     "Undoing undo_commit_id redoes it.",
	advice.AwaitJob: "It goes on in the background. wait with this job_id returns its result.",
}}
