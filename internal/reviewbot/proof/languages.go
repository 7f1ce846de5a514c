package proof

// language has the parts of a test. A body leaves in got what the call gave, as text.
type language struct {
	name, example   string // for the model
	frame           string
	plain, catching string // bodies
	record, compare string // endings, which take a string's literal
}

var golang = &language{
	name: "Go", example: `words, _ := readWords("a b"); shorten(words[0], 1)`,
	frame: "func TestFinding{id}(t *testing.T) {\n{body}\n}\n",
	plain: "\t{setup}\n\tgot := fmt.Sprint({call})\n",
	catching: `	got := func() (got string) {
		defer func() {
			if recover() != nil {
				got = "throws a panic"
			}
		}()
		{setup}
		return fmt.Sprint({call})
	}()
`,
	record:  "\t_ = os.WriteFile(%s, []byte(got), 0600)", // a module of Go 1.12 knows no 0o
	compare: "\tif want := %s; got != want {\n\t\tt.Errorf(\"got %%s, but the base gives %%s\", got, want)\n\t}",
}

var python = &language{
	name: "Python", example: `word = "a" * 9; shorten(word, 9)`,
	frame: "\ndef test_finding_{id}():\n{body}\n",
	plain: "    {setup}\n    got = repr(({call}))\n",
	catching: `    try:
        {setup}
        got = repr(({call}))
    except Exception as error:
        got = "throws " + type(error).__name__
`,
	record:  "    __import__(\"pathlib\").Path(%s).write_bytes(got.encode())",
	compare: "    want = %s\n    assert got == want, f\"got {got}, but the base gives {want}\"",
}

var javascript = &language{
	name: "JavaScript", example: `const word = "a".repeat(9); shorten(word, 9)`,
	frame: "test('finding {id}', async () => {\n{body}\n});\n",
	plain: "  {setup}\n  const got = inspect(await ({call}), { depth: 8, breakLength: Infinity, compact: true });\n",
	catching: `  let got;
  try {
    {setup}
    got = inspect(await ({call}), { depth: 8, breakLength: Infinity, compact: true });
  } catch (error) {
    got = 'throws ' + Object(error).name;
  }
`,
	record:  "  writeFileSync(%s, got);",
	compare: "  const want = %s;\n  if (got !== want) throw new Error(`got ${got}, but the base gives ${want}`);",
}

var rust = &language{
	name: "Rust", example: `let word = "a".repeat(9); shorten(&word, 9)`,
	frame: "#[test]\nfn finding_{id}() {\n{body}\n}\n",
	plain: "    {setup}\n    let got = format!(\"{:?}\", {call});\n",
	catching: `    let got = std::panic::catch_unwind(|| {
        {setup}
        format!("{:?}", {call})
    })
    .unwrap_or_else(|_| "throws a panic".to_string());
`,
	record:  "    std::fs::write(%s, got).unwrap();",
	compare: "    let want = %s;\n    assert!(got == want, \"got {}, but the base gives {}\", got, want);",
}

var java = &language{
	name: "Java", example: `String word = "a".repeat(9); shorten(word, 9)`,
	frame: "public class Finding{id}Test {\n    @Test\n    public void finding{id}() throws Exception {\n{body}\n    }\n}\n",
	plain: "        {setup}\n        String got = java.util.Arrays.deepToString(new Object[] {{call}});\n",
	catching: `        String got;
        try {
            {setup}
            got = java.util.Arrays.deepToString(new Object[] {{call}});
        } catch (Exception error) {
            got = "throws " + error.getClass().getSimpleName();
        }
`,
	record:  "        java.nio.file.Files.write(java.nio.file.Paths.get(%s), got.getBytes(\"UTF-8\"));",
	compare: "        String want = %s;\n        if (!got.equals(want)) throw new AssertionError(\"got \" + got + \", but the base gives \" + want);",
}
