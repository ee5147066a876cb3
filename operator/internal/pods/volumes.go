package pods

import (
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/internal/claim"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// The keys of a sandbox's own Secret.
const (
	TokenKey = "token"
	CAKey    = "ca.pem"
)

const (
	runVolume       = "run"
	binVolume       = "bin"
	shelfVolume     = "shelf"
	publisherVolume = "publisher"
	// channelVolume holds the socket on which the agent asks the publisher.
	channelVolume = "channel"
	// readerVolume, at readerDir, holds the socket through which the agent reads other repositories.
	readerVolume = "reader"
	readerDir    = "/var/run/gitshelf-reader"
	// ownVolumePrefix keeps a template's volume from taking the place of one of ours.
	ownVolumePrefix = "own-"
)

func pushVolume(i int) string { return fmt.Sprintf("push-%d", i) }

// scratchMounts are emptyDirs that the agent works in.
var scratchMounts = []corev1.VolumeMount{
	{Name: "work", MountPath: sandbox.WorkDir}, {Name: "scratch", MountPath: sandbox.ScratchDir}, {Name: "home", MountPath: sandbox.HomeDir},
}

// sharedMounts are those of both the attach container and the agent's.
func (b builder) sharedMounts() []corev1.VolumeMount {
	mounts := slices.Concat(scratchMounts, b.cacheMounts(b.slots), []corev1.VolumeMount{{Name: runVolume, MountPath: sandbox.RunDir, ReadOnly: true}})
	if b.hasReader() {
		mounts = append(mounts, corev1.VolumeMount{Name: readerVolume, MountPath: readerDir, ReadOnly: true})
	}
	return mounts
}

// cacheVolume is named after the first slot with that cache, as two may share one.
func (b builder) cacheVolume(key string) string {
	return fmt.Sprintf("cache-%d", slices.IndexFunc(b.slots, func(slot Slot) bool { return slot.Key == key }))
}

func distinctCaches(slots []Slot) (distinct []Slot) {
	for _, slot := range slots {
		if !slices.ContainsFunc(distinct, func(seen Slot) bool { return seen.Key == slot.Key }) {
			distinct = append(distinct, slot)
		}
	}
	return distinct
}

func (b builder) cacheMounts(slots []Slot) (mounts []corev1.VolumeMount) {
	for _, slot := range distinctCaches(slots) {
		mounts = append(mounts, corev1.VolumeMount{Name: b.cacheVolume(slot.Key), MountPath: slot.mountPath(), ReadOnly: true})
	}
	return mounts
}

func (b builder) volumes() (volumes []corev1.Volume) {
	add := func(name string, source corev1.VolumeSource) {
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	empty := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	for _, mount := range scratchMounts {
		add(mount.Name, empty)
	}
	add(binVolume, empty)
	add(shelfVolume, empty)
	add(runVolume, corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
		{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: SecretName(b.sandbox)}}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
			{Path: path.Base(sandbox.SpecFile), FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + names.Spec + "']"}},
		}}},
	}}})
	for _, slot := range distinctCaches(b.slots) {
		// On a cold node the kubelet makes the folder, and the cache agent fills it in place.
		add(b.cacheVolume(slot.Key), corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{
			Path: cache.Dir(b.CacheDir, slot.Key), Type: new(corev1.HostPathDirectoryOrCreate),
		}})
	}
	if b.hasReader() {
		add(readerVolume, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{
			Path: claim.ReaderDir(b.CacheDir, b.sandbox.Namespace, Name(b.sandbox)), Type: new(corev1.HostPathDirectoryOrCreate),
		}})
	}
	for i, secret := range PushSecrets(b.sandbox) {
		// Optional, so that a push can say that it is absent, where the pod would only hang.
		add(pushVolume(i), corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret, Optional: new(true)}})
	}
	if len(b.pushedSlots()) > 0 {
		add(publisherVolume, empty)
	}
	if b.servesAgent() {
		add(channelVolume, empty)
	}
	for _, volume := range b.sandbox.Spec.PodTemplate.Volumes {
		add(ownVolumePrefix+volume.Name, corev1.VolumeSource{
			EmptyDir: volume.EmptyDir, ConfigMap: volume.ConfigMap, Secret: volume.Secret, PersistentVolumeClaim: volume.PersistentVolumeClaim,
		})
	}
	return volumes
}
