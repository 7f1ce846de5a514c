//go:build kubernetes

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"understudy/executor/kubernetes/clustertest"
	. "understudy/internal/dev/testkit"
)

// installedShop is a shop whose bot the chart has installed.
type installedShop struct {
	*shop
	clustertest.Namespace
}

const shopsValues = `image: %s
secret: tokens
storage: {className: ""}
config:
  sandbox: {image: %s, memory: 256MiB, disk: 256MiB}
  review:
    forge: gitea
    url: %s
    repos:
      - {name: owner/shop, no_model: true, checks: [sh test.sh]}
`

// volume is of a kind to which the kubelet applies fsGroup.
const volume = `{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": %q}, "spec": {
	"capacity": {"storage": "20Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": %q},
	"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["node1"]}]}]}}}}`

const botsPod = `kubectl get pods -l app.kubernetes.io/component=bot`

func installShop(t *testing.T) installedShop {
	n := clustertest.WithNodes(t)
	repository, token := newRepository(t, "10.77.0.1")
	s, disk := installedShop{repository, n}, os.Getenv("CLUSTER")+"/"+n.Name
	Check(t, os.Mkdir(disk, 0o755))
	s.Sh(`echo "$1" | kubectl apply -f -`, fmt.Sprintf(volume, n.Name, disk))
	s.Sh(`kubectl create secret generic tokens --from-literal GITEA_TOKEN="$1" --from-literal UNDERSTUDY_WEBHOOK_SECRET="$2" --from-literal UNDERSTUDY_HTTP_TOKEN=token`, token, shopsSecret)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.Sh(`kubectl get pods; kubectl logs deploy/bot --tail 60 || kubectl describe pods`))
		}
	})
	s.Sh(`echo "$1" | helm install bot ../../images/chart -f -; kubectl rollout status deploy/bot --timeout 90s`,
		fmt.Sprintf(shopsValues, clustertest.Understudy, clustertest.Debian, s.forge.URL))
	service := s.Sh(`kubectl get service bot -o 'jsonpath={.spec.clusterIP}'`) + ":3000"
	s.Await("200", `curl -so /dev/null -m 1 -w '%{http_code}' "$1/healthz" || true`, service)
	s.addWebhook(service)
	s.findBot()
	return s
}

func (s installedShop) findBot() {
	s.address = s.Sh(botsPod+` -o 'jsonpath={.items[0].status.podIP}'`) + ":3000"
}

// pid returns the bot's. This test has the cluster's PID namespace, so it sees no other.
func (s installedShop) pid() string { return s.Sh(`pgrep -f '^understudy review serve'`) }

func TestClusterTheChartReviewsPullRequests(t *testing.T) {
	s := installShop(t)
	WantText(t, s.Sh(`kubectl exec deploy/bot -- understudy doctor --config /etc/understudy/config.json || true`), "ok      rights", "ok      image", "ok      isolation")

	broken := s.push("change", "echo $(($1 - $2))")
	number := s.open("change")
	s.awaitVerdicts(broken, "failure")
	summaries, _ := s.botsComments(number)
	WantText(t, summaries[0], "1 finding")

	greedy := s.push("change", `perl -e 'push @all, "x" x (1 << 20) . $_ for 1 .. 900; sleep 20'`)
	s.await("a verdict", func() bool { return s.verdicts(greedy) != nil })
	summaries, _ = s.botsComments(number)
	WantText(t, summaries[0], "ran out of memory")
	Equal(t, strings.Contains(summaries[0], "sums"), false)

	s.Sh(`kubectl rollout restart deploy/bot; kubectl rollout status deploy/bot`)
	s.findBot()
	s.await("the bot", func() bool { return s.metrics() != "" })
	s.awaitVerdicts(s.push("change", "echo $(($2 + $1))"), "success")

	s.outlastLosses()
	s.Sh(`helm uninstall bot`)
	s.AwaitNoPod()
}

// deleteABusyPod holds a check in its sleep, so that the pod is lost before the check can end. The kubelet's mounts name the pod.
const deleteABusyPod = `pid=$(pgrep --newest --runstates S -xf 'sleep 0.5') && kill -STOP "$pid" 2>/dev/null || exit 0
	uid=$(grep -o -m 1 '/pods/[^/]*' "/proc/$pid/mountinfo" | head -1 | cut -d/ -f3)
	pod=$(kubectl get pods -o "jsonpath={.items[?(@.metadata.uid == '$uid')].metadata.name}")
	[ -n "$pod" ] && kubectl delete pod "$pod" --wait=false >/dev/null && echo deleted || true`

func (s installedShop) outlastLosses() {
	s.Sh(`kubectl create quota none --hard pods=1`) // which the beacon has, so that all are waiting at once
	heads, numbers := s.openMany()
	s.await("the webhooks", func() bool { return strings.Contains(s.metrics(), fmt.Sprintf(`{outcome="queued"} %d`, len(heads)+1)) })
	began, lease := time.Now(), s.Sh(`kubectl delete quota none >/dev/null; kubectl get jobs -o name`)
	s.await("some verdicts", func() bool { return s.metric("understudy_reviews_open") < float64(len(heads)) })
	s.Sh(`kill -9 "$1"`, s.pid())
	s.await("the bot", func() bool { return s.metrics() != "" })
	callsBefore := s.calls(0, "")
	losses := max(5, len(heads)/5)
	for range losses {
		s.Await("deleted", deleteABusyPod)
	}
	s.wantOneVerdictEach(heads, numbers)
	Equal(s, s.metric("understudy_review_retries_total") >= float64(losses), true)
	s.logCosts(callsBefore, time.Since(began))
	s.Await("", `kubectl get "$1" --ignore-not-found -o name`, lease)
	s.Await("beacon sandbox sandbox", `kubectl get pods -l understudy/role -L understudy/role --no-headers | awk '{print $NF}' | sort | xargs`)
}

// calls counts those of the bot's requests to the API server that match a pattern, and came after so many others.
func (s installedShop) calls(after float64, pattern string) float64 {
	return s.number(`grep "system:serviceaccount:$NS:bot" "$CLUSTER/audit.jsonl" | tail -n "+$(($1 + 1))" | grep -c -e "$2"`, fmt.Sprint(int(after)), pattern)
}

func (s installedShop) number(script string, args ...string) float64 {
	n, err := strconv.ParseFloat(s.Sh(script, args...), 64)
	Check(s, err)
	return n
}

func (s installedShop) metric(name string) float64 {
	return s.number(`echo "$1" | awk -v name="$2" 'index($1, name) == 1 {n += $NF} END {print n + 0}'`, s.metrics(), name)
}

// logCosts gives those since the bot's last start, for `make bench-cluster`.
func (s installedShop) logCosts(callsBefore float64, took time.Duration) {
	reviews, pid := s.metric("understudy_review_verdicts_total"), s.pid()
	cpu := s.number(`awk -v hz=$(getconf CLK_TCK) '{print ($14 + $15 + $16 + $17) / hz}' /proc/$1/stat`, pid)
	peak := s.number(`awk '/VmHWM/ {print $2 / 1024}' /proc/$1/status`, pid)
	calls, pods := s.calls(callsBefore, ""), s.calls(callsBefore, `"verb":"create".*"resource":"pods","namespace":"[^"]*","apiVersion"`)
	s.Logf("%v reviews since the kill, %v tried again, %.0f s in all. Each took %.2f s of CPU, %.0f API calls and %.1f pods. The peak was %.0f MB.",
		reviews, s.metric("understudy_review_retries_total"), took.Seconds(), cpu/reviews, calls/reviews, pods/reviews, peak)
}
