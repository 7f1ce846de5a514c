package rank

import (
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestBest(t *testing.T) {
	items := []Text{
		{Title: "Tags", Body: "tag the release"}, {Title: "Usage", Body: "the staged file, the file, the file"}, {Title: "Staging files"},
		{Title: "runTests"}, {Title: "安装说明"}, {Title: "Configuration"},
	}
	for query, want := range map[string][]string{
		"how do I stage a file": {"Staging files", "Usage"}, "running a test": {"runTests"}, "安装": {"安装说明"}, "CONFIGURE": {"Configuration"}, "zebra": nil, "": nil,
	} {
		var got []string
		for _, hit := range Best(query, items, func(t Text) Text { return t }) {
			got = append(got, hit.Item.Title)
		}
		Equal(t, got, want)
	}
}
