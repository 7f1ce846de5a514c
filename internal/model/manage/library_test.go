package manage

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ollama/ollama/api"

	"understudy/gpu"
	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
	"understudy/internal/model/modeltest"
	"understudy/internal/state"
	"understudy/policy"
)

func newLibrary(t *testing.T, yaml string) (*Library, *policy.Scope) {
	dir, root := Dir(t), Dir(t)
	Tree{"config.yaml": "state_dir: state\ntrust_cwd: false\nallowed_roots: ['" + root + "']\n" + yaml}.Write(t, dir)
	cfg, err := config.Load(dir + "/config.yaml")
	Check(t, err)
	db, err := state.Open(t.Context(), cfg.StateDir)
	Check(t, err)
	t.Cleanup(func() { Check(t, db.Close()) })
	l := New(config.NewLive(cfg), db, gpu.Host{})
	return l, cfg.Scope(policy.Client())
}

func ids(judged []Judged) (names []string) {
	for _, one := range judged {
		names = append(names, one.ID)
	}
	return names
}

func TestRealOllamaFromPullToPrune(t *testing.T) {
	registry := ownRegistry(t)
	address, logPath := ownOllama(t, "CUDA_VISIBLE_DEVICES=-1")
	l, scope := newLibrary(t, "providers: {local: {type: ollama, base_url: '"+address+"', num_ctx: 4096}}")
	ctx, client, pulled := t.Context(), clientOf(t, address), registry+"/library/tiny"

	var done, total int64
	_, err := l.Pull(ctx, "", pulled, true, func(Pulled) {}, func(_ string, completed, of int64) { done, total = completed, of })
	Check(t, err)
	_, err = l.Pull(ctx, "", registry+"/library/none", true, func(Pulled) {}, func(string, int64, int64) {})
	WantError(t, err, "has no model")
	stopped, stop := context.WithCancel(ctx)
	defer stop()
	_, err = l.Pull(stopped, "", registry+"/library/stuck", true, func(Pulled) {}, func(string, int64, int64) { stop() })
	WantError(t, err, "cancelled")
	listing, err := l.List(ctx, "")
	Check(t, err)
	tiny := listing.Models[0]
	Equal(t, []any{len(listing.Models), tiny.ID, tiny.SizeBytes, done, tiny.ContextLength, tiny.Quantization}, []any{1, pulled + ":latest", total, total, 8192, "Q8_0"})

	for _, name := range []string{"chosen", "busy", "kept", "stale:1b", "spare:1b"} {
		_, err := client.Copy(ctx, &api.CopyRequest{Source: pulled, Destination: name})
		Check(t, err)
	}
	p, err := l.providers().Get("")
	Check(t, err)
	Check(t, l.Score(ctx, p, "chosen", model.Score{Solved: 20, Tasks: 32}))
	m, err := model.Open(ctx, p, model.Params{})
	Check(t, err)
	Equal(t, m.Info().Name, "chosen:latest")
	Check(t, client.Generate(ctx, &api.GenerateRequest{Model: "busy", Options: config.Options{"num_ctx": 4096, "num_thread": 1}}, func(api.GenerateResponse) error { return nil }))

	r, err := l.Resources(ctx, scope, "")
	Check(t, err)
	o := r.OllamaGPU
	Equal(t, []any{o.EnvSource, o.Env["CUDA_VISIBLE_DEVICES"], len(o.Runners), o.InferenceDevices[0].Library, r.LoadedModels[0].ID, r.LoadedModels[0].Processor},
		[]any{"proc", "-1", 1, "cpu", "busy:latest", "100% CPU"})
	advice, err := l.Recommend(ctx, scope, Choice{})
	Check(t, err)
	Equal(t, []any{*advice.Recommended, *advice.BudgetMB, advice.Ranked[0].Fit}, []any{"chosen:latest", r.RAM.TotalMB, "yes"})
	WantText(t, advice.Ranked[0].Reason, "90 MB of KV cache at 4096 tokens", "solved 20 of 32")
	log, err := os.ReadFile(logPath)
	Check(t, err)
	WantText(t, string(log), " 90.0") // the size that the runner gave its cache

	for name, why := range map[string]string{"chosen": "default model", "BUSY:latest": "loaded", "none": "has no model"} {
		_, err = l.Delete(ctx, "", name, false)
		WantError(t, err, why)
	}
	_, err = l.db.Exec(`INSERT INTO models VALUES (?, 'stale:1b', ?, 0, 0)`, p.Server(), time.Now().AddDate(0, 0, -40).UnixMilli())
	Check(t, err)
	for want, rules := range map[string]Rules{
		"spare:1b stale:1b " + tiny.ID: {Keep: []string{"kept", "not-installed"}}, "stale:1b": {UnusedDays: 30}, "": {MaxAgeDays: 1}, tiny.ID: {KeepRecent: 5},
	} {
		dry, err := l.Prune(ctx, "", rules, true)
		Check(t, err)
		Equal(t, []any{len(dry.Candidates), *dry.WouldFreeBytes}, []any{len(strings.Fields(want)), int64(0)}) // they all share their weights
		WantText(t, strings.Join(ids(dry.Candidates), " "), strings.Fields(want)...)
	}
	for _, name := range []string{"spare", "kpet:latest", "stale:*", "not-installed", "me/kept"} {
		_, err = l.Prune(ctx, "", Rules{Keep: []string{name}}, false)
		WantError(t, err, "nothing was deleted")
	}
	pruned, err := l.Prune(ctx, "", Rules{Keep: []string{"kept"}}, false)
	Check(t, err)
	Equal(t, []int{len(pruned.Deleted), len(pruned.Kept), len(pruned.Errors)}, []int{3, 3, 0})

	_, err = l.Unload(ctx, "", "busy")
	Check(t, err)
	eventually(t, func() bool {
		_, err := l.Delete(ctx, "", "busy", false)
		return err == nil
	})
	_, err = l.Delete(ctx, "", "chosen", true)
	Check(t, err)
	listing, err = l.List(ctx, "")
	Check(t, err)
	Equal(t, []any{len(listing.Models), listing.Models[0].ID}, []any{1, "kept:latest"})
}

// The scripted server, like the real one, ends a pull without counting its last bytes.
func TestAFinishedPullIsWhole(t *testing.T) {
	server := modeltest.Start()
	defer server.Close()
	l, _ := newLibrary(t, "providers: {local: {type: ollama, base_url: '"+server.URL+"'}}")
	var counts [][2]int64
	_, err := l.Pull(t.Context(), "", "quick", false, func(Pulled) {}, func(_ string, completed, total int64) { counts = append(counts, [2]int64{completed, total}) })
	Check(t, err)
	Equal(t, counts, [][2]int64{{25, 100}, {100, 100}})
}

func TestARemoteOllamaIsNeverSizedAgainstThisHost(t *testing.T) {
	server := modeltest.Start() // on loopback, as a tunnel is, but no Ollama process has its port
	defer server.Close()
	l, scope := newLibrary(t, fmt.Sprintf("providers: {local: {type: ollama, base_url: '%s'}, told: {type: ollama, base_url: '%[1]s', vram_mb: 8000}}", server.URL))
	advice, err := l.Recommend(t.Context(), scope, Choice{})
	Check(t, err)
	Equal(t, []any{advice.BudgetMB == nil, advice.Ranked[0].Fit, len(advice.Ranked)}, []any{true, "unknown", 2})
	WantText(t, advice.Warning, "tunnel", "vram_mb")
	advice, err = l.Recommend(t.Context(), scope, Choice{Provider: "told"})
	Check(t, err)
	Equal(t, []any{*advice.BudgetMB, advice.BudgetSource, advice.Warning}, []any{int64(8000), "vram_mb", ""})
}

func TestAStarterIsChosenByTheRAMWhereNoCardIsKnown(t *testing.T) {
	Equal(t, sizing{Budget: model.Budget{RAMMB: 64 << 10}, source: "unknown"}.starter(), Starter{9, "RAM, as no GPU's memory is known", "qwen3:8b", "8b"})
	Equal(t, sizing{Budget: model.Budget{MB: 6 << 10, RAMMB: 64 << 10}, source: "vram_mb"}.starter(), Starter{6, "vram_mb", "qwen3:4b", "4b"})
}

func TestApplySavesOnlyALocalModel(t *testing.T) {
	server := modeltest.Start()
	defer server.Close()
	t.Setenv("OLLAMA_HOST", server.URL)
	for _, yaml := range []string{"", "providers: {local: {type: ollama, default_model: old}}"} {
		l, scope := newLibrary(t, yaml)
		_, err := l.Recommend(t.Context(), scope, Choice{Apply: true, Model: "relay"})
		WantError(t, err, "not a local chat model")
		for _, c := range [][2]string{{"", "able"}, {"plain:latest", "plain"}} {
			_, err = l.Recommend(t.Context(), scope, Choice{Apply: true, Model: c[0]})
			Check(t, err)
			saved, err := config.Load(l.settings.Now().Path)
			Check(t, err)
			for _, cfg := range []*config.Config{saved, l.settings.Now()} {
				p, err := cfg.Provider("")
				Equal(t, []any{p.DefaultModel, err}, []any{c[1], nil})
			}
		}
	}
	l, scope := newLibrary(t, "default_model: able")
	_, err := New(config.NewLive(l.settings.Now()), l.db, gpu.Host{}).Recommend(t.Context(), scope, Choice{Apply: true, Model: "plain"}) // as another process would
	Check(t, err)
	dry, err := l.Prune(t.Context(), "", Rules{}, true)
	Equal(t, []any{ids(dry.Candidates), err}, []any{[]string{"relay"}, nil})

	l, scope = newLibrary(t, "locked: true")
	_, err = l.Recommend(t.Context(), scope, Choice{Apply: true})
	WantError(t, err, "locked")
}

func download(ctx context.Context, l *Library, scope *policy.Scope, d Download, progress Progress) (*Downloaded, error) {
	return l.Download(ctx, scope, d, func(Downloaded) {}, progress)
}

func TestRealHFDownloads(t *testing.T) {
	RealOllama(t) // the hub gave that model
	NeedPrograms(t, "hf")
	t.Setenv("HF_HOME", Dir(t))
	l, scope := newLibrary(t, "")
	d := Download{Repo: "HuggingFaceTB/SmolLM2-135M-Instruct", Include: "config.json"}
	for _, d.LocalDir = range []string{"", Dir(t) + "/new"} {
		var bytes int64
		got, err := download(t.Context(), l, scope, d, func(_ string, completed, _ int64) { bytes = completed })
		Check(t, err)
		content, err := os.ReadFile(got.Path + "/config.json")
		Check(t, err)
		WantText(t, string(content), "LlamaForCausalLM")
		Equal(t, bytes >= int64(len(content)), true)
	}
	d.Include, d.LocalDir = "*.nothing", Dir(t)
	_, err := download(t.Context(), l, scope, d, func(string, int64, int64) {})
	WantError(t, err, "no file of", "*.nothing")
}

func TestADownloadGoesOnlyWhereItHarmsNothingAndCanBeCancelled(t *testing.T) {
	l, scope := newLibrary(t, "")
	dir := Dir(t)
	Tree{"bin/hf": Executable + "#!/bin/sh\n[ $2 = a/slow ] && exec sleep 600\necho \"$@\" >&2; exit 1", "link": Link + scope.Tops()[0]}.Write(t, dir)
	t.Setenv("PATH", dir+"/bin:/usr/bin:/bin")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for d, why := range map[Download]string{
		{Repo: "--help"}: "not a repository", {Repo: "a/b", LocalDir: "models"}: "absolute", {Repo: "a/b", LocalDir: dir + "/link/m"}: "in a root",
		{Repo: "a/b", LocalDir: dir + "/.ssh"}: "dot-folder", {Repo: "a/b", LocalDir: dir}: "did not put there", {Repo: "a/b", LocalDir: l.settings.Now().StateDir + "/x"}: "own files",
		{Repo: "a/b", Include: "--token x", Revision: "-r"}: "download a/b --include=--token x --revision=-r",
	} {
		_, err := download(ctx, l, scope, d, func(string, int64, int64) {})
		WantError(t, err, why)
	}
	_, err := download(ctx, l, scope, Download{Repo: "a/slow"}, func(string, int64, int64) { cancel() })
	WantError(t, err, "cancelled")
}
