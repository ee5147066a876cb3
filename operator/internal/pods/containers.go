package pods

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/internal/inpod"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// publisherUser is that of gitshelf's image.
const publisherUser = 65532

// publisherResources let it idle for next to nothing, and index a large push.
// The limits are there for the quotas that demand some.
var publisherResources = corev1.ResourceRequirements{
	Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("5m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
	Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("1Gi")},
}

func unprivileged() *corev1.SecurityContext {
	return &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
}

func (b builder) agentContainer() corev1.Container {
	s := b.sandbox.Spec
	mounts := b.agentMounts()
	if b.servesAgent() {
		mounts = append(mounts, corev1.VolumeMount{Name: channelVolume, MountPath: path.Dir(inpod.Socket), ReadOnly: true})
	}
	for _, volume := range s.PodTemplate.Volumes {
		mounts = append(mounts, corev1.VolumeMount{
			Name: ownVolumePrefix + volume.Name, MountPath: volume.MountPath, SubPath: volume.SubPath, ReadOnly: volume.ReadOnly,
		})
	}
	return corev1.Container{
		Name: names.AgentContainer, Image: s.Image, ImagePullPolicy: s.PodTemplate.ImagePullPolicy, Command: []string{names.Helper, sandbox.PodCommand},
		Env:        lastOfEach(slices.Concat([]corev1.EnvVar{{Name: "HOME", Value: sandbox.HomeDir}}, s.Env, literals(b.spec(b.cacheDir).Env(sandbox.SpecFile)))),
		WorkingDir: sandbox.WorkDir, VolumeMounts: mounts, Resources: s.Resources, SecurityContext: unprivileged(),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

// publisherContainers returns the one, or none if no slot is pushed. It shares
// no process namespace with the agent, and no volume that the agent can write.
func (b builder) publisherContainers() []corev1.Container {
	pushed := b.pushedSlots()
	if len(pushed) == 0 {
		return nil
	}
	mounts := append(b.cacheMounts(pushed),
		corev1.VolumeMount{Name: publisherVolume, MountPath: inpod.PublisherDir},
		corev1.VolumeMount{Name: publisherVolume, MountPath: "/tmp", SubPath: "tmp"})
	for i, secret := range PushSecrets(b.sandbox) {
		mounts = append(mounts, corev1.VolumeMount{Name: pushVolume(i), MountPath: path.Join(inpod.SecretsDir, secret), ReadOnly: true})
	}
	// It has the authority, and the token with which the publisher reports events.
	mounts = append(mounts, b.runMounts()...)
	// Under idle, which waits for the orphans that a first process inherits.
	command := []string{names.Helper, "idle", names.Operator, inpod.ServeAgentCommand}
	env := []string{inpod.OrdersVariable + "=" + asJSON(b.orders())}
	if b.servesAgent() {
		mounts = append(mounts, corev1.VolumeMount{Name: channelVolume, MountPath: path.Dir(inpod.Socket)})
		for i, slot := range pushed {
			if record := b.sandbox.Annotations[names.PushRecord(slot.Name)]; record != "" {
				env = append(env, inpod.RecordVariable(i)+"="+record)
			}
		}
	}
	security := unprivileged()
	security.RunAsUser, security.ReadOnlyRootFilesystem = new(int64(publisherUser)), new(true)
	return []corev1.Container{{
		Name: names.PublisherContainer, Image: b.Image, ImagePullPolicy: b.PullPolicy, Command: command,
		Env: slices.Concat(b.PublisherEnv, literals(env)), VolumeMounts: mounts,
		Resources: publisherResources, SecurityContext: security,
	}}
}

func literals(pairs []string) (env []corev1.EnvVar) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env = append(env, corev1.EnvVar{Name: name, Value: names.Literal(value)})
	}
	return env
}

func lastOfEach(env []corev1.EnvVar) (kept []corev1.EnvVar) {
	for i, variable := range env {
		if !slices.ContainsFunc(env[i+1:], func(later corev1.EnvVar) bool { return later.Name == variable.Name }) {
			kept = append(kept, variable)
		}
	}
	return kept
}
