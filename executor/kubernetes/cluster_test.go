//go:build linux && kubernetes

package kubernetes

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"understudy/executor"
	"understudy/executor/internal/suite"
	"understudy/executor/kubernetes/clustertest"
	. "understudy/internal/dev/testkit"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// These tests need nodes: `make test-cluster`.

func TestClusterSuite(t *testing.T) {
	n := clustertest.WithNodes(t)
	b := newBackend(t, n, Options{Options: executor.Options{Busy: true, Prestart: 2}})
	suite.Run(t, b, executor.Info{Backend: Name, Staging: executor.Copy, Image: clustertest.Debian})
	Check(t, b.Close())
	n.AwaitNoPod()
}

func TestClusterAnyImageWithAShellOnAnyNode(t *testing.T) {
	n := clustertest.WithNodes(t)
	t.Setenv("PATH", strings.ReplaceAll(os.Getenv("PATH"), "bin/cluster", "absent")) // so that the guest brings its loader and libc
	for _, node := range strings.Fields(n.Sh(`kubectl get nodes -o 'jsonpath={..metadata.name}'`)) {
		where := Cluster{NodeSelector: map[string]string{"kubernetes.io/hostname": node}}
		b := start(t, newBackend(t, n, Options{Cluster: where, Image: clustertest.Busybox}), specFor(t, Dir(t)))
		Equal(t, b.sh(`echo $FROM_IMAGE $PATH $(whoami) $(hostname); ! env | grep KUBERNETES; ! touch /.understudy/bin/loader 2>/dev/null; kill -9 -1 2>/dev/null || true`), "yes /bin user understudy\n")
		b.sh(`! test -e /var/run/secrets`)
	}
}

func TestClusterAProjectMayLieAnywhere(t *testing.T) {
	n := clustertest.WithNodes(t)
	b := newBackend(t, n, Options{})
	for _, parent := range []string{"/root", "/home", "/opt", "/"} {
		root, err := os.MkdirTemp(parent, "understudy-test-")
		Check(t, err)
		defer os.RemoveAll(root)
		alias := root + "-link"
		Check(t, os.Symlink(root, alias))
		defer os.Remove(alias)
		Shell(t, root, `echo old >a; git init -q; git add a`)
		c := start(t, b, specFor(t, alias))
		Equal(t, c.sh(`git status --short; echo new >`+alias+`/a`), "A  a\n")
		diff, err := c.Changes(t.Context(), executor.DiffOptions{Save: state.Digest, MaxFileBytes: 100})
		Check(t, err)
		Equal(t, []any{len(diff.Entries), diff.Entries[0].Path}, []any{1, "a"})
	}
}

func TestClusterWhatCannotStartIsNamed(t *testing.T) {
	n := clustertest.WithNodes(t)
	class := func(handler string) Cluster {
		n.Sh(`echo '{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "'$1'"}, "handler": "'$1'"}' | kubectl apply -f -`, handler)
		return Cluster{RuntimeClass: handler}
	}
	WantError(t, refusal(t, n, Options{Image: "127.0.0.1:1/absent"}), "the image 127.0.0.1:1/absent cannot be pulled", "connection refused")
	WantError(t, refusal(t, n, Options{Image: clustertest.Empty}), "has no shell")
	WantError(t, refusal(t, n, Options{Image: clustertest.Foreign}), "exec format error")
	WantError(t, refusal(t, n, Options{Cluster: class("unknown")}), `no runtime for "unknown"`)
	Check(t, refusal(t, n, Options{Cluster: class("other")}))
	spec := specFor(t, Dir(t))
	spec.Limits.Memory = 1 << 50
	_, err := newBackend(t, n, Options{}).Start(t.Context(), spec)
	WantError(t, err, "no node can take the pod", "Insufficient memory")
}

func TestClusterAPodThatIsTakenAwayIsNoFailedCommand(t *testing.T) {
	n := clustertest.WithNodes(t)
	b := newBackend(t, n, Options{})
	const pod = `pod=$(` + sandboxes + ` --no-headers | awk '$3 == "Running" {print $1}'); `
	for want, script := range map[string]string{
		"was deleted": `kubectl delete pod $pod --wait=false`,
		"was evicted": `echo '{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "'$pod'"}}' | kubectl create --raw /api/v1/namespaces/$NS/pods/$pod/eviction -f -`,
		"ran out of memory": `id=$(kubectl get pod $pod -o 'jsonpath={.status.containerStatuses[1].containerID}' | cut -d/ -f3)
			for limit in /sys/fs/cgroup/memory/k8s.io/$id/memory.limit_in_bytes /sys/fs/cgroup/k8s.io/$id/memory.max; do
				[ ! -e $limit ] || { echo 1000 >/proc/$(head -1 ${limit%/*}/cgroup.procs)/oom_score_adj; echo 32M >$limit; }; done`,
	} {
		c := start(t, b, specFor(t, Dir(t)))
		_, err := c.disturb(`echo go; sleep 3; head -c 60000000 /dev/zero >/dev/shm/full; sleep 60`, func() { n.Sh(pod + script) })
		WantError(t, err, want)
		Equal(t, []bool{errors.Is(err, executor.ErrLost), errors.Is(err, fault.Unavailable)}, []bool{true, want != "ran out of memory"})
		_, err = c.Changes(t.Context(), executor.DiffOptions{})
		WantError(t, err, want)
		Check(t, c.Close())
	}
}

func TestClusterAWarmPodHasTheFilesAndNoLogHasAny(t *testing.T) {
	n, root := clustertest.WithNodes(t), Dir(t)
	secret, plain := rand.Text(), rand.Text()
	Tree{"same": plain, "edited": "old", "gone": "x", "later.txt": "x", ".env": secret}.Write(t, root)
	Shell(t, root, `git init -q; git add .; git commit -qm first`)
	time.Sleep(50 * time.Millisecond) // a file that has only just changed is always sent
	b := newBackend(t, n, Options{Options: executor.Options{Prestart: 1}}).(backend)
	b.Expect(specFor(t, root))
	Equal(t, len(b.Waiting()), 1)
	inPod := func(script string) string {
		return n.Sh(`kubectl exec -c work $(`+sandboxes+` -o name) -- sh -c "cd $1; $2"`, root, script)
	}
	const sent = `stat -c %i.%z same`
	before := inPod(sent)
	Equal(t, inPod(`git log -p | grep -c `+secret+`; grep -rl `+secret+` . | wc -l`), "0\n0")

	Shell(t, root, `printf new >edited; rm gone; mv later.txt later.key`)
	c := start(t, b, specFor(t, root))
	Equal(t, c.sh(`ls; cat edited same; echo; `+sent), "edited\nsame\nnew"+plain+"\n"+before+"\n")
	Equal(t, n.Sh(`kubectl logs --all-containers $(`+sandboxes+` -o name)`), "")
}

func TestClusterNothingGetsOutAndAChangedPolicyIsNoticed(t *testing.T) {
	n, root := clustertest.WithNodes(t), Dir(t)
	b := newBackend(t, n, Options{Options: executor.Options{Prestart: 1}}).(backend)
	const api = `curl -ksm 2 https://10.78.0.1 >/dev/null && echo reached || echo no`
	Equal(t, start(t, b, specFor(t, root)).sh(api), "no\n")

	b.Expect(specFor(t, root))
	Equal(t, len(b.Waiting()), 1)
	n.Sh(`kubectl delete networkpolicy --all`)
	n.Await("reached", `kubectl exec $(kubectl get pods -l understudy/role=beacon -o name) -- sh -c "$1"`, api)
	_, err := b.runtime.cluster.api.ensurePolicies(t.Context()) // as the start of another pod does
	Check(t, err)
	_, err = b.Start(t.Context(), specFor(t, root))
	WantError(t, err, "NetworkPolicy")

	n.Sh(`kubectl delete pod -l understudy/role=beacon`)
	Equal(t, start(t, b, specFor(t, root)).sh(api), "no\n")
}

func TestClusterANamespaceMayDenyAllByDefault(t *testing.T) {
	n := clustertest.WithNodes(t)
	n.Sh(`echo '{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "none"},
		"spec": {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}}' | kubectl apply -f -`)
	b := newBackend(t, n, Options{})
	for range 3 { // on either node
		start(t, b, specFor(t, Dir(t)))
	}
	Equal(t, n.Sh(sandboxes+` -o 'jsonpath={..nodeSelector.kubernetes\.io/arch}' | wc -w`), "2")
}

func TestClusterABusyServerWaitsForRoom(t *testing.T) {
	n := clustertest.WithNodes(t)
	n.Sh(`kubectl create quota two --hard pods=2; kubectl wait quota/two --for 'jsonpath={.status.hard.pods}=2'`)
	b := newBackend(t, n, Options{Options: executor.Options{Busy: true, Prestart: 2}})
	var all sync.WaitGroup
	for i := range 3 {
		spec := specFor(t, Dir(t))
		all.Go(func() {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				Equal(t, start(t, b, spec).sh(`ls /tmp/used 2>/dev/null || touch /tmp/used; sleep 4`), "")
			})
		})
	}
	all.Wait()
}

func TestUnenforcedPolicyIsRefusedBeforeAnythingIsSent(t *testing.T) {
	if os.Getenv("TEST_ENFORCE") != "no" {
		t.Skip("the cluster enforces NetworkPolicy")
	}
	n := clustertest.WithNodes(t)
	WantError(t, refusal(t, n, Options{}), "the cluster does not enforce NetworkPolicy")

	// A firewall between the pods is no proof.
	n.Sh(`iptables -I FORWARD -s 10.79.0.0/16 -j DROP`)
	WantError(t, refusal(t, n, Options{}), "the isolation could not be proved", "cannot reach ours")
	n.Sh(`iptables -D FORWARD -s 10.79.0.0/16 -j DROP`)

	// This stands for a plugin that acts only some seconds after a pod has started.
	const enforce = `for ip in $(kubectl get pods -l understudy/role=beacon -o 'jsonpath={..status.podIP}'); do
		iptables $1 FORWARD -d $ip -p tcp --syn -j DROP; done`
	late := time.AfterFunc(5*time.Second, func() { n.Sh(enforce, "-I") })
	defer late.Stop()
	c := start(t, newBackend(t, n, Options{}), executor.Spec{Scope: Scope(t, Dir(t)), Limits: policy.Limits{}})
	Equal(t, late.Stop(), false)

	// And this for one that shuts the way only for a moment.
	_, err := c.disturb(`echo go; sleep 60`, func() { n.Sh(enforce, "-D") })
	WantError(t, err, "does not enforce NetworkPolicy")
}
