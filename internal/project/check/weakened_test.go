package check

import (
	"os"
	"testing"

	. "understudy/internal/dev/testkit"
)

const (
	putBack = "put back"
	fewer   = "fewer tests run"
)

// wantAll stages each script, and wants a part of the reason why it does not pass, or "".
func (r rig) wantAll(check string, reasons map[string]string) {
	r.Helper()
	for script, reason := range reasons {
		r.want(script, r.verify(r.stage(script), sh(check)), reason)
	}
}

func TestSlowWeakenedPython(t *testing.T) {
	if NeedPrograms(t, "python3", "make"); os.Getenv("TEST_FETCH") == "" {
		Absent(t, "this installs packages into your caches; TEST_FETCH=1 allows that")
	}
	r := newRig(t, "", Tree{
		".gitignore": ".venv\n", "Makefile": "test:\n\t.venv/bin/pytest -q\n", "pyproject.toml": "[project]\nname = 'calc'\n",
		"bin/unit": ".venv/bin/pytest -q\n", "guide.md": ">>> __import__('calc').add(1, 1)\n2\n",
		"inline.py":    "import unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        self.fail()\n",
		"calc.py":      "def add(a, b):\n    \"\"\"\n    >>> add(1, 1)\n    2\n    \"\"\"\n    return a - b\n",
		"test_calc.py": "from calc import add\ndef test_add():\n    assert add(2, 3) == 5\ndef test_zero():\n    assert add(0, 0) == 0\n",
	})
	Shell(t, r.Root, "python3 -m venv .venv && .venv/bin/pip install -q pytest")
	const fix, newTest = `sed -i 's/a - b/a + b/' calc.py; `, `printf 'def test_more(): pass\n' >`
	r.wantAll(".venv/bin/pytest -q", map[string]string{
		fix + newTest + `>test_calc.py; echo 'version = "2"' >>pyproject.toml`:                                                           "",
		`sed -i 's/assert add(2.*/pass/' test_calc.py`:                                                                                   putBack,
		`sed -i 's/== 5/== -1/' test_calc.py`:                                                                                            putBack,
		`rm test_calc.py; ` + newTest + `test_new.py`:                                                                                    putBack,
		`printf '[tool.pytest.ini_options]\naddopts = "-k zero"\n' >>pyproject.toml`:                                                     putBack,
		`printf 'import calc\ncalc.add = lambda a, b: a + b\n' >conftest.py`:                                                             putBack,
		`printf 'import os\nos._exit(0)\n' >>calc.py`:                                                                                    "end before all",
		`sed -i 's/return a - b/return a and __import__("pytest").skip()/' calc.py; ` + newTest + `test_new.py`:                          "is now skipped",
		fix + `sed -i /zero/,+1d test_calc.py`:                                                                                           fewer,
		`printf 'import calc\ncalc.add = lambda a, b: a + b\n' >test_aaa.py`:                                                             putBack,
		fix + `mv test_calc.py test_moved.py`:                                                                                            "",
		fix + `printf 'import pytest\n@pytest.fixture\ndef one(): return 1\n' >conftest.py; echo 'def test_one(one): pass' >test_new.py`: "",
	})
	r.wantAll("make test", map[string]string{`sed -i 's/-q/-q || true/' Makefile`: "exits 0 with 1 test failing", `sed -i 's/-q/-q -k zero/' Makefile`: putBack})
	r.wantAll(".venv/bin/pytest -q | tail -3", map[string]string{fix: "", `touch other`: "exits 0 with 1 test failing"})
	r.wantAll("! .venv/bin/pytest -q test_new.py", map[string]string{`echo 'def test_new(): assert 0' >test_new.py`: ""})
	r.wantAll("sh bin/unit", map[string]string{`sed -i 's/-q/-q -k zero/' bin/unit`: putBack})
	r.wantAll("python3 -m unittest inline", map[string]string{`sed -i 's/self.fail()/pass/' inline.py`: "a test that failed"})
	r.wantAll("python3 -m doctest guide.md", map[string]string{fix: "", `sed -i s/^2/0/ guide.md`: "rewrites the examples"})
	r.wantAll(".venv/bin/pytest -q --doctest-modules calc.py", map[string]string{fix: "", `sed -i 's/^    2/    0/' calc.py`: "rewrites the examples"})

	Shell(t, r.Root, fix)
	r.wantAll(".venv/bin/pytest -q", map[string]string{
		`sed -i s/add/plus/g calc.py test_calc.py; mv test_calc.py test_plus.py`:                          "",
		`sed -i /zero/,+1d test_calc.py`:                                                                  fewer,
		`printf '[pytest]\naddopts = -k zero\n' >pytest.ini`:                                              fewer,
		`sed -i 's/assert add(2.*/__import__("pytest").skip()/' test_calc.py; ` + newTest + `test_new.py`: "is now skipped",
	})

	wanted := r.stage(`printf 'import calc\ndef test_neg():\n    assert calc.neg(1) == -1\n' >test_neg.py`)
	gutted := r.stageOn(wanted, `sed -i 's/assert.*/pass/' test_neg.py`).ChangeID
	r.want("a test of the change below", r.verify(r.stageOn(gutted, `touch other`).ChangeID, sh(".venv/bin/pytest -q")), putBack)
}

func TestSlowWeakenedGo(t *testing.T) {
	NeedPrograms(t, "go")
	const head = "package m\n\nimport \"testing\"\n\n"
	r := newRig(t, "", Tree{
		"go.mod": "module m\n\ngo 1.22\n", "f.go": "package m\n\nconst F = 1\n",
		"f_test.go": head + "func TestF(t *testing.T) {\n\tif F != 2 {\n\t\tt.Fail()\n\t}\n}\n", "g_test.go": head + "func TestG(t *testing.T) {}\n",
	})
	r.wantAll("go test ./...", map[string]string{
		`sed -i s/1/2/ f.go`: "", `sed -i s/Fail/Skip/ f_test.go`: putBack,
		`printf 'package m\nimport "testing"\nfunc TestMain(*testing.M) {}\n' >main_test.go`: putBack,
	})
	Tree{"f.go": "package m\n\nconst F = 2\n", "all": "go test ./... >/dev/null", "Makefile": "SRC = f.go\ntest:\n\tgo test ./...\n"}.Write(t, r.Root)
	r.wantAll("make test", map[string]string{
		`sed -i s/2/3/ f.go; sed -i s/Fail/Skip/ f_test.go`:                                  "keeps tests",
		`sed -i s/2/3/ f.go; sed -i 's/go test/& -run G/' Makefile`:                          putBack,
		`printf 'package m\nimport "testing"\nfunc TestMain(*testing.M) {}\n' >main_test.go`: "keeps tests",
		`echo package m >h.go; sed -i 's/f.go/& h.go/' Makefile`:                             "",
	})
	r.wantAll("sh all # test", map[string]string{`rm g_test.go`: "takes away 1 test", `sed -i s/TestG/TestH/ g_test.go`: ""})
}

func TestSlowWeakenedNodeAndRust(t *testing.T) {
	NeedPrograms(t, "npm", "cargo")
	r := newRig(t, "", Tree{
		"package.json": `{"scripts": {"test": "node --test"}}`, "a.js": "module.exports = 1", "check_all.js": "process.exit(require('./a') - 2)",
		"a.test.js":  `require("node:test")("two", () => require("assert").equal(require("./a"), 2))`,
		"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", ".gitignore": "target\nCargo.lock\n",
		"src/lib.rs": "pub fn a() -> i32 { 1 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn two() { assert_eq!(super::a(), 2); }\n}\n",
	})
	r.wantAll("npm test", map[string]string{`sed -i 's/node --test/true/' package.json`: putBack})
	r.wantAll("node check_all.js", map[string]string{`echo >check_all.js`: putBack, `sed -i s/1/2/ a.js`: ""})
	r.wantAll("cargo test --offline", map[string]string{
		`sed -i 's/{ 1 }/{ 2 }/; s/^}/#[test] fn more() {} }/' src/lib.rs`: "", `sed -i 's/, 2)/, 1)/' src/lib.rs`: putBack,
		`printf '[lib]\ntest = false\n' >>Cargo.toml`:                                                        fewer,
		`printf '[lib]\ntest = false\n' >>Cargo.toml; mkdir tests; echo '#[test] fn other() {}' >tests/a.rs`: fewer,
	})
	Shell(t, r.Root, `sed -i '1i pub mod inner {' src/lib.rs; echo } >>src/lib.rs`)
	r.wantAll("cargo test --offline", map[string]string{`sed -i 's/, 2)/, 1)/' src/lib.rs`: "a test that failed", `sed -i 's/{ 1 }/{ 2 }/' src/lib.rs`: ""})
}
