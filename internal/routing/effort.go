package routing

import (
	"math"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
	"understudy/internal/text/rank"
	"understudy/internal/text/stacktrace"
)

// Tier is how able a model some work needs.
type Tier int

// The tiers, cheapest first. Free work needs no model.
const (
	Free Tier = iota
	Local
	Cheap
	Standard
	Premium
)

var tiers = []struct {
	name            string
	effort, ceiling float64 // of a task of its types; and the score below which a prompt has this tier
	usdPer1K        float64
	types           string
}{
	{"FREE", 0, 0.08, 0, "vision_detect vision_classify vision_ocr tts stt static_analysis vector_search fingerprint_check hash_compare"},
	{"LOCAL", 0.15, 0.30, 0, "simple_qa classification summarize_short template_fill lint_suggestion spell_check"},
	{"CHEAP", 0.4, 0.55, 0.00015, "code_review bug_detect refactor_suggest doc_generate test_generate"},
	{"STANDARD", 0.65, 0.80, 0.001, "architecture multi_file_analysis complex_reasoning audit_report optimize_plan"},
	{"PREMIUM", 0.9, math.Inf(1), 0.015, "security_audit system_design critical_fix adversarial_review"},
}

func (t Tier) String() string { return tiers[t].name }

// MarshalText implements encoding.TextMarshaler.
func (t Tier) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

func tierNamed(name string) (t Tier) {
	for t < Premium && !strings.EqualFold(t.String(), name) {
		t++
	}
	return t
}

// tierOf takes a type that it does not know for hard.
func tierOf(taskType string) Tier {
	for i, tier := range tiers {
		if slices.Contains(strings.Fields(tier.types), strings.Join(rank.Words(taskType), "_")) {
			return Tier(i)
		}
	}
	if concernsSecurity(taskType) {
		return Premium
	}
	return Standard
}

// concernsSecurity also looks inside names, such as check_password.
func concernsSecurity(s string) bool {
	return securityWords.MatchString(strings.Join(rank.Words(s), " "))
}

// Effort is how hard a prompt looks.
type Effort struct {
	Score   float64  `json:"score"`
	Tier    Tier     `json:"tier"`
	Reasons []string `json:"reasons"`
}

var (
	securityWords = lazy.Compile(`(?i)\b(security|(in)?secure(ly)?|vulnerab\w+|exploit\w*|cves?|xss|csrf|ssrf|rce|injections?|threats?|malware|backdoors?|pentest\w*|` +
		`privilege|auth|oauth|authenticat\w+|authori[sz]\w+|crypto\w*|(en|de)crypt\w*|passwords?|credentials?|` +
		`attack\w*|bypass\w*|sqli|jwts?|tls|overflows?|traversal|use after free|sanitiz\w+|sandbox\w*|signatures?|hijack\w*|spoof\w*|phishing|secrets?)\b`)
	reasoningWords = lazy.Compile(`(?i)\b(architect\w*|(re)?design\w*|prove|proof|trade-?offs?|root cause|debug\w*|race|deadlock\w*|concurren\w+|distributed|` +
		`implement\w*|lock.free|consensus|bugs?|refactor\w*|migrat\w+|optimi[sz]\w+|algorithm\w*|strategy|analy[sz]\w+|why)\b`)
	routineWords = lazy.Compile(`(?i)\b(classify|label|tag|extract|translate|summari[sz]e|rename|reformat|format|typos?|spell\w*|list|convert|count)\b`)
	makes        = lazy.Compile(`(?i)\b(write|build|create|fix|review|check|find)\b`)
	codeMarks    = lazy.Compile("```|(?m)^\\s*(func|def|class|fn|import|#include) ")
	pathMarks    = lazy.Compile(`[\w-]+/[\w./-]+\.\w+`)
)

// maxRated bounds the time that a long prompt takes. Its instruction is at one end.
const maxRated = 256 << 10

// Rate scores a prompt by its whole words. They cannot lower its type's tier, and with no type, only a routine or a short one is local.
func Rate(prompt, taskType string) Effort {
	e, floor := Effort{Score: 0.3, Reasons: []string{}}, Local
	if strings.TrimSpace(taskType) != "" {
		if floor = tierOf(taskType); floor == Free {
			return Effort{Reasons: []string{"its type"}}
		}
		e.Score, e.Reasons = tiers[floor].effort, []string{"its type"}
	}
	if concernsSecurity(prompt) {
		floor, e.Reasons = Premium, append(e.Reasons, "it is about security")
	}
	if len(prompt) > maxRated {
		prompt = prompt[:maxRated/2] + prompt[len(prompt)-maxRated/2:]
	}
	add := func(holds bool, points float64, reason string) {
		if holds {
			e.Score, e.Reasons = e.Score+points, append(e.Reasons, reason)
		}
	}
	words, reasoning, routine := len(strings.Fields(prompt)), different(reasoningWords, prompt), different(routineWords, prompt)
	add(words > 400, 0.15, "it is long")
	add(words < 25 && len(prompt) < 200 && reasoning == 0 && !makes.MatchString(prompt), -0.10, "it is short")
	add(reasoning > 0, min(0.13*reasoning, 0.40), "it asks for reasoning")
	add(routine > 0 && reasoning == 0, -min(0.12*routine, 0.30), "it asks for routine work")
	add(codeMarks.MatchString(prompt), 0.10, "it holds code")
	add(len(stacktrace.Parse(prompt)) > 0, 0.15, "it holds a stack trace")
	add(different(pathMarks, prompt) >= 3, 0.12, "it names several files")
	e.Score = math.Round(min(max(e.Score, tiers[floor].effort), 1)*100) / 100
	for e.Score >= tiers[e.Tier].ceiling {
		e.Tier++
	}
	return e
}

func different(form *lazy.Regexp, s string) float64 {
	return float64(len(slices.Compact(slices.Sorted(slices.Values(form.FindAllString(strings.ToLower(s), -1))))))
}
