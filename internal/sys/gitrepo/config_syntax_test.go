package gitrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestAConfigIsReadAsGitReadsIt also has git read what is written back.
func TestAConfigIsReadAsGitReadsIt(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	file := filepath.Join(t.TempDir(), "config")
	byGit := func(content []byte) (string, bool) {
		if err := os.WriteFile(file, content, 0o600); err != nil {
			t.Fatal(err)
		}
		out, err := exec.Command("git", "config", "--file", file, "--list", "-z").Output()
		entries := strings.SplitAfter(string(out), "\x00")
		for i, entry := range entries {
			if entry != "" && !strings.Contains(entry, "\n") {
				entries[i] = strings.TrimSuffix(entry, "\x00") + "\ntrue\x00"
			}
		}
		return strings.Join(entries, ""), err == nil
	}
	headers := rapid.SampledFrom([]string{"[core]", "[Branch.Main]", `[a "B c"]`, `[a.b "c\"\\\d"]`, "[a-1]x=1", "[a b]", "[]", "[a"})
	keys := rapid.SampledFrom([]string{"\tKey = ", "k-2=", "flag", "# note", "; note", "1x = ", "a_b = "})
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"v", " ", `" q;# "`, `\n`, `\t`, `\\`, `\"`, "\\\n", "#c", "é", `\x`, `"`}), 0, 4)
	line := rapid.Custom(func(t *rapid.T) string {
		return keys.Draw(t, "key") + strings.Join(words.Draw(t, "words"), "") + rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
	})
	config := rapid.Custom(func(t *rapid.T) string {
		return headers.Draw(t, "header") + "\n" + strings.Join(rapid.SliceOfN(line, 0, 2).Draw(t, "lines"), "")
	})
	for seed := range 300 {
		content := config.Example(seed)
		want, isValid := byGit([]byte(content))
		options, err := parseConfig([]byte(content))
		if isValid != (err == nil) {
			t.Fatalf("%q: git takes it: %t; the error here: %v", content, isValid, err)
		}
		var got strings.Builder
		for _, o := range options {
			got.WriteString(strings.TrimSuffix(o.section+"."+o.subsection, ".") + "." + o.key + "\n" + o.value + "\x00")
		}
		if again, _ := byGit(encodeConfig(options)); isValid && (got.String() != want || again != want) {
			t.Fatalf("%q: git reads %q; here it is %q, and written back %q", content, want, got.String(), again)
		}
	}
}
