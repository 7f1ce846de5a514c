package edit

import (
	"errors"
	"testing"

	. "understudy/internal/dev/testkit"
)

var (
	script = File{Name: "src/a.py", Old: "def f():\n    return 1\n"}
	guide  = File{Name: "docs/guide.md", Old: "# Guide\n\n```sh\nmake\n```\n"}
	class  = File{Name: "A.java", Old: "class A {\n  void a() { one(); }\n  void b() { two(); }\n  void c() { three(); }\n}\n"}
)

func TestTheFileInAReply(t *testing.T) {
	const code, page = "def f():\n    return 2\n", "# Guide\n\n```sh\nmake all\n```\n"
	for _, c := range []struct {
		file        File
		reply, want string
	}{
		{script, code, code},
		{script, "Here:\n```py\n" + code + "```\nDone.", code},
		{script, "### a.py\n~~~\n" + code + "~~~", code},
		{script, "# No changes are needed here, as it is cached.\n" + code, "# No changes are needed here, as it is cached.\n" + code},
		{guide, page, page},
		{guide, "```md\n" + page + "```", page},
		{guide, "````\n" + page + "````\n", page},
		{guide, "### guide.md\n```markdown\n" + page + "```\n", page},
		{guide, "**File: `docs/guide.md`**\n\n```\n" + page + "```\nThat is all.", page},
		{guide, "Here is the updated file:\n\n```markdown\n" + page + "```", page},
		{guide, "I fixed the title.\n```markdown\n# New\n\n```sh\nmake\n```\n```\n", "# New\n\n```sh\nmake\n```\n"},
		{File{Name: "new.md"}, page, page},
		{File{Name: "new.md"}, "# Title\n```sh\nmake\n```", "# Title\n```sh\nmake\n```\n"},
		{File{Name: "status.txt"}, "unchanged", "unchanged\n"},
	} {
		got, err := c.file.FromReply(c.reply)
		Check(t, err)
		Equal(t, got, c.want)
	}
}

func TestAReplyThatSaysTheFileStays(t *testing.T) {
	for _, reply := range []string{
		"No changes are needed in this file.", "UNCHANGED", "NO_CHANGE", "```\nunchanged\n```", "```py\n# No changes needed\n```",
		"The file is already correct.", "This file doesn't need any changes.\n\nIt has no such call.", "(no changes)", "No changes are needed; it is fine.",
	} {
		for _, file := range []File{script, guide} {
			_, err := file.FromReply(reply)
			Equal(t, []any{reply, errors.Is(err, ErrNoChange)}, []any{reply, true})
		}
	}
}

func TestAReplyThatIsNoFile(t *testing.T) {
	for _, c := range []struct {
		file       File
		reply, why string
	}{
		{script, "```go\na", "does not end"},
		{script, "```\na\n```\nand\n```\nb\n```", "several code blocks"},
		{script, "```\n\n```", "empty"},
		{script, "I cannot help with that.", "no part of the file"},
		{script, "The function was looked at closely.", "no part of the file"},
		{script, "def f():\n    return 2\n\nLet me know if you need more.", "no part of the file"},
		{script, "a.py\ndef f():\n    return 2\n", "only names the file"},
		{script, "```diff\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a\n+b\n```", "a diff"},
		{script, "```py\ndef g(): pass\n```\nThe rest of the file is unchanged.", "only a part"},
		{script, "LGTM", "no part of the file"},
		{script, "The function `f()` already returns 1, so I left it alone (nothing to fix).", "no part of the file"},
		{script, "Run this:\n```bash\nsed -i s/1/5/ a.py\n```", "a command"},
		{script, "Use this, and keep everything else:\n```py\ndef f(): pass\n```", "only a part"},
		{class, "class A {\n  void a() { four(); }\n  // b() and c() are not changed\n}\n", "is left out"},
		{guide, "No typos found.", "no part of the file"},
		{guide, "Sure, I can do that.", "no part of the file"},
		{class, "class A {\n  void a() { four(); }\n  /* remaining methods */\n}\n", "is left out"},
		{class, "class A {\n  void a() { four(); }\n  // other methods\n}\n", "is left out"},
		{class, "class A {\n  void a() { four(); }\n  // ...\n}\n", "is left out"},
		{class, "class A {\n  void a() { four(); }\n  void b() { /* same as above */ }\n}\n", "is left out"},
	} {
		_, err := c.file.FromReply(c.reply)
		WantError(t, err, c.why)
	}
}

func TestPlaceholders(t *testing.T) {
	for _, line := range []string{
		"// ... rest of the file unchanged ...", "# ... existing code ...", "    # rest of the code remains the same", "/* rest unchanged */", "<!-- Rest of file -->",
		"// (keep the rest of the code as is)", "... (other methods omitted)", "// Existing code here", "# ... unchanged",
	} {
		WantError(t, Whole("", "a\n"+line+"\nb"), "is left out")
		Check(t, Whole(line, line))
	}
	for _, line := range []string{
		"...", "f(rest...)", "// The rest of the file defines helpers.", "# Unchanged files are skipped.", "// Other callers hold the lock.", `print("rest unchanged")`,
	} {
		Check(t, Whole("", line))
	}
	Check(t, Whole(class.Old, "class A {\n  void a() { one(); }\n  // Other methods\n  void b() { two(); }\n  void c() { three(); }\n}\n"))
	Check(t, Whole(class.Old, "class A {\n  // Callers must hold the lock, and no other.\n  void a() { one(); }\n}\n"))
}
