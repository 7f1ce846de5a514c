package mcp

import (
	"testing"

	"understudy/internal/app"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model/manage"
	"understudy/internal/state/job"
)

func TestAPullIsAJobWithProgress(t *testing.T) {
	server, _ := newServer(t, nil)
	s := connect(t, server, newClient(), "")
	s.refused("pull_model", `{"model":"not a name"}`, "not a model's name")
	started := resultOf[app.Detached](s, "pull_model", `{"model":"endless"}`)
	Equal(t, []string{started.Provider, started.Model}, []string{"local", "endless"})
	id := `"job_id":"` + started.JobID + `"`
	var now job.Snapshot
	for now.Progress.Total == 0 {
		now = resultOf[struct{ Job job.Snapshot }](s, "wait", `{"seconds":0.05,`+id+`}`).Job
	}
	Equal(t, now.Progress, job.Progress{Message: "downloading", Completed: 25, Total: 100})
	s.try("control_job", `{"action":"cancel",`+id+`}`)
	WantText(t, resultOf[struct{ Job job.Snapshot }](s, "wait", `{"seconds":60,`+id+`}`).Job.Error, "cancelled")

	id = `"job_id":"` + resultOf[app.Detached](s, "pull_model", `{"model":"quick"}`).JobID + `"`
	Equal(t, string(resultOf[struct{ Job job.Snapshot }](s, "wait", `{"seconds":60,`+id+`}`).Job.Result), `{"provider":"local","model":"quick"}`)
}

func TestListingAllAndPruningByDefaultChangeNothing(t *testing.T) {
	server, _ := newServer(t, nil)
	s := connect(t, server, newClient(), "")
	Equal(t, len(resultOf[manage.Listings](s, "list_models", `{"provider":"all"}`).Providers["local"].Models), 3)
	pruned := resultOf[manage.Pruned](s, "prune_models", `{}`)
	Equal(t, []any{pruned.DryRun, len(pruned.Candidates), pruned.Kept[0].ID}, []any{true, 2, "able"})
}
