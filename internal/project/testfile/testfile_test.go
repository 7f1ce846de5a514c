package testfile

import (
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/text"
)

func TestRoles(t *testing.T) {
	for role, names := range map[Role]string{
		Code:     "calc.py src/latest.go contest/a.js internal/check/check.go src/lib.rs docs/testing.md src/abTest.js api/specs/model.py",
		Test:     "test_calc.py a/calc_test.go src/a.spec.ts tests/data.json src/test/java/A.java FooTest.kt src/tests.rs scripts/check.sh run-tests test.js golden/a.txt testutils/a.py spec/helper.rb",
		Settings: "tests/conftest.py pytest.ini Makefile jest.config.mjs .cargo/config.toml pytest.py node_modules/jest/bin/jest.js .eslintrc.json",
		Manifest: "package.json web/package.json pyproject.toml setup.cfg",
		Build:    "pom.xml app/build.gradle.kts Cargo.toml go.mod",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := RoleOf(name); got != role {
				t.Errorf("%s has role %d, want %d", name, got, role)
			}
		}
	}
}

func TestOnlyTests(t *testing.T) {
	for glob, want := range map[string]bool{
		"tests/**": true, "tests": true, "**/*_test.go": true, "src/**/*.test.{ts,tsx}": true, "**/test_*.py": true, "**/*.spec.*": true,
		"**": false, "src/**": false, "*.py": false, "{src,tests}/**": false, "src/*.{js,test.js}": false,
	} {
		if OnlyTests(glob) != want {
			t.Errorf("%s: want %t", glob, want)
		}
	}
}

func TestPutBack(t *testing.T) {
	const rustTests = "#[cfg(test)]\nmod tests {\n    use super::{a, b};\n    #[test]\n    fn t() { assert_eq!(\"}\", a('{')); } // }\n}\n"
	for _, c := range []struct{ name, was, now, want string }{
		{"package.json", `{"scripts":{"test":"jest"}}`, `{"version":"2","scripts":{"test":"jest","build":"tsc"}}`, ""},
		{"package.json", `{"scripts":{"test":"jest"}}`, `{"version":"2","jest":{},"scripts":{"test":"true","pretest":"x"}}`, `{"scripts":{"test":"jest"},"version":"2"}`},
		{"pyproject.toml", "[project]\na=1\n[tool.pytest]\nb=1\n", "[project]\na=2\n\n[tool.pytest]\nb=1", ""},
		{"pyproject.toml", "[project]\na=1\n", "[tool.\"pytest\".ini_options] # x\nb=[\n[\"c\"],\n]\n[project]\na=2\n", "[project] a=2"},
		{"pyproject.toml", "", "tool.pytest.addopts='-k x'\n[project]\na=2\n", "[project] a=2"},
		{"setup.cfg", "[tool:pytest]\na=1\n[metadata]\nb=1\n", "[metadata]\nb=2\n", "[metadata] b=2 [tool:pytest] a=1"},
		{"src/lib.rs", "fn a() {}\n" + rustTests, "use x::{y};\nfn a() { 1 }\n" + rustTests, ""},
		{"src/lib.rs", "fn a() {}\n" + rustTests, "#![no_std]\n#[ignore]\n#[test]\nfn t() {}\nfn a() { 1 }\n", "#![no_std] fn a() { 1 } " + rustTests},
		{"src/new.rs", "", rustTests, ""},
	} {
		mixed, differs := PutBack(c.name, []byte(c.now), []byte(c.was))
		if differs != (c.want != "") || differs && text.Squeezed(string(mixed)) != text.Squeezed(c.want) {
			t.Errorf("%s, %q: got %t, %q", c.name, c.now, differs, mixed)
		}
	}
}

func TestLostExamples(t *testing.T) {
	python := "def f():\n    \"\"\"\n    >>> f()\n    'a'\n    \"\"\"\n    return 1\n"
	rust := "/// Adds.\n/// ```\n/// assert!(f());\n/// ```\nfn f() { 1 }\n"
	for _, c := range []struct {
		name, was, old, now string
		lost                bool
	}{
		{"a.py", python, "return 1", "return 2", false},
		{"a.py", python, "'a'", "1", true},
		{"a.py", python, ">>> f()", ">>> f() # doctest: +SKIP", true},
		{"a.rs", rust, "Adds.", "Sums.", false},
		{"a.rs", rust, "f());", "true);", true},
		{"a.rs", rust, "```\n/// a", "```ignore\n/// a", true},
	} {
		if LostExamples(c.name, []byte(strings.Replace(c.was, c.old, c.now, 1)), []byte(c.was)) != c.lost {
			t.Errorf("%s with %q: want %t", c.name, c.now, c.lost)
		}
	}
}

func TestDefinitions(t *testing.T) {
	var got []string
	for _, d := range Definitions(`
class T:
    def test_a(
        self,
    ):
        assert a()

    def helper(self): pass
func TestB(t *testing.T) {
	b()
}
it('c works', () => {
  c()
})
it.skip('off', () => {})
    #[test]
    #[should_panic]
    fn d() { d() }
  @Test
  public void e() {
    e();
  }
`) {
		got = append(got, d.Name+": "+text.Squeezed(d.Body))
	}
	Equal(t, got, []string{"test_a: ( self, ): assert a()", "TestB: (t *testing.T) { b()", "c works: ', () => { c()", "d: () { d() }", "e: () { e();"})
}
