//go:build kubernetes

package kubernetes

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy/executor/internal/guest"
	"understudy/executor/internal/host"
	"understudy/executor/internal/oci"
)

// A pod's containers. Commands run in work, whose first process becomes the guest. In relay, the server writes
// the guest's files and runs what carries its protocol, so that no command can touch either.
const (
	workContainer  = "work"
	relayContainer = "relay"
)

const (
	guestDir  = "/.understudy/bin"
	passwd    = "/etc/passwd"
	group     = "/etc/group"
	gitConfig = host.EtcDir + "/gitconfig"
	// tempDir stands in for /tmp, which as a volume is not sticky. Ruby refuses such a one.
	tempDir = "/tmp/understudy"
)

const (
	idleScript = `trap exit TERM; while :; do sleep 3600 & wait; done`
	workScript = `trap exit TERM; until [ -e ` + guestDir + `/ready ]; do sleep 0.05 2>/dev/null || sleep 1; done; . ` + guestDir + `/start`
)

const (
	// podDeadline ends a pod that its server has lost track of.
	podDeadline = 12 * time.Hour
	// ownMemory lets the guest's watchdog end a command before the kernel ends the container.
	ownMemory   = 256 << 20
	relayMemory = 128 << 20
	leastCPU    = "100m"
)

func bytesOf(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }

// confined returns a container that meets the restricted Pod Security Standard.
func confined(name, image, script string) corev1.Container {
	return corev1.Container{
		Name: name, Image: image, Command: []string{"sh", "-c", script}, WorkingDir: "/", TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		Env:          []corev1.EnvVar{{Name: noGPUsVariable, Value: "void"}},
		VolumeMounts: []corev1.VolumeMount{{Name: "guest", MountPath: guestDir, ReadOnly: name == workContainer}},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// noGPUsVariable keeps an image from asking NVIDIA's runtime for every card, as CUDA's images do.
const noGPUsVariable = "NVIDIA_VISIBLE_DEVICES"

// basePod has only the relay's container.
func basePod(opts Options, role string, user host.User) *corev1.Pod {
	relay := confined(relayContainer, opts.Image, idleScript)
	relay.Resources = corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: bytesOf(relayMemory / 4)},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: bytesOf(relayMemory)},
	}
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: labelsFor(role), Annotations: map[string]string{"linkerd.io/inject": "disabled"}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{relay}, Volumes: []corev1.Volume{emptyVolume("guest")},
			RestartPolicy: corev1.RestartPolicyNever, ActiveDeadlineSeconds: new(int64(podDeadline.Seconds())), TerminationGracePeriodSeconds: new(int64(1)),
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			DNSPolicy: corev1.DNSNone, DNSConfig: &corev1.PodDNSConfig{Nameservers: []string{guest.NameServer}},
			NodeSelector: opts.NodeSelector, OS: &corev1.PodOS{Name: corev1.Linux},
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(user.UID)), RunAsGroup: new(int64(user.GID)),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
	for _, t := range opts.Tolerations {
		p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{
			Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect), TolerationSeconds: t.Seconds,
		})
	}
	for _, name := range opts.ImagePullSecrets {
		p.Spec.ImagePullSecrets = append(p.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return p
}

func emptyVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

func beaconPod(opts Options) *corev1.Pod {
	return basePod(opts, roleBeacon, host.User{UID: 1000, GID: 1000})
}

// pod returns one for commands.
func (s shape) pod(opts Options) *corev1.Pod {
	p := basePod(opts, roleSandbox, s.user)
	work := confined(workContainer, opts.Image, workScript)
	if work.Resources = s.resources(); len(s.gpus) > 0 { // the device plugin sets that variable
		work.Env = nil
	}
	s.addFolders(p, &work)
	s.addFiles(p, &work)
	p.Spec.Containers = append(p.Spec.Containers, work)
	p.Spec.Hostname, p.Spec.HostAliases = host.Hostname, []corev1.HostAlias{{IP: "127.0.0.1", Hostnames: []string{host.Hostname}}}
	p.Spec.SecurityContext.Sysctls = []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}} // for the guest's name server
	if opts.RuntimeClass != "" {
		p.Spec.RuntimeClassName = &opts.RuntimeClass
	}
	return p
}

// resources asks for all the memory that a command may use, so that no node takes more pods than it can hold.
func (s shape) resources() corev1.ResourceRequirements {
	requests, limits := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(leastCPU)}, corev1.ResourceList{}
	if s.limits.Memory > 0 {
		limits[corev1.ResourceMemory] = bytesOf(s.limits.Memory + ownMemory)
	}
	if s.limits.CPUs > 0 {
		limits[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(s.limits.CPUs*1000), resource.DecimalSI)
	}
	for _, name := range s.gpus {
		count := limits[corev1.ResourceName(name)]
		limits[corev1.ResourceName(name)] = *resource.NewQuantity(count.Value()+1, resource.DecimalSI)
	}
	maps.Copy(requests, limits)
	if disk := s.limits.Disk; disk > 0 { // the copy counts here, though not against sandbox.disk
		requests[corev1.ResourceEphemeralStorage], limits[corev1.ResourceEphemeralStorage] = bytesOf(disk), bytesOf(2*disk+1<<30)
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

func (s shape) addFolders(p *corev1.Pod, work *corev1.Container) {
	name := func(i int) string { return fmt.Sprint("folder", i) }
	for i, dir := range s.volumes {
		p.Spec.Volumes = append(p.Spec.Volumes, emptyVolume(name(i)))
		work.VolumeMounts = append(work.VolumeMounts, corev1.VolumeMount{Name: name(i), MountPath: dir})
	}
	for _, link := range slices.Sorted(maps.Keys(s.aliases)) {
		i, _ := s.volumeOf(s.aliases[link])
		below := strings.TrimPrefix(s.aliases[link][len(s.volumes[i]):], "/")
		work.VolumeMounts = append(work.VolumeMounts, corev1.VolumeMount{Name: name(i), MountPath: link, SubPath: below})
	}
	shm := emptyVolume("shm")
	shm.EmptyDir.Medium, shm.EmptyDir.SizeLimit = corev1.StorageMediumMemory, new(bytesOf(oci.SharedMemory(s.limits)))
	p.Spec.Volumes = append(p.Spec.Volumes, shm)
	work.VolumeMounts = append(work.VolumeMounts, corev1.VolumeMount{Name: shm.Name, MountPath: "/dev/shm"})
}

// addFiles puts those over the image's that must be in /etc itself. They come from annotations, which takes no further right.
func (s shape) addFiles(p *corev1.Pod, work *corev1.Container) {
	// A root that is itself a volume belongs to root, which git would not trust.
	const gitStub = "[include]\n\tpath = " + gitConfig + "\n[safe]\n\tdirectory = *\n"
	files := &corev1.DownwardAPIVolumeSource{}
	for _, file := range [][2]string{{passwd, s.passwd}, {group, s.group}, {host.GitConfig, gitStub}} {
		name := path.Base(file[0])
		annotation := "understudy/" + name
		p.Annotations[annotation] = file[1]
		from := &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + annotation + "']"}
		files.Items = append(files.Items, corev1.DownwardAPIVolumeFile{Path: name, FieldRef: from})
		work.VolumeMounts = append(work.VolumeMounts, corev1.VolumeMount{Name: "etc", MountPath: file[0], SubPath: name, ReadOnly: true})
	}
	p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "etc", VolumeSource: corev1.VolumeSource{DownwardAPI: files}})
}
