package pods

import (
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache/mailbox"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

const (
	nodeVolume      = "node"
	mailboxVolume   = "mailbox"
	tokenVolume     = "token"
	publisherVolume = "publisher"
	// channelVolume holds the socket on which the agent asks the publisher.
	channelVolume = "channel"
	// ownVolumePrefix keeps a template's volume from taking the place of one of ours.
	ownVolumePrefix = "own-"

	// identityLife is the least that Kubernetes allows, and is how long a pod's token may outlast it while the operator is down.
	identityLife = 10 * time.Minute
)

func pushVolume(i int) string { return fmt.Sprintf("push-%d", i) }

// folderMounts are the emptyDirs that the agent works in.
func (b builder) folderMounts() []corev1.VolumeMount {
	mounts := []corev1.VolumeMount{
		{Name: "work", MountPath: sandbox.WorkDir}, {Name: "scratch", MountPath: sandbox.ScratchDir}, {Name: "home", MountPath: sandbox.HomeDir},
	}
	if b.sandbox.Spec.Project != "" {
		mounts = append(mounts, corev1.VolumeMount{Name: "project", MountPath: sandbox.ProjectDir})
	}
	return mounts
}

// runMounts have the spec, the authority and the token.
func (b builder) runMounts() []corev1.VolumeMount {
	mounts := []corev1.VolumeMount{{Name: nodeVolume, MountPath: sandbox.RunDir, ReadOnly: true}}
	if b.sandbox.Spec.Project != "" {
		mounts = append(mounts, corev1.VolumeMount{Name: tokenVolume, MountPath: names.TokenDir, ReadOnly: true})
	}
	return mounts
}

func (b builder) agentMounts() []corev1.VolumeMount {
	return slices.Concat(b.folderMounts(), b.runMounts(), b.cacheMounts(b.slots), []corev1.VolumeMount{
		{Name: nodeVolume, MountPath: names.Helper, SubPath: path.Base(names.Helper), ReadOnly: true},
		{Name: mailboxVolume, MountPath: mailbox.Dir},
	})
}

// cacheVolume is named after the first slot of that Repo, as two may share one.
func (b builder) cacheVolume(repo string) string {
	return fmt.Sprintf("cache-%d", slices.IndexFunc(b.slots, func(slot Slot) bool { return slot.Repo.Name == repo }))
}

// cacheDir is the key's, unless another Repo of the same repository has taken that.
func (b builder) cacheDir(slot Slot) string {
	dir := path.Join(sandbox.ReposDir, slot.Key)
	if first := b.slots[slices.IndexFunc(b.slots, func(other Slot) bool { return other.Key == slot.Key })]; first.Repo.Name != slot.Repo.Name {
		dir += "." + b.cacheVolume(slot.Repo.Name)
	}
	return dir
}

func distinctRepos(slots []Slot) (distinct []Slot) {
	for _, slot := range slots {
		if !slices.ContainsFunc(distinct, func(seen Slot) bool { return seen.Repo.Name == slot.Repo.Name }) {
			distinct = append(distinct, slot)
		}
	}
	return distinct
}

func (b builder) cacheMounts(slots []Slot) (mounts []corev1.VolumeMount) {
	for _, slot := range distinctRepos(slots) {
		mounts = append(mounts, corev1.VolumeMount{Name: b.cacheVolume(slot.Repo.Name), MountPath: b.cacheDir(slot), ReadOnly: true})
	}
	return mounts
}

func fromDriver(attribute, value string) corev1.VolumeSource {
	return corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{
		Driver: names.Driver, ReadOnly: new(value != names.MailboxPart || attribute != names.PartAttribute), VolumeAttributes: map[string]string{attribute: value},
	}}
}

func (b builder) volumes(template *v1alpha1.PodTemplate, token Token) (volumes []corev1.Volume) {
	add := func(name string, source corev1.VolumeSource) {
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	empty := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: template.SizeLimit}}
	for _, mount := range b.folderMounts() {
		add(mount.Name, empty)
	}
	add(nodeVolume, fromDriver(names.PartAttribute, names.NodePart))
	add(mailboxVolume, fromDriver(names.PartAttribute, names.MailboxPart))
	for _, slot := range distinctRepos(b.slots) {
		add(b.cacheVolume(slot.Repo.Name), fromDriver(names.RepoAttribute, slot.Repo.Name))
	}
	switch token {
	case OwnToken:
		add(tokenVolume, corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{
			ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
				Audience: gitshelf.ClusterAudience, ExpirationSeconds: new(int64(identityLife.Seconds())), Path: names.TokenFile,
			},
		}}}})
	case MintedToken:
		add(tokenVolume, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: SecretName(b.sandbox)}})
	case NoToken:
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
	for _, volume := range template.Volumes {
		add(ownVolumePrefix+volume.Name, corev1.VolumeSource{
			EmptyDir: volume.EmptyDir, ConfigMap: volume.ConfigMap, Secret: volume.Secret, PersistentVolumeClaim: volume.PersistentVolumeClaim,
		})
	}
	return volumes
}

// Token says how a pod opens its project.
type Token int

const (
	// NoToken is for a sandbox of no project.
	NoToken Token = iota
	// OwnToken is the pod's ServiceAccount token, to which a grant is bound.
	OwnToken
	// MintedToken comes in a Secret, for a server that does not trust the cluster.
	MintedToken
)

// HasOwnToken reports whether a pod projects its ServiceAccount's token for the server.
func HasOwnToken(pod *corev1.Pod) bool { return identityVolume(pod) != "" }

func identityVolume(pod *corev1.Pod) string {
	isIdentity := func(source corev1.VolumeProjection) bool {
		token := source.ServiceAccountToken
		return token != nil && token.Audience == gitshelf.ClusterAudience && token.Path == names.TokenFile
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Projected != nil && slices.ContainsFunc(volume.Projected.Sources, isIdentity) {
			return volume.Name
		}
	}
	return ""
}
