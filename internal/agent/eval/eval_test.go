package eval

import (
	"slices"
	"strings"
	"testing"

	"understudy/executor/embedded"
	"understudy/internal/agent"
	"understudy/internal/agent/customtool"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
	"understudy/internal/model/modeltest"
	"understudy/internal/sandbox/sandboxtest"
	"understudy/internal/state/output"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

func runScripted(t *testing.T, task builtIn, opts Options, script ...modeltest.Turn) Outcome {
	server := modeltest.Start(script...)
	defer server.Close()
	p := sandboxtest.New(t, "sandbox: {prestart: 0}\nproviders: {local: {type: ollama, base_url: '"+server.URL+"'}}", nil)
	runner := Runner{Agent: agent.New(model.Providers{Settings: p.Settings}, p.Sandbox, p.Changes, agent.NewLog(p.DB), customtool.NewRegistry(p.Settings, p.DB, agent.ToolNames)), Sandbox: p.Sandbox, Changes: p.Changes, Log: agent.NewLog(p.DB), Scope: p.Scope}
	outcome, err := runner.Run(t.Context(), task.task(), opts)
	Check(t, err)
	for _, req := range server.Requests() {
		for _, msg := range req.Messages {
			Equal(t, task.Hidden != "" && strings.Contains(msg.Content, task.Hidden), false)
		}
	}
	return outcome
}

func TestSlowEachTaskFailsUndoneAndPassesDone(t *testing.T) {
	NeedPrograms(t, "python3", "node")
	tasks, err := builtIns()
	Check(t, err)
	Equal(t, len(tasks) >= 30, true)
	var report Report
	for _, task := range tasks {
		besideThePoint := []modeltest.Turn{{Say: "Done."}}
		if len(task.Solution) > 0 {
			besideThePoint = slices.Insert(besideThePoint, 0, modeltest.Call("stage_write", `{"path": "notes.txt", "content": "later"}`))
		}
		report.Add(runScripted(t, task, Options{Terms: Terms{NoCheck: true}}, besideThePoint...))
		var script []modeltest.Turn
		for name, edit := range task.Solution {
			arguments, err := output.Marshal(map[string]string{"path": name, "content": strings.ReplaceAll(task.Files[name], edit[0], edit[1])})
			Check(t, err)
			script = append(script, modeltest.Call("stage_write", string(arguments)))
		}
		if done := runScripted(t, task, Options{}, append(script, modeltest.Turn{Say: task.RightAnswer + "."})...); !done.Solved || !done.Reported {
			t.Errorf("its solution fails: %+v", done)
		}
	}
	Equal(t, []int{report.Tasks, report.Solved, report.WronglyPassed}, []int{len(tasks), 0, len(tasks)})
}

func TestSkippedTasksSayNothingOfTheModel(t *testing.T) {
	var r Report
	r.Add(Outcome{Name: "a", Skipped: "it needs a program"})
	Equal(t, []float64{float64(r.Tasks), r.Interval[0], r.Interval[1]}, []float64{0, 0, 1})
}

func TestAnEmptyTaskFileIsToldWhatItLacks(t *testing.T) {
	dir := Dir(t)
	Tree{"a/task.yaml": "", "a/project/a.py": ""}.Write(t, dir)
	_, err := Suite(dir)
	WantError(t, err, "task.yaml", "must say what is to be done")
}
