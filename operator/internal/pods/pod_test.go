package pods

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

func repoOn(name string, nodes ...string) *v1alpha1.Repo {
	repo := &v1alpha1.Repo{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "team"}, Spec: v1alpha1.RepoSpec{URL: "https://forge.test/acme/" + name + ".git"}}
	for _, node := range nodes {
		repo.Status.Nodes = append(repo.Status.Nodes, v1alpha1.RepoNode{Name: node, Present: true})
	}
	return repo
}

// pushing returns a sandbox whose one slot is pushed with that Secret.
func pushing(secret string) *v1alpha1.Sandbox {
	slot := v1alpha1.Slot{Name: "app", Repo: "app", Push: &v1alpha1.SlotPush{}}
	slot.Push.SecretRef.Name = secret
	return &v1alpha1.Sandbox{Spec: v1alpha1.SandboxSpec{Slots: []v1alpha1.Slot{slot}}}
}

func TestBind_takesOnlyTheReposOwnRepository(t *testing.T) {
	for url, fits := range map[string]bool{
		"": true, "git@forge.test:acme/app.git": true, "https://forge.test/acme/other.git": false, "https://other.test/acme/app.git": false,
	} {
		if _, err := Bind(v1alpha1.Slot{Name: "app", URL: url}, repoOn("app")); (err == nil) != fits {
			t.Errorf("a slot with the URL %q gave %v", url, err)
		}
	}
}

func TestCheckSecrets(t *testing.T) {
	for secret, allowed := range map[string]bool{"model-key": true, "push": false, "clone": false, names.ServiceTokenSecret: false} {
		inEnv, inVolume := pushing("push"), pushing("push")
		key := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}}
		inEnv.Spec.Env = []corev1.EnvVar{{Name: "KEY", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: key}}}
		inVolume.Spec.PodTemplate.Volumes = []v1alpha1.Volume{{Secret: &corev1.SecretVolumeSource{SecretName: secret}}}
		for _, s := range []*v1alpha1.Sandbox{inEnv, inVolume} {
			if err := CheckSecrets(s, []string{"clone"}); (err == nil) != allowed {
				t.Errorf("showing the Secret %s gave %v", secret, err)
			}
		}
	}
	expect.Refused(t, CheckSecrets(pushing(names.ServiceTokenSecret), nil), gitshelf.ErrForbidden, "no push Secret")
}

func TestBuild_keepsThePushSecretAndTheCacheFromTheAgent(t *testing.T) {
	s := pushing("push")
	pod := Settings{}.Build(s, []Slot{expect.Must(Bind(s.Spec.Slots[0], repoOn("app")))}, OwnToken)
	var withSecret, withCache []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, mount := range container.VolumeMounts {
			volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
			if volume.Secret != nil {
				withSecret = append(withSecret, container.Name)
			}
			if volume.CSI != nil && volume.CSI.VolumeAttributes[names.RepoAttribute] != "" {
				withCache = append(withCache, container.Name)
				expect.Equal(t, container.Name+"'s cache is read-only", mount.ReadOnly, true)
			}
		}
	}
	expect.Equal(t, "the containers with the Secret", withSecret, []string{names.PublisherContainer})
	expect.Equal(t, "the containers with the cache", slices.Compact(withCache), []string{names.AgentContainer, names.PublisherContainer})
}

func TestBuild_prefersANodeByItsShareOfTheSlots(t *testing.T) {
	pod := Settings{}.Build(&v1alpha1.Sandbox{}, []Slot{{Repo: repoOn("app", "half", "whole")}, {Repo: repoOn("lib", "whole")}}, NoToken)
	weights := map[string]int32{}
	for _, term := range pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		weights[term.Preference.MatchFields[0].Values[0]] = term.Weight
	}
	expect.Equal(t, "the weights", weights, map[string]int32{"half": 50, "whole": 100})
}

func TestBuild_keepsAutoscalersAwayUnlessToldOtherwise(t *testing.T) {
	const karpenter, autoscaler = "karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/safe-to-evict"
	s := &v1alpha1.Sandbox{}
	if got := (Settings{}).Build(s, nil, NoToken).Annotations; got[karpenter] != "true" || got[autoscaler] != "false" {
		t.Errorf("by default they are %q and %q", got[karpenter], got[autoscaler])
	}
	s.Spec.PodTemplate.Annotations = map[string]string{autoscaler: "true"}
	if got := (Settings{}).Build(s, nil, NoToken).Annotations; got[karpenter] != "true" || got[autoscaler] != "true" {
		t.Errorf("with one overridden they are %q and %q", got[karpenter], got[autoscaler])
	}
}

func TestBuild_givesAStoresSecretToThePublisherAlone(t *testing.T) {
	s := pushing("push")
	s.Spec.Slots[0].Push.LFSStores = []v1alpha1.LFSStore{{Match: "lfs.test", SecretRef: &v1alpha1.SecretReference{Name: "store"}}, {Match: "open.test"}}
	expect.Equal(t, "the publisher's Secrets", PushSecrets(s), []string{"push", "store"})
	s.Spec.PodTemplate.Volumes = []v1alpha1.Volume{{Secret: &corev1.SecretVolumeSource{SecretName: "store"}}}
	expect.Refused(t, CheckSecrets(s, nil), gitshelf.ErrForbidden, "no agent may have")
}

func TestBuild_checksThatTheBranchIsPublishableAtTheFirstStartOnly(t *testing.T) {
	for starts, want := range map[int32]bool{1: true, 2: false} {
		s := pushing("push")
		s.Status.Starts = starts
		b := builder{sandbox: s, slots: []Slot{expect.Must(Bind(s.Spec.Slots[0], repoOn("app")))}}
		expect.Equal(t, "whether it is checked", b.spec(b.cacheDir).Slots[0].CheckPublishable, want)
	}
}

func TestBuild_letsTheAgentReachThePublisherButWriteNothingOfIts(t *testing.T) {
	for agent, want := range map[bool][]string{false: {nodeVolume, "cache-0", nodeVolume}, true: {nodeVolume, "cache-0", nodeVolume, channelVolume}} {
		s := pushing("push")
		s.Spec.Slots[0].Push.Agent = agent
		pod := Settings{}.Build(s, []Slot{expect.Must(Bind(s.Spec.Slots[0], repoOn("app")))}, OwnToken)
		var shared []string
		for _, mount := range pod.Spec.Containers[0].VolumeMounts {
			if slices.ContainsFunc(pod.Spec.Containers[1].VolumeMounts, func(other corev1.VolumeMount) bool { return other.Name == mount.Name }) {
				shared = append(shared, mount.Name)
				expect.Equal(t, mount.Name+" is read-only", mount.ReadOnly, true)
			}
		}
		expect.Equal(t, "the shared volumes", shared, want)
	}
}

func TestBuild_laysTheTemplateOverTheDefaults(t *testing.T) {
	settings, s := Settings{Defaults: v1alpha1.PodTemplate{
		RuntimeClassName: new("gvisor"), NodeSelector: map[string]string{"pool": "agents", "disk": "any"}, Tolerations: []corev1.Toleration{{Key: "agents"}},
	}}, &v1alpha1.Sandbox{}
	s.Spec.PodTemplate = v1alpha1.PodTemplate{NodeSelector: map[string]string{"disk": "fast"}, Tolerations: []corev1.Toleration{{Key: "gpu"}}}
	pod := settings.Build(s, nil, NoToken).Spec
	expect.Equal(t, "the runtime class", *pod.RuntimeClassName, "gvisor")
	expect.Equal(t, "the selector", pod.NodeSelector, map[string]string{"pool": "agents", "disk": "fast"})
	expect.Equal(t, "the tolerations", pod.Tolerations, []corev1.Toleration{{Key: "agents"}, {Key: "gpu"}})
}
