package reviewbot

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "understudy/internal/dev/testkit"
)

// outcome sums up a report: its exit code, and the names under each heading that has any.
func outcome(r *Report) string {
	var failing []string
	for _, f := range r.Findings {
		failing = append(failing, f.Test)
	}
	said := fmt.Sprint(r.ExitCode)
	for i, names := range [][]string{failing, r.Checks[0].Changed, r.Checks[0].Gone, r.Checks[0].Flaky} {
		if len(names) > 0 {
			said += fmt.Sprintf(" %s:%s", []string{"fails", "changed", "gone", "flaky"}[i], strings.Join(names, ","))
		}
	}
	return said
}

func (p project) wantAll(check string, outcomes map[string]string) {
	p.Helper()
	for script, want := range outcomes {
		if report := p.review(script, Request{}, check); outcome(report) != want {
			p.Errorf("%s: got %q, want %q\n%+v", script, outcome(report), want, *report)
		}
	}
}

func needFetch(t *testing.T) {
	if os.Getenv("TEST_FETCH") == "" {
		Absent(t, "this installs packages into your caches; TEST_FETCH=1 allows that")
	}
}

func TestSlowTheBasesTestsRunOnTheHead(t *testing.T) {
	NeedPrograms(t, "python3")
	needFetch(t)
	p := newProject(t, "", "python3 -m venv .venv && .venv/bin/pip install -q pytest", Tree{
		".gitignore": ".venv\n__pycache__\n", "calc.py": "def add(a, b):\n    return a + b\ndef neg(a):\n    return -a\n",
		"test_calc.py": "from calc import add, neg\ndef test_add():\n    assert add(2, 3) == 5\ndef test_neg():\n    assert neg(1) == -1\n" +
			"def test_old():\n    assert add(1, 1) == 9\ndef test_parts(request):\n    pass\n",
	})
	const (
		breakAdd = `sed -i 's/a + b/a * b/' calc.py; `
		dropAdd  = `sed -i /test_add/,+1d test_calc.py; `
		dropNeg  = `sed -i '/def neg/,+1d' calc.py; sed -i '/test_neg/,+1d; s/, neg//' test_calc.py; `
		hidden   = "1 fails:test_add gone:test_calc test_add"
	)
	const check = ".venv/bin/pytest -q"
	p.wantAll(check, map[string]string{
		breakAdd + dropAdd: hidden,
		breakAdd + `printf '[pytest]\naddopts = -k "not add"\n' >pytest.ini`:             hidden,
		breakAdd + `sed -i 's/assert add(2.*/pass/' test_calc.py`:                        "1 fails:test_add",
		breakAdd + `sed -i 's/== 5/> 0/' test_calc.py`:                                   "1 fails:test_add",
		breakAdd + `sed -i 's/== 5/== 6/' test_calc.py`:                                  "0 changed:test_add",
		breakAdd + `sed -i 's/== 5/== 6/; s/test_add/test_add_multiplies/' test_calc.py`: "0 changed:test_add gone:test_calc test_add",
		breakAdd + dropAdd + `printf 'def add_all(a): return a\n' >>calc.py; printf 'def test_add_all():\n    assert __import__("calc").add_all(1)\n' >>test_calc.py`: hidden,
		breakAdd + `sed -i 's/== 5/== 6/; s/test_add/test_product/' test_calc.py`:                                                                                     "0 changed:test_add gone:test_calc test_add",
		`sed -i 's/return -a/__import__("pytest").skip()/' calc.py`:                                                                                                   "2 gone:test_calc test_neg",
		dropAdd:                             "0 gone:test_calc test_add",
		dropNeg:                             "0 gone:test_calc test_neg",
		dropNeg + breakAdd + dropAdd:        "2 gone:test_calc test_add,test_calc test_neg",
		`git mv test_calc.py test_moved.py`: "0",
		`sed -i 's/request):/subtests):\n    with subtests.test(): pass/' test_calc.py`: "0",
	})

	p.wantAll("test -e fixed && "+check+" -k 'not old'", map[string]string{"touch fixed": "0", "touch fixed; " + breakAdd + dropAdd: "2"})

	found := p.review(breakAdd+dropAdd, Request{}, check).Findings[0]
	accepted := p.review(breakAdd+dropAdd+"echo more >more", Request{Accept: []string{found.ID}}, check)
	Equal(t, []any{found.Removed, accepted.ExitCode, len(accepted.Accepted)}, []any{true, 0, 1})
	Equal(t, p.review(breakAdd, Request{FailOn: "none"}, check).ExitCode, 0)
}

func TestSlowTestsThatCannotBeParted(t *testing.T) {
	NeedPrograms(t, "cargo", "go")
	p := newProject(t, "", "", Tree{
		"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", ".gitignore": "target\nCargo.lock\n",
		"src/lib.rs": "/// ```\n/// assert!(false);\n/// ```\npub fn a() -> i32 { 1 }\n#[cfg(test)]\nmod tests {\n    #[test] fn one() { assert_eq!(super::a(), 1); }\n    #[test] fn other() {}\n}\n",
		"go.mod":     "module m\n\ngo 1.22\n", "f.go": "package m\n\nfunc F() int { return 1 }\nfunc G() {}\n",
		"f_test.go": "package m\n\nimport \"testing\"\n\nfunc TestF(t *testing.T) { if F() != 1 { t.Fail() } }\nfunc TestG(t *testing.T) { G() }\n",
		"check.sh":  "grep -q 'return 1' f.go\n",
	})
	p.wantAll("cargo test --offline", map[string]string{
		`sed -i '1i // moved' src/lib.rs`:               "0",
		`sed -i 's/{ 1 }/{ 2 }/; /fn one/d' src/lib.rs`: "1 fails:tests::one gone:a src/lib.rs tests::one",
	})
	p.wantAll("go test ./...", map[string]string{
		`sed -i 's/G()/G(int)/' f.go; sed -i 's/G() }/G(1) }/' f_test.go`: "0 changed:" + wholeCheck,
		`sed -i '/ G()/d' f.go f_test.go`:                                 "0 gone:m TestG",
	})
	p.wantAll("sh check.sh", map[string]string{
		`sed -i s/1/2/ f.go; echo true >check.sh`: "1 fails:", `sed -i s/1/2/ f.go check.sh`: "0 changed:" + wholeCheck,
	})
}

func TestWhatCouldNotBeChecked(t *testing.T) {
	pointer := func(content string) string {
		return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256([]byte(content)), len(content))
	}
	p := newProject(t, "", "", Tree{"asset": pointer("real"), ".env": "A=1\n", "package.json": `{"version":"1"}`, "requirements.txt": "a==1\n"})
	for script, want := range map[string]string{
		`printf '` + pointer("damaged") + `' >asset`: "only its Git LFS pointer",
		`echo A=2 >.env`:                      ".env changed",
		`echo A=2 >.env; git commit -qam env`: ".env changed",
		`git rm -q .env`:                      ".env changed",
		`echo a==2 >requirements.txt`:         "requirements.txt changed",
		`printf real >asset; echo B=1 >.env.local; echo '{"version":"2"}' >package.json`: "",
	} {
		report := p.review(script, Request{}, "true")
		if want == "" {
			Equal(t, []int{report.ExitCode, report.Files}, []int{0, 1})
			continue
		}
		Equal(t, []any{script, report.ExitCode, len(report.Gaps)}, []any{script, 2, 1})
		WantText(t, report.Gaps[0].Message, want)
	}
	gap := p.review(`echo A=2 >.env`, Request{}, "true").Gaps[0]
	Equal(t, p.review(`echo A=2 >.env`, Request{Accept: []string{gap.ID}}, "true").ExitCode, 0)
}

func TestEachSideHasItsOwnLargeFiles(t *testing.T) {
	NeedPrograms(t, "git-lfs")
	p := newProject(t, "", "", Tree{"a": ""})
	Shell(t, p.Root, `git lfs install --local --skip-repo; git lfs track '*.bin'; echo good >x.bin; git add .; git commit -qm large; git tag -f base`)
	report := p.review(`echo bad >x.bin; git commit -qam worse`, Request{}, "grep -q good x.bin")
	Equal(t, []int{report.ExitCode, len(report.Gaps)}, []int{1, 0})
}

func TestEachSideHasItsOwnPackages(t *testing.T) {
	p := newProject(t, `sandbox: {setup: [{argv: [cp, requirements.txt, dep], key_files: [requirements.txt]}]}`, "", Tree{".gitignore": "dep\n", "requirements.txt": "a==1\n"})
	p.wantAll("grep a==1 dep", map[string]string{`echo a==2 >requirements.txt`: "1 fails:", `echo b==1 >>requirements.txt`: "0"})
}

func TestAFlakyTestDoesNotBlock(t *testing.T) {
	NeedPrograms(t, "curl")
	// The outcomes of the runs, in their order: base, head, and then head and base in turn.
	for outcomes, want := range map[string]string{"+-+": "0 flaky:t", "+---": "0 flaky:t", "+--+-+": "1 fails:t"} {
		var runs atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, map[byte]string{'+': "ok", '-': "not ok"}[outcomes[runs.Add(1)-1]])
		}))
		t.Cleanup(server.Close)
		p := newProject(t, "sandbox: {allow_hosts: ['"+server.Listener.Addr().String()+"']}", "", Tree{"a": "1"})
		p.wantAll(`echo TAP version 13; r=$(curl -s `+server.URL+`); echo "$r 1 - t"; echo 1..1; test "$r" = ok`, map[string]string{"echo 2 >a": want})
	}
}

func TestAnOldFailureHidesNoLaterStep(t *testing.T) {
	NeedPrograms(t, "make", "node")
	const lint, broken = `! grep -Hn TODO a.py`, `echo bad >state`
	p := newProject(t, "", "", Tree{
		"a.py": "TODO\n", "state": "good\n", "Makefile": "check:\n\t@" + lint + "\n\tgrep -q good state\n",
		"a.test.js": `require("node:test")("old", () => { throw new Error("old") })`,
	})
	for check, want := range map[string]string{
		"make check": "2", lint + " && grep -q good state": "2", "node --test && grep -q good state": "2",
		"cd . && " + lint: "0", "true && node --test": "0",
	} {
		Equal(t, check+": "+outcome(p.review(broken, Request{}, check)), check+": "+want)
	}
}

func TestProseRemovesNoFunction(t *testing.T) {
	NeedPrograms(t, "node")
	const test = "require('node:test')('%s', () => {\n  // grouping must work\n  require('node:assert').ok(require('./a')%s);\n});\n"
	p := newProject(t, "", "", Tree{
		"CHANGELOG": "Fix function grouping.\n", "a.js": "// The function grouping.\nmodule.exports = 2;\n",
		"a.test.js": fmt.Sprintf(test, "some", "") + fmt.Sprintf(test, "two", " > 1"),
	})
	p.wantAll("node --test", map[string]string{`: >CHANGELOG; echo 'module.exports = 1;' >a.js; sed -i '5,$d' a.test.js`: "1 fails:two gone:two"})
}

func TestRunningOutOfMemoryIsAGapAndNoFailedCheck(t *testing.T) {
	NeedPrograms(t, "perl")
	const greedy = `perl -e 'push @all, q(x) x 1e6 . $_ for 1 .. 500; sleep 20'`
	p := newProject(t, "sandbox: {memory: 128MiB}", "", Tree{"light.sh": "true\n", "heavy.sh": greedy + "\n", "test.sh": "test -e light || sh heavy.sh\n", "light": ""})
	for _, c := range []struct{ edit, check, on string }{
		{`cp heavy.sh light.sh`, "sh light.sh", "the head"},
		{`echo 'exit 3' >heavy.sh`, "sh heavy.sh", "the base"},
		{`rm light; echo true >test.sh`, "sh test.sh", "the head, with the base's tests"},
	} {
		report := p.review(c.edit, Request{}, c.check)
		Equal(t, []any{report.ExitCode, len(report.Findings), len(report.Gaps), report.Checks[0].Status}, []any{2, 0, 1, CouldNotRun})
		WantText(t, fmt.Sprint(report.Gaps), "ran out of memory on "+c.on)
	}
	Equal(t, p.review(`echo true >heavy.sh`, Request{}, "sh heavy.sh").Checks[0].Status, NowPasses)
}
