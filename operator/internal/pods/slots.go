package pods

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/inpod"
	"github.com/gitshelf/gitshelf/operator/internal/keys"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/nodeapi"
)

// Slot is a sandbox's slot with the Repo that it names. Its URL is always set.
type Slot struct {
	v1alpha1.Slot
	Repo *v1alpha1.Repo
	// Key is that of the cache.
	Key string
}

// Bind checks a slot against its Repo.
func Bind(slot v1alpha1.Slot, repo *v1alpha1.Repo) (Slot, error) {
	slot.URL = cmp.Or(slot.URL, repo.Spec.URL)
	own, ownErr := keys.RemoteURL(slot.URL)
	cached, cachedErr := keys.RemoteURL(repo.Spec.URL)
	if err := cmp.Or(cachedErr, ownErr); err != nil {
		return Slot{}, err
	}
	if own.Identity() != cached.Identity() {
		return Slot{}, refusal.Invalid("slot %s has the URL %s, but the Repo %s is %s", slot.Name, own, repo.Name, cached).
			Fix("leave the slot's url out, or name the Repo of %s", own.Identity())
	}
	key, err := cache.Key(repo.Namespace, repo.Spec.URL)
	return Slot{Slot: slot, Repo: repo, Key: key}, err
}

// PushSecrets returns the names of a sandbox's, sorted.
func PushSecrets(s *v1alpha1.Sandbox) (secrets []string) {
	for _, slot := range s.Spec.Slots {
		if slot.Push != nil {
			secrets = append(append(secrets, slot.Push.SecretRef.Name), storeSecrets(slot.Push.LFSStores)...)
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// RepoSecrets returns the names of those that a node needs to fetch a Repo.
func RepoSecrets(repo *v1alpha1.Repo) []string {
	return storeSecrets(append(slices.Clone(repo.Spec.LFSStores), v1alpha1.LFSStore{SecretRef: repo.Spec.SecretRef}))
}

// storeSecrets returns the names of those that open LFS stores.
func storeSecrets(stores []v1alpha1.LFSStore) (secrets []string) {
	for _, store := range stores {
		if store.SecretRef != nil {
			secrets = append(secrets, store.SecretRef.Name)
		}
	}
	return secrets
}

// FenceSecrets returns the names of those that open a sandbox's submodules and reads.
func FenceSecrets(s *v1alpha1.Sandbox) (secrets []string) {
	for _, entry := range s.Spec.Fence {
		if entry.SecretRef != nil {
			secrets = append(secrets, entry.SecretRef.Name)
		}
	}
	return secrets
}

// CheckSecrets refuses a sandbox that would show its agent the service token, or
// one of the forge's Secrets, which are those of its pushes and its fence, and the given ones.
func CheckSecrets(s *v1alpha1.Sandbox, forge []string) error {
	if slices.Contains(PushSecrets(s), names.ServiceTokenSecret) {
		return refusal.New(gitshelf.ErrForbidden, "the service token is no push Secret").Fix("name a Secret with the forge's credential")
	}
	forge = slices.Concat(forge, PushSecrets(s), FenceSecrets(s))
	var shown []string
	for _, volume := range s.Spec.PodTemplate.Volumes {
		if volume.Secret != nil {
			shown = append(shown, volume.Secret.SecretName)
		}
	}
	for _, variable := range s.Spec.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
			shown = append(shown, variable.ValueFrom.SecretKeyRef.Name)
		}
	}
	for _, name := range shown {
		if names.IsOwnSecret(name) || slices.Contains(forge, name) {
			return refusal.New(gitshelf.ErrForbidden, "the Secret %s holds a credential that no agent may have", name).
				Fix("take it out of env and podTemplate.volumes; give the agent a Secret of its own")
		}
	}
	return nil
}

func (b builder) spec(cacheDir func(Slot) string) sandbox.Spec {
	s := b.sandbox.Spec
	spec := sandbox.Spec{
		Name: b.sandbox.Name, Start: Name(b.sandbox), Helper: names.Helper, Scratch: sandbox.ScratchDir, Work: sandbox.WorkDir,
		Command: s.Command, Branch: s.Branch, ReviewSHA: strings.ToLower(s.ReviewSHA), ParkOnExit: true,
		Applied: b.sandbox.Annotations[names.Workspace] == "", Home: sandbox.HomeDir, NoAgents: s.Agents != nil && !*s.Agents, CAFile: b.caFile(),
	}
	if len(b.slots)+len(s.Reads) > 0 {
		spec.Reads, spec.Reader = s.Reads, path.Join(sandbox.RunDir, names.ReaderSocket)
	}
	if s.Person != nil {
		spec.Person = gitshelf.Person(*s.Person)
	}
	for _, slot := range b.slots {
		spec.Slots = append(spec.Slots, sandbox.Slot{
			Name: slot.Name, URL: slot.URL, Ref: slot.Ref, Sparse: slot.Sparse, Cache: cacheDir(slot),
			CheckPublishable: slot.Push != nil && b.sandbox.Status.Starts == 1,
			AgentPushes:      slot.Push != nil && slot.Push.Agent,
			PullRequest:      slot.Push != nil && slot.Push.PullRequest != nil,
		})
	}
	if b.servesAgent() {
		spec.Publisher = inpod.Socket
	}
	if project := strings.ToLower(s.Project); project != "" {
		spec.Shelf = &sandbox.Shelf{
			Project: project, Demand: s.Demand, Server: b.ServerURL, CloneURL: b.ServerURL + "/" + project + ".git",
			Dir: sandbox.ProjectDir, TokenFile: path.Join(sandbox.RunDir, names.TokenFile), CAFile: b.caFile(), Restore: b.sandbox.Status.Parked,
		}
		spec.Saving = &sandbox.Saving{
			Every: sandbox.DefaultSaveEvery, Persist: s.Persist, SandboxUID: string(b.sandbox.UID),
			Restore: b.sandbox.Status.Starts > 1, Expected: b.sandbox.Status.Saved != "" || b.sandbox.Status.SavedAt != nil && len(s.Persist) > 0,
		}
		if s.SaveEvery != nil {
			spec.Saving.Every = s.SaveEvery.Duration
		}
	}
	return spec
}

// Attachment returns what a pod's node is to give it. The pod is one of Build's, or has passed CheckSidecar.
func (settings Settings) Attachment(s *v1alpha1.Sandbox, slots []Slot, pod *corev1.Pod) *nodeapi.Attachment {
	agent := AgentContainer(pod)
	spec := builder{settings, s, slots}.spec(func(slot Slot) string {
		return mountPath(agent, names.Volume(pod, names.RepoAttribute, slot.Repo.Name))
	})
	attachment := &nodeapi.Attachment{ObjectMeta: Owned(s, string(pod.UID)), Spec: nodeapi.AttachmentSpec{Pod: pod.Name, Sandbox: asJSON(spec), Fence: s.Spec.Fence}}
	for _, slot := range slots {
		attachment.Spec.Repos = append(attachment.Spec.Repos, slot.Repo.Name)
	}
	for _, variable := range agent.Env {
		if slices.Contains(mount.LFSVariables, variable.Name) {
			attachment.Spec.LFSVariables = append(attachment.Spec.LFSVariables, variable.Name+"="+variable.Value)
		}
	}
	return attachment
}

func (b builder) caFile() string {
	if b.CA == nil {
		return ""
	}
	return path.Join(sandbox.RunDir, names.CAFile)
}

func (b builder) pushedSlots() []Slot {
	return slices.DeleteFunc(slices.Clone(b.slots), func(slot Slot) bool { return slot.Push == nil })
}

// servesAgent reports whether the agent may ask the publisher for anything.
func (b builder) servesAgent() bool {
	return slices.ContainsFunc(b.pushedSlots(), func(slot Slot) bool { return slot.Push.Agent || slot.Push.PullRequest != nil })
}

func (b builder) orders() inpod.Orders {
	orders := inpod.Orders{
		Workspace: b.sandbox.Annotations[names.Workspace], Sandbox: b.sandbox.Name,
		Branch: b.sandbox.Spec.Branch, CAFile: b.caFile(), Person: b.spec(b.cacheDir).Person.Name, Demand: b.sandbox.Spec.Demand,
	}
	for _, slot := range b.pushedSlots() {
		orders.Slots = append(orders.Slots, inpod.PushedSlot{
			Name: slot.Name, URL: slot.URL, Ref: slot.Ref, Cache: b.cacheDir(slot),
			Secret: slot.Push.SecretRef.Name, Sign: slot.Push.Sign, Squash: slot.Push.Squash, Stores: slot.Push.LFSStores,
			Agent: slot.Push.Agent, DefaultBranch: slot.Push.DefaultBranch, AllowSecrets: slot.Push.AllowSecrets, PullRequest: slot.Push.PullRequest,
		})
	}
	return orders
}

func asJSON[Value sandbox.Spec | inpod.Orders](value Value) string {
	text, _ := json.Marshal(value) // plain data cannot fail
	return string(text)
}
