//go:build linux && kubernetes

package kubernetes

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"understudy/executor"
	"understudy/executor/kubernetes/clustertest"
	. "understudy/internal/dev/testkit"
	"understudy/internal/sys/fault"
)

// These tests need no node.

var nowhere = Cluster{NodeSelector: map[string]string{"pool": "none"}}

const sandboxes = `kubectl get pods -l understudy/role=sandbox`

// pending starts a container that no node takes, and returns once its pod is there.
func pending(t *testing.T, n clustertest.Namespace, b executor.Executor, spec executor.Spec) (failed <-chan error) {
	result := make(chan error, 1)
	before := n.Sh(sandboxes + ` -o name | wc -l`)
	go func() {
		_, err := b.Start(t.Context(), spec)
		result <- err
	}()
	n.Await(before, `echo $(($(`+sandboxes+` -o name | wc -l) - 1))`)
	return result
}

func TestAPodIsRestrictedAndAsksForWhatTheConfigSays(t *testing.T) {
	t.Parallel()
	n := clustertest.New(t)
	n.Sh(`echo '{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "'$NS'"}, "handler": "runsc"}' | kubectl apply -f -`)
	where := nowhere
	where.RuntimeClass, where.ImagePullSecrets, where.Tolerations = n.Name, []string{"registry"}, []Toleration{{Key: "checks", Operator: "Exists"}}
	b, spec := newBackend(t, n, Options{Cluster: where}), specFor(t, Dir(t))
	spec.Limits.CPUs, spec.GPUs = 1.5, []string{"GPU-1234", "nvidia.com/gpu", "amd.com/gpu"}
	failed := pending(t, n, b, spec)
	got := n.Sh(sandboxes+` -o jsonpath="$1"`, `{range .items[0].spec}{.automountServiceAccountToken} {.enableServiceLinks} {.activeDeadlineSeconds} `+
		`{.runtimeClassName} {.imagePullSecrets[0].name} {.tolerations[0].key} {.volumes[*].projected}{.containers[1].resources}{end}`)
	Equal(t, got, "false false 43200 "+n.Name+" registry checks "+
		`{"limits":{"amd.com/gpu":"1","cpu":"1500m","ephemeral-storage":"1152Mi","memory":"384Mi","nvidia.com/gpu":"2"},`+
		`"requests":{"amd.com/gpu":"1","cpu":"1500m","ephemeral-storage":"64Mi","memory":"384Mi","nvidia.com/gpu":"2"}}`)
	err := <-failed
	WantError(t, err, "no node can take the pod: ", "nodes")
	Equal(t, errors.Is(err, executor.ErrUnavailable), true)
	Check(t, b.Close())
	n.AwaitNoPod()
}

func TestWhatIsWrongWithTheClusterIsNamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		want   []string
	}{
		"a right": {`kubectl patch role bot --type json -p '[{"op": "replace", "path": "/rules/0/verbs", "value": ["watch"]}]'`,
			[]string{"you may not create pods, nor delete pods;"}},
		"no policy": {`kubectl delete networkpolicy bot-sandboxes`, []string{"lacks the NetworkPolicy understudy-sandboxes", `cannot create resource "networkpolicies"`}},
		"a way out": {`echo '{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "dns"},
			"spec": {"podSelector": {}, "egress": [{"ports": [{"port": 53}]}]}}' | kubectl apply -f -`, []string{"the NetworkPolicy dns gives a way out"}},
		"a quota": {`kubectl create quota full --hard pods=0; kubectl wait quota/full --for 'jsonpath={.status.hard.pods}=0'`, []string{"exceeded quota: full"}},
		"nothing": {``, []string{"no node can take the pod"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, where := clustertest.New(t), nowhere
			n.Sh(`helm install bot ` + chart + ` ` + leastValues + `; kubectl scale deploy bot --replicas 0; ` + c.script)
			where.Kubeconfig = n.As("bot")
			WantError(t, refusal(t, n, Options{Cluster: where}), c.want...)
		})
	}
}

func TestThePoliciesInTheDocsAreThoseThatAreNeeded(t *testing.T) {
	t.Parallel()
	n := clustertest.New(t)
	n.Sh(`sed -n '/^kind: NetworkPolicy/,/^$/p' ../../docs/how-to/kubernetes.md | sed '$d' | sed '$d' | kubectl apply -f -`)
	WantError(t, refusal(t, n, Options{Cluster: nowhere}), "no node can take the pod")
	Equal(t, n.Sh(`kubectl get networkpolicies -o name | wc -l`), "2")
}

func TestABusyServerDoesNotWaitForAQuotaThatIsTooSmall(t *testing.T) {
	t.Parallel()
	n := clustertest.New(t)
	n.Sh(`kubectl create quota small --hard limits.memory=300Mi,pods=9; kubectl wait quota/small --for 'jsonpath={.status.hard.pods}=9'`)
	err := refusal(t, n, Options{Options: executor.Options{Busy: true}})
	WantError(t, err, "exceeded quota: small")
	Equal(t, errors.Is(err, fault.OverLimit), true)
}

func TestWhatIsWrongWithTheConfigIsNamed(t *testing.T) {
	n, dir := clustertest.New(t), Dir(t)
	n.Sh(`cd "$1"; : >empty; echo '{' >broken; sed s/10.77.0.1:6443/127.0.0.1:1/ "$KUBECONFIG" >down; sed 's/"token": "/&x/' "$KUBECONFIG" >stranger`, dir)
	for want, where := range map[string]Cluster{
		"no such file":                   {Kubeconfig: dir + "/absent"},
		"there is no kubeconfig":         {Kubeconfig: dir + "/empty"},
		"broken":                         {Kubeconfig: dir + "/broken"},
		"does not answer":                {Kubeconfig: dir + "/down"},
		"refused the kubeconfig's cred":  {Kubeconfig: dir + "/stranger"},
		`context "other" does not exist`: {Context: "other"},
		`namespaces "absent" not found`:  {Namespace: "absent"},
		`RuntimeClass "kata" not found`:  {RuntimeClass: "kata"},
	} {
		WantError(t, refusal(t, n, Options{Cluster: where}), want)
	}
	_, err := newBackend(t, n, Options{Cluster: Cluster{Kubeconfig: dir + "/down"}}).Start(t.Context(), specFor(t, dir))
	WantError(t, err, "lies in the project")
	n.Sh(`cd "$1"; mkdir inner; cp "$KUBECONFIG" whole; kubectl config view --raw -o 'jsonpath={.users[0].user.token}' >inner/key
		sed 's|"token": "[^"]*"|"tokenFile": "inner/key"|' "$KUBECONFIG" >split`, dir)
	_, err = newBackend(t, n, Options{Cluster: Cluster{Kubeconfig: dir + "/split"}}).Start(t.Context(), specFor(t, dir+"/inner"))
	WantError(t, err, "inner/key opens the cluster, and lies in the project")
	mounting := specFor(t, Dir(t))
	mounting.Mounts = []string{dir}
	_, err = newBackend(t, n, Options{Cluster: Cluster{Kubeconfig: dir + "/whole"}}).Start(t.Context(), mounting)
	WantError(t, err, "whole opens the cluster", "sandbox.mounts")
	_, err = newBackend(t, n, Options{}).Start(t.Context(), executor.Spec{Scope: Scope(t, dir), Lasting: true})
	WantError(t, err, "may be evicted")
}

func TestAProjectCannotStandInForThePluginThatGivesCredentials(t *testing.T) {
	n, root, tools := clustertest.New(t), Dir(t), Dir(t)
	token := n.Sh(`kubectl config view --raw -o 'jsonpath={.users[0].user.token}'`)
	const credential = `{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "TOKEN"}}`
	Tree{"login": Executable + "#!/bin/sh\ntouch " + tools + "/wrong"}.Write(t, root)
	Tree{"login": Executable + "#!/bin/sh\necho $PWD $PATH >$0.saw; echo '" + strings.Replace(credential, "TOKEN", token, 1) + "'"}.Write(t, tools)
	n.Sh(`sed 's|"token": "[^"]*"|"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "login", "interactiveMode": "Never"}|' "$KUBECONFIG" >"$1"`, tools+"/config")
	rest := os.Getenv("PATH")
	t.Setenv("PATH", root+":"+tools+":"+rest)
	t.Chdir(root)
	a, err := connect(Cluster{Kubeconfig: tools + "/config"}, Scope(t, root))
	Check(t, err)
	Check(t, a.checkRights(t.Context()))
	saw := ReadTree(t, tools)
	Equal(t, []any{len(saw), saw["login.saw"]}, []any{3, "/ " + tools + ":" + rest + "\n"})
}

func TestADeadServersPodsGoAndALiveOnesStay(t *testing.T) {
	defer func(was time.Duration) { leaseLife = was }(leaseLife)
	leaseLife = 5 * time.Second
	n := clustertest.New(t)
	serve := func() (*cluster, string) {
		a, err := connect(Cluster{Kubeconfig: n.Kubeconfig, Namespace: n.Name}, Scope(t))
		Check(t, err)
		c := newCluster(a, Options{Cluster: nowhere, Image: clustertest.Busybox}, Scope(t))
		t.Cleanup(func() { Check(t, c.close()) })
		wanted := beaconPod(c.opts)
		owner, _, err := c.lease.hold(t.Context())
		Check(t, err)
		wanted.Name, wanted.OwnerReferences = newName(), append(wanted.OwnerReferences, owner)
		_, err = c.createPod(t.Context(), wanted)
		Check(t, err)
		return c, "pod/" + wanted.Name
	}
	_, living := serve()
	dead, _ := serve()
	dead.end()
	n.Await(living, `kubectl get pods -o name`)

	// One that had only slept finds that its lease is gone.
	was := dead.lease.job.UID
	owner, _, err := dead.lease.hold(context.Background())
	Check(t, err)
	Equal(t, owner.UID != was, true)
}

func TestAPodThatCouldNotBeDeletedGoesLater(t *testing.T) {
	defer func(was time.Duration) { leaseLife = was }(leaseLife)
	leaseLife = 5 * time.Second
	n := clustertest.New(t)
	n.Sh(`helm install bot ` + chart + ` ` + leastValues + `; kubectl scale deploy bot --replicas 0`)
	a, err := connect(Cluster{Kubeconfig: n.As("bot"), Namespace: n.Name}, Scope(t))
	Check(t, err)
	c := newCluster(a, Options{Cluster: nowhere, Image: clustertest.Busybox}, Scope(t))
	defer func() { Check(t, c.close()) }()
	allow := func(verbs, mayDelete string) {
		n.Sh(`kubectl patch role bot --type json -p '[{"op": "replace", "path": "/rules/0/verbs", "value": ` + verbs + `}]'`)
		n.Await(mayDelete, `kubectl auth can-i delete pods --as system:serviceaccount:$NS:bot || true`)
	}
	allow(`["create", "watch"]`, "no")
	kept, err := c.makePod(beaconPod(c.opts))
	Check(t, err)
	stray, err := c.makePod(beaconPod(c.opts))
	Check(t, err)
	WantError(t, stray.remove(), "forbidden")
	allow(`["create", "watch", "delete"]`, "yes")
	n.Await("pod/"+kept.name, `kubectl get pods -l understudy/role -o name`)
	Check(t, kept.remove())
}
