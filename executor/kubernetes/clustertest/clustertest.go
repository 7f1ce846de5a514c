// Package clustertest gives tests a namespace of the cluster that .ci/cluster has started, and kubectl and helm to judge by.
package clustertest

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"understudy/internal/dev/testkit"
)

// The images that the nodes have.
const (
	Debian     = "local/debian:1"
	Busybox    = "local/busybox:1"
	Empty      = "local/empty:1"
	Foreign    = "local/foreign:1" // its shell is not for this processor
	Understudy = "local/understudy:1"
)

// Namespace enforces the restricted Pod Security Standard.
type Namespace struct {
	t                *testing.T
	Name, Kubeconfig string
}

// New skips the test where there is no such cluster. It never uses the user's own.
func New(t *testing.T) Namespace {
	t.Helper()
	n := Namespace{t: t, Name: "test-" + strings.ToLower(rand.Text()[:8]), Kubeconfig: os.Getenv("TEST_KUBECONFIG")}
	if n.Kubeconfig == "" {
		testkit.Absent(t, "TEST_KUBECONFIG names no cluster; see .ci/cluster")
	}
	n.Sh(`kubectl create namespace $NS; kubectl label namespace $NS pod-security.kubernetes.io/enforce=restricted`)
	t.Cleanup(func() { n.Sh(`kubectl delete namespace $NS --wait=false`) })
	n.Await("default", `kubectl get serviceaccounts -o name | cut -d/ -f2`)
	return n
}

// WithNodes is New for a test whose pods must run.
func WithNodes(t *testing.T) Namespace {
	t.Helper()
	if os.Getenv("TEST_NODES") == "0" {
		t.Skip("the cluster has no node")
	}
	return New(t)
}

// Sh runs a script in which kubectl and helm act in the namespace, which is $NS. It returns the output, trimmed.
func (n Namespace) Sh(script string, args ...string) string {
	n.t.Helper()
	const prelude = `NS=$1; export KUBECONFIG=$2; shift 2
		kubectl() { command kubectl -n $NS "$@"; }
		helm() { command helm -n $NS "$@"; }
		`
	return strings.TrimSpace(testkit.Shell(n.t, ".", prelude+script, append([]string{n.Name, n.Kubeconfig}, args...)...))
}

// Await runs a script until it prints want.
func (n Namespace) Await(want, script string, args ...string) {
	n.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		got := n.Sh(script, args...)
		if got == want {
			return
		} else if time.Now().After(deadline) {
			n.t.Fatalf("%s: waited in vain for %q; it prints %q", script, want, got)
		}
	}
}

// AwaitNoPod waits until none of a server's pods and jobs is left.
func (n Namespace) AwaitNoPod() {
	n.t.Helper()
	n.Await("", `kubectl get pods,jobs -l understudy/role -o name`)
}

// As returns a kubeconfig for one of the namespace's service accounts.
func (n Namespace) As(account string) string {
	n.t.Helper()
	file := testkit.Dir(n.t) + "/kubeconfig"
	n.Sh(`token=$(kubectl create token "$1"); cp "$KUBECONFIG" "$2"; KUBECONFIG=$2 kubectl config set-credentials admin --token "$token"`, account, file)
	return file
}
