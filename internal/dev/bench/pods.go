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
	bare := timed(func() {
		pods++
		name := fmt.Sprint("bare", pods)
		Check(Run(root, kubectl("run", name, "--image", image, "--restart", "Never", "--", "sleep", "3")...))
		Check(Run(root, kubectl("wait", "--for", "condition=Ready", "pod/"+name)...))
	})
	typed := peer(root, slices.Concat([]string{"env", "XDG_STATE_HOME=" + scratch}, env, []string{*binary, "exec", "--", "true"})...)
	ms := medians(rounds, timed(func() { warm.run("true") }), timed(func() { cold.run("true") }), peer(root, kubectl("exec", "idle", "--", "true")...), bare, typed)
	compare("`true`, 2,000 files, in a warm pod", ms[0], "`kubectl exec`", ms[2], "under 300 ms, and within 2 times", min(300, 2*ms[2]))
	compare("`true`, 2,000 files, in a new pod", ms[1], "a bare pod, until it is ready", ms[3], "within 1.3 times", 1.3*ms[3])
	compare("the same, typed as `understudy exec -- true`", ms[4], "the same", ms[3], "within 1.3 times", 1.3*ms[3])
}
