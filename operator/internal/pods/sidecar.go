package pods

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitshelf/gitshelf/cache/mailbox"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// IsServed reports whether a pod has the volume through which its node binds it.
func IsServed(pod *corev1.Pod) bool {
	return names.Volume(pod, names.PartAttribute, names.NodePart) != ""
}

// mountPath returns where a container has a whole volume, or "".
func mountPath(container corev1.Container, volume string) string {
	for _, mount := range container.VolumeMounts {
		if mount.Name == volume && mount.SubPath == "" {
			return mount.MountPath
		}
	}
	return ""
}

// AgentContainer returns the first of a pod's containers that has gitshelf's mounts, or the zero value.
func AgentContainer(pod *corev1.Pod) corev1.Container {
	node := names.Volume(pod, names.PartAttribute, names.NodePart)
	if at := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return mountPath(c, node) == sandbox.RunDir }); at >= 0 {
		return pod.Spec.Containers[at]
	}
	return corev1.Container{}
}

// CheckSidecar refuses a pod of someone else's making in which the sandbox would not work, or would lose work.
func CheckSidecar(pod *corev1.Pod, s *v1alpha1.Sandbox) error {
	lacks := func(what string) error {
		return refusal.Invalid("the pod %s lacks %s", pod.Name, what).Fix("make a new one with the snippet of docs/own-pods.md")
	}
	at := slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return slices.Contains(slices.Concat(c.Command, c.Args), sandbox.PodCommand) && slices.Contains(c.Command, "gitshelf-sandbox")
	})
	if at < 0 || *cmp.Or(pod.Spec.InitContainers[at].RestartPolicy, new(corev1.ContainerRestartPolicy)) != corev1.ContainerRestartPolicyAlways {
		return lacks("an init container with command: [gitshelf-sandbox, pod] and restartPolicy: Always")
	}
	sidecar, agent := pod.Spec.InitContainers[at], AgentContainer(pod)
	switch {
	case cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{}).RunAsUser == nil:
		return lacks("a securityContext.runAsUser, which the sidecar and the agent must share")
	case agent.Name == "":
		return lacks("a container with the sidecar's volumeMounts")
	case mountPath(sidecar, names.Volume(pod, names.PartAttribute, names.MailboxPart)) != mailbox.Dir:
		return lacks("the volume with part: mailbox at " + mailbox.Dir)
	case s.Spec.Project != "" && mountPath(sidecar, identityVolume(pod)) != names.TokenDir:
		return lacks("its projected token at " + names.TokenDir)
	}
	shared := []string{sandbox.RunDir, sandbox.WorkDir, sandbox.ScratchDir, sandbox.HomeDir}
	if s.Spec.Project != "" {
		shared = append(shared, sandbox.ProjectDir, names.TokenDir)
	}
	for _, slot := range s.Spec.Slots {
		dir := mountPath(sidecar, names.Volume(pod, names.RepoAttribute, slot.Repo))
		if dir == "" {
			return lacks("a mounted volume with repo: " + slot.Repo + ", for the slot " + slot.Name)
		}
		shared = append(shared, dir)
	}
	// The sidecar would save a folder that the agent does not write.
	for _, dir := range shared {
		if own := mountAt(sidecar, dir); own == "" || own != mountAt(agent, dir) {
			return lacks("one volume at " + dir + " in both " + sidecar.Name + " and " + agent.Name)
		}
	}
	return nil
}

// mountAt names what a container has at a path, or is "".
func mountAt(container corev1.Container, dir string) string {
	for _, mount := range container.VolumeMounts {
		if mount.MountPath == dir {
			return mount.Name + "/" + mount.SubPath
		}
	}
	return ""
}
