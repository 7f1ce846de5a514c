//go:build linux && kubernetes

package kubernetes

import (
	"slices"
	"strings"
	"testing"

	"understudy/executor/kubernetes/clustertest"
	. "understudy/internal/dev/testkit"
)

const (
	chart       = "../../images/chart"
	leastValues = `--set image=absent,secret=tokens,config.sandbox.image=checks,config.review.forge=github,config.review.repos[0].name=team/shop`
)

func TestTheChartsPodsAreRestrictedAndItsRoleHasNoMoreThanIsUsed(t *testing.T) {
	t.Parallel()
	n := clustertest.New(t)
	const all = leastValues + `,ollama.enabled=true,ollama.model=small:1b,ingress.host=bot.example.com,ingress.tlsSecret=tls,imagePullSecrets={registry}`
	n.Sh(`helm lint --strict ` + chart + ` ` + all + `; helm install bot ` + chart + ` ` + all)
	n.Await("bot ollama", `kubectl get pods -L app.kubernetes.io/component --no-headers 2>/dev/null | awk '{print $NF}' | sort | xargs`)
	WantText(t, n.Sh(`kubectl get configmap bot -o 'jsonpath={.data.config\.json}' | tr -d ' \n'`),
		`"backend":"kubernetes"`, `"image_pull_secrets":["registry"],"namespace":"`+n.Name+`"`)

	want := []string{"get pods/exec"}
	for _, right := range rights {
		want = append(want, strings.TrimSuffix(right.Verb+" "+right.Resource+"/"+right.Subresource, "/"))
	}
	const listed = `{{range $r := .rules}}{{range $v := .verbs}}{{range $r.resources}}{{$v}} {{.}}{{"\n"}}{{end}}{{end}}{{end}}`
	got := strings.Split(n.Sh(`kubectl get role bot -o go-template="$1"`, listed), "\n")
	Equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func TestTheChartNamesAValueThatIsMissing(t *testing.T) {
	t.Parallel()
	n := clustertest.New(t)
	for _, key := range []string{"image", "secret", "config.sandbox.image", "config.review.forge", "config.review.repos", "ollama.model"} {
		WantText(t, n.Sh(`! helm template `+chart+` `+leastValues+`,ollama.enabled=true,ollama.model=m --set "$1=null"`, key), "): "+key+" must ")
	}
}
