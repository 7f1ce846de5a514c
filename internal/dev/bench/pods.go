//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	. "understudy/internal/dev/testclient"
)

// benchPods runs only on the cluster of .ci/cluster, never on the user's own.
func benchPods() {
	kubeconfig := os.Getenv("TEST_KUBECONFIG")
	if kubeconfig == "" {
		log.Print("pods: that takes `make bench-cluster`")
		return
	}
	const image, rounds = "local/debian:1", 7
	root := repository(2000)
	kubectl := func(args ...string) []string { return append([]string{"kubectl", "--kubeconfig", kubeconfig}, args...) }
	Check(Run(root, kubectl("run", "idle", "--image", image, "--", "sleep", "3600")...))
	Check(Run(root, kubectl("wait", "--for", "condition=Ready", "pod/idle")...))
	defer func(was time.Duration) { pause = was }(pause)
	pause = 3 * time.Second

	env := []string{"UNDERSTUDY_SANDBOX_BACKEND=kubernetes", "UNDERSTUDY_SANDBOX_IMAGE=" + image, "UNDERSTUDY_SANDBOX_KUBERNETES_KUBECONFIG=" + kubeconfig}
	warm, cold := serve(root, env...), serve(root, append(env, "UNDERSTUDY_SANDBOX_PRESTART=0")...)
	defer warm.Stop()
	defer cold.Stop()
	pods := 0
	runBare := func(args ...string) (name string) {
		pods++
		name = fmt.Sprint("bare", pods)
		Check(Run(root, kubectl(append([]string{"run", name, "--image", image, "--restart", "Never"}, args...)...)...))
		return name
	}
	whole := timed(func() { runBare("--attach", "--rm", "--", "true") })
	ready := timed(func() {
		Check(Run(root, kubectl("wait", "--for", "condition=Ready", "pod/"+runBare("--", "sleep", "3"))...))
	})
	typed := peer(root, slices.Concat([]string{"env", "XDG_STATE_HOME=" + scratch}, env, []string{*binary, "exec", "--", "true"})...)
	ms := medians(rounds, timed(func() { warm.run("true") }), peer(root, kubectl("exec", "idle", "--", "true")...), timed(func() { cold.run("true") }), typed, whole, ready)
	inWarm, inIdle, inNew, asTyped, bareWhole, bareReady := ms[0], ms[1], ms[2], ms[3], ms[4], ms[5]
	compare("`true`, 2,000 files, in a warm pod", inWarm, "`kubectl exec`", inIdle, "under 300 ms, and within 2 times", min(300, 2*inIdle))
	compare("the same in a new pod", inNew, "`kubectl run --attach --rm`", bareWhole, "within 1.3 times", 1.3*bareWhole)
	compare("the same, typed as `understudy exec -- true`", asTyped, "`kubectl run --attach --rm`", bareWhole, "within 1.3 times", 1.3*bareWhole)
	compare("in a new pod, against a start alone", inNew, "a bare pod, until it is ready", bareReady, "within 1.3 times", 1.3*bareReady)
}
