package config

import (
	"testing"

	"understudy/executor/kubernetes"
	. "understudy/internal/dev/testkit"
)

func TestAClusterIsNamedInTheFileInAProjectOrInAVariable(t *testing.T) {
	t.Setenv("UNDERSTUDY_SANDBOX_KUBERNETES_CONTEXT", "work")
	c, err := loadText(t, `
sandbox:
  kubernetes:
    namespace: all
    node_selector: {kubernetes.io/arch: arm64, spot: true}
    tolerations: [{key: spot, operator: Exists, tolerationSeconds: 5}]
projects:
  - {path: /bare}
  - path: /p
    sandbox: {backend: kubernetes, image: checks, kubernetes: {namespace: own, context: other, node_selector: {pool: p}}}
`)
	Check(t, err)
	want := kubernetes.Cluster{
		Context: "work", Namespace: "all", NodeSelector: map[string]string{"kubernetes.io/arch": "arm64", "spot": "true"},
		Tolerations: []kubernetes.Toleration{{Key: "spot", Operator: "Exists", Seconds: new(int64(5))}},
	}
	Equal(t, c.For("/bare").Sandbox.Choice("").Cluster, want)
	want.Namespace, want.NodeSelector = "own", map[string]string{"pool": "p"}
	Equal(t, c.For("/p").Sandbox.Choice("").Cluster, want)
}

func TestWhatAClusterCannotTakeIsRefused(t *testing.T) {
	for sandbox, want := range map[string]string{
		"backend: kubernetes":                           "sandbox.image must name one",
		"backend: kubernetes, image: a, runtime: runsc": "runtime_class",
		"kubernetes: {nodeSelector: {a: b}}":            "sandbox.kubernetes.node_selector",
		"kubernetes: {tolerations: [{keys: a}]}":        "unknown key",
	} {
		_, err := loadText(t, "sandbox: {"+sandbox+"}")
		WantError(t, err, want)
	}
}
