package mcp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"

	"understudy/internal/app"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model/discover"
	"understudy/internal/model/manage"
	"understudy/internal/model/modeltest"
	"understudy/internal/routing/outcomes"
	"understudy/internal/routing/skill"
	"understudy/policy"
)

func portOf(s *httptest.Server) string { return s.URL[strings.LastIndexByte(s.URL, ':')+1:] }

func TestDiscoveryKeepsToWhatTheConfigLists(t *testing.T) {
	ollama := modeltest.Start()
	compatible := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/models" {
			fmt.Fprint(w, `{"data":[{"id":"served"}]}`)
		}
	}))
	redirecting := httptest.NewServer(http.RedirectHandler(ollama.URL+"/api/tags", http.StatusFound))
	for _, server := range []*httptest.Server{ollama.Server, compatible, redirecting} {
		t.Cleanup(server.Close)
	}
	server, _ := newServerWith(t, fmt.Sprintf("discovery: {hosts: [127.0.0.1/32], ports: [%s, %s, %s]}", portOf(ollama.Server), portOf(compatible), portOf(redirecting)), Tree{"a.py": "import ollama"})
	s := connect(t, server, newClient(), "")
	s.refused("discover_backends", `{"hosts":["localhost","other.invalid"]}`, "was not probed", "discovery.hosts")
	s.refused("discover_backends", `{"hosts":["127.0.0.1:1"]}`, "no port")
	found := resultOf[discover.Found](s, "discover_backends", `{"scan_subnet":true}`)
	Equal(t, found.Count, 2)
	all := resultOf[manage.Listings](s, "list_models", `{"provider":"all"}`).Providers
	Equal(t, all["OpenAI-compatible server (127.0.0.1:"+portOf(compatible)+")"].Models[0].ID, "served")
	Equal(t, len(all["Ollama (127.0.0.1:"+portOf(ollama.Server)+")"].Models), 3)
	s.refused("complete", `{"prompt":"x","provider":"Ollama (127.0.0.1:`+portOf(ollama.Server)+`)"}`, "no provider is named")

	audit := resultOf[manage.Audit](s, "audit_local_usage", `{}`)
	Equal(t, fmt.Sprint(audit.UsesLocalModels, len(audit.ChatBackends), audit.Hints, audit.Recommended.BudgetGB > 0), "true 2 [a.py] true")
	unranged, _ := newServerWith(t, "discovery: {ports: ["+portOf(compatible)+"]}", nil)
	connect(t, unranged, newClient(), "").refused("audit_local_usage", `{"scan_subnet":true}`, "the config has none")
}

// routed is any result of routing, as a caller reads it.
type routed struct {
	Mode, Tier, Via, Reason, Text, Error string
	Downgraded                           bool
	Decision                             *routed
	outcomes.Logged
}

func TestHardWorkNeverGoesToALocalModel(t *testing.T) {
	server, _ := newServer(t, nil) // whose model fails if it is asked
	t.Setenv("OPENROUTER_API_KEY", "ambient")
	s := connect(t, server, newClient(), "")
	long := strings.Repeat("word ", 50_000)
	for arguments, want := range map[string]string{
		`"task_type":"security_audit","input_text":"` + long + `"`: "PREMIUM none", `"task_type":"Security Review","input_text":"x"`: "PREMIUM none",
		`"task_type":"simple_qa","input_text":"Is this SQL injection exploitable?"`: "PREMIUM none", `"task_type":"new_kind","input_text":"x"`: "STANDARD none", `"task_type":"classification","input_text":"x"`: "LOCAL local", `"task_type":"tts","input_text":""`: "FREE none",
	} {
		got := resultOf[routed](s, "route_task", "{"+arguments+"}")
		Equal(t, got.Tier+" "+got.Mode, want)
	}
	for arguments, want := range map[string]string{
		`"prompt":"List and tag the XSS holes","task_type":"classification"`: "none", `"prompt":"Rename it","task_type":"architecture"`: "none",
		`"prompt":"Is this JWT check safe?"`: "none", `"prompt":"List the flaws of verifyAuthToken"`: "none", `"prompt":"Write a Raft library"`: "none",
		`"prompt":"List it","task_type":"formal_verification"`: "none", `"prompt":"List it","task_type":"bug_detect"`: "none", `"prompt":"x","task_type":"tts"`: "none",
		`"prompt":"Why does this deadlock? Design a fix."`: "none", `"prompt":"Translate: good morning"`: "local", `"prompt":"Who is the author of this stage play?"`: "local",
	} {
		Equal(t, arguments+resultOf[routed](s, "auto_route", "{"+arguments+"}").Mode, arguments+want)
	}
	WantText(t, resultOf[routed](s, "auto_route", `{"prompt":"Find the vulnerability","execute":true}`).Error, "Do it yourself")
	Equal(t, resultOf[outcomes.TaskStatus](s, "qa_task_status", `{"task_ref":"a:1"}`).State, "abstained")
}

func TestLocalMeansAServerThatRunsItsModel(t *testing.T) {
	for _, yaml := range []string{"default_model: relay", "default_model: able-cloud"} {
		server, _ := newServerWith(t, yaml, nil)
		Equal(t, resultOf[routed](connect(t, server, newClient(), ""), "auto_route", `{"prompt":"Translate: yes"}`).Mode, "none")
	}
}

func TestACloudModelIsUsedWithinABudgetThatLasts(t *testing.T) {
	paid := modeltest.Answering(func(api.ChatRequest) modeltest.Turn { return modeltest.Turn{Say: "Paid."} }) // for 110 tokens
	t.Cleanup(paid.Close)
	t.Setenv("UNDERSTUDY_ROUTING_DAY_TOKENS", "250")
	server, p := newServer(t, nil, modeltest.Turn{Say: "Local."})
	call, err := server.app.Begin(t.Context(), policy.Person())
	Check(t, err)
	for name, tier := range map[string]string{"dear": "premium", "keyless": "cheap"} {
		provider, _ := call.Config.Provider("")
		if provider.Name, provider.Tier, provider.BaseURL, provider.DefaultModel = name, tier, paid.URL, "able"; name == "keyless" {
			provider.APIKeyEnv = "NO_SUCH_KEY"
		}
		call.Adopt(app.ModelServer{Provider: provider})
	}
	s := connect(t, server, newClient(), "")
	const hard = `{"prompt":"Why is this slow","task_type":"code_review","execute":true,"max_tokens":100,"execution_id":"1"}`
	first, second := resultOf[routed](s, "auto_route", hard), resultOf[routed](s, "auto_route", hard)
	Equal(t, fmt.Sprint(first.Text, first.Decision.Via, first.Deduplicated, second.Deduplicated, first.OutcomeID == second.OutcomeID), "Paid.dearfalse true true")
	WantText(t, resultOf[routed](s, "auto_route", hard).Error, "Do it yourself", "220 tokens are spent today")
	var booked int
	Check(t, p.DB.QueryRow(`SELECT sum(tokens) FROM spending`).Scan(&booked))
	Equal(t, booked, 220)
	for tool, arguments := range map[string]string{
		"complete": `"prompt":"Hello"`, "chat": `"messages":[{"role":"user","content":"Hello"}]`, "summarize": `"text":"Hello"`, "run_local_agent": `"task":"Greet."`,
	} {
		s.refused(tool, `{"provider":"dear",`+arguments+`}`, "was not called", "routing.day_tokens")
	}
	s.refused("complete", `{"provider":"dear","prompt":"Hello","max_tokens":5,"options":{"n":9}}`, "would multiply")
	Equal(t, resultOf[completion](s, "complete", `{"provider":"dear","prompt":"Hello","max_tokens":5}`).Text, "Paid.")
	Check(t, p.DB.QueryRow(`SELECT sum(tokens) FROM spending`).Scan(&booked))
	Equal(t, booked, 330) // what the server says that it took

	const easy = `{"prompt":"Translate: good morning","execute":true}`
	done := resultOf[routed](s, "auto_route", easy)
	Equal(t, done.Text, "Local.")
	feedback := `{"feedback_id":"` + done.FeedbackID + `","correct_route":"cloud"}`
	resultOf[outcomes.Feedback](s, "route_feedback", feedback)
	s.refused("route_feedback", feedback, "only one")
	s.refused("route_feedback", `{"feedback_id":"","correct_route":"local"}`, "unknown feedback_id")
	Equal(t, resultOf[routed](s, "auto_route", `{"prompt":"Translate: good morning all"}`).Tier, "CHEAP")
}

func TestChecksTeachTheAdvice(t *testing.T) {
	var script []modeltest.Turn
	for range 5 {
		script = append(script, modeltest.Call("stage_write", `{"path":"a","content":"new\n"}`), modeltest.Turn{Say: "Done."})
	}
	server, p := newServer(t, Tree{"a": "old\n"}, script...)
	s := connect(t, server, newClient(), "")
	advise := func(more string) outcomes.Advice {
		return resultOf[outcomes.Advice](s, "qa_advise", `{"task":"Replace the confidential word in file nine"`+more+`}`)
	}
	for i := range 5 {
		Equal(t, advise("").Status, "collecting")
		resultOf[struct{}](s, "run_local_agent", fmt.Sprintf(`{"task":"Replace the confidential word in file no%d","check":["grep","new","a"]}`, i))
	}
	Equal(t, *advise("").Recommendation, "local")
	Equal(t, []string{advise(`,"model":"plain"`).Status, advise(`,"risk":"high"`).Status}, []string{"collecting", "gated"})
	Equal(t, resultOf[outcomes.TaskStatus](s, "qa_task_status", `{"task_ref":"a:1"}`).State, "grounded")

	claim := `{"task":"Replace the confidential word in file no0","route":"local","verdict":"fail","evidence_refs":["x"],"verified_by":`
	s.refused("qa_record", claim+`"server:check"}`, "verified_by")
	s.refused("qa_record", claim+`"tests","quality_score":0.9}`, "from 0 to 0.25")
	s.refused("qa_record", claim+`"tests","project":"/"}`, "outside the roots")
	Equal(t, resultOf[outcomes.Record](s, "qa_record", claim+`"tests:x"}`).Verdict, "FAIL")
	status := resultOf[outcomes.Status](s, "qa_status", `{}`)
	Equal(t, fmt.Sprint(status.Readiness, status.Recorded, status.ByVerifier), "shadow6 map[server:5]") // what the server saw outranks a claim
	var leaks int
	Check(t, p.DB.QueryRow(`SELECT (SELECT count(*) FROM qa_records WHERE record LIKE '%confidential%') + (SELECT count(*) FROM qa_outcomes WHERE outcome LIKE '%confidential%')`).Scan(&leaks))
	Equal(t, leaks, 0)
}

func TestABotteLedgerIsImported(t *testing.T) {
	// Python's hashlib gives these for the task below.
	const fingerprint, features = "d0e3f31de1ed9e46ee3ef460faacbeea6fef2b3b4228b175b99aa1049fc16939", `[[0,-0.2886751],[11,-0.2886751],[20,0.2886751],[29,-0.2886751],` +
		`[42,0.2886751],[67,-0.2886751],[90,-0.2886751],[92,-0.2886751],[95,0.2886751],[96,-0.2886751],[117,-0.2886751],[126,0.2886751]]`
	const task = `"task":"Fix  a Straße in a.py?","task_type":"Fix","tags":["Go"]`
	ledger := "\ufeff"
	for i, verifier := range []string{"ci", "ci", "ci", "ci", "ci", "server:check"} {
		ledger += fmt.Sprintf(`{"schema":"botte.quality-trajectory/v1","id":"qa_%012d","timestamp":%[1]d.5,"verified":true,"verified_by":%q,"task_fingerprint":"%064[1]d",`+
			`"feature_version":"hash-bow-v1","features":%[3]s,"route":"cloud","verdict":"PASS","quality_score":0.8,"tokens":null,"evidence_refs":[]}`+"\r\n", i, verifier, features)
	}
	server, _ := newServer(t, Tree{".botte/quality-trajectories.jsonl": ledger + "{torn", ".botte/quality-outcomes.jsonl": `{"id":"qo_0123456789abcdef","status":"ESCALATED"}`})
	s := connect(t, server, newClient(), "")
	first, again := resultOf[outcomes.Imported](s, "qa_import", `{}`), resultOf[outcomes.Imported](s, "qa_import", `{}`)
	Equal(t, []int{first.Imported, first.Skipped, again.Imported, again.Known}, []int{6, 2, 0, 6})
	advice := resultOf[outcomes.Advice](s, "qa_advise", "{"+task+"}")
	Equal(t, fmt.Sprint(*advice.Recommendation, advice.Neighbors[0].Similarity), "cloud1")
	Equal(t, resultOf[outcomes.Record](s, "qa_record", "{"+task+`,"route":"local","verdict":"PASS","verified_by":"ci","evidence_refs":["x"]}`).Fingerprint, fingerprint)
	Equal(t, resultOf[outcomes.TaskStatus](s, "qa_task_status", `{"task_ref":"a"}`).State, "escalated")
}

func TestSkills(t *testing.T) {
	shelf, other := Dir(t), Dir(t)
	Tree{"scan/SKILL.md": "\ufeff---\r\nname: scanner\r\ndescription: Finds what to release\r\nlayer: sense\r\n---\r\n"}.Write(t, shelf)
	Tree{"SKILL.md": "release"}.Write(t, other)
	server, _ := newServerWith(t, "skill_dirs: ['"+shelf+"']", Tree{
		".gitignore": ".claude", ".claude/skills/ship/SKILL.md": "---\ndescription: Ships a build\ntags: release, deploy\nlayer: DEPLOY\n---\nSteps.",
		"cook/SKILL.md": "---\nname: a: b\n---\nBoil.", "secrets/SKILL.md": "release", "out": Link + other,
	}, modeltest.Turn{Say: `{"order":[2,2,9]}`})
	s := connect(t, server, newClient(), "")
	found := resultOf[skill.Found](s, "find_skills", `{"query":"releasing"}`)
	Equal(t, fmt.Sprintln(found.CatalogSize, len(found.Matches), found.Matches[0].Name, found.Tier), "3 2 ship FREE\n")
	WantText(t, found.Warnings[0], "cook/SKILL.md")
	found = resultOf[skill.Found](s, "find_skills", `{"query":"releasing","use_local":true}`)
	Equal(t, fmt.Sprintln(len(found.Matches), found.Matches[0].Name, found.Tier), "2 scanner LOCAL\n")
	Equal(t, resultOf[skill.Found](s, "find_skills", `{"query":"x","roots":["`+shelf+`/scan"]}`).CatalogSize, 1)
	s.refused("find_skills", `{"query":"release","roots":["out"]}`, "outside the roots", "skill_dirs")
	steps := resultOf[struct{ Steps []skill.Step }](s, "conduct", `{"goal":"release it"}`).Steps
	Equal(t, fmt.Sprintln(steps[0].Capability, steps[0].Layer, steps[1].Capability, steps[1].Order), "scanner SENSE ship 2\n")
}
