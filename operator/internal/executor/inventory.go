package executor

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/keys"
)

// inventoryName is that of the ConfigMap which holds the inventory.
const inventoryName = "gitshelf-secrets"

// inventory maps the name of each Secret that up stored or found to the names of
// its keys. It is nil before the first up.
type inventory map[string][]string

func (e *Executor) readInventory(ctx context.Context) (inventory, error) {
	stored, err := e.configMaps.get(ctx, inventoryName)
	if stored == nil {
		return nil, err
	}
	found := inventory{}
	for name, listed := range stored.Data {
		found[name] = strings.Fields(listed)
	}
	return found, nil
}

func (e *Executor) writeInventory(ctx context.Context, known inventory) error {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: inventoryName}, Data: map[string]string{}}
	for name, listed := range known {
		stored.Data[name] = strings.Join(listed, " ")
	}
	return e.configMaps.put(ctx, stored)
}

func (known inventory) has(secret string, anyOf ...string) bool {
	return slices.ContainsFunc(known[secret], func(key string) bool { return slices.Contains(anyOf, key) })
}

// cloneRef is nil for an anonymous clone.
func (known inventory) cloneRef(slot plan.Slot) *v1alpha1.SecretReference {
	if name := cloneSecretName(slot.Entry); slot.Entry != "" && len(known[name]) > 0 {
		return &v1alpha1.SecretReference{Name: name}
	}
	return nil
}

// stores turns a slot's fence into a resource's. An entry that got no Secret is anonymous.
func (known inventory) stores(slot plan.Slot, secretName func(match string) string) (stores []v1alpha1.LFSStore) {
	for _, entry := range slot.Fence {
		store := v1alpha1.LFSStore{Match: entry.Match}
		if name := secretName(entry.Match); len(known[name]) > 0 {
			store.SecretRef = &v1alpha1.SecretReference{Name: name}
		}
		stores = append(stores, store)
	}
	return stores
}

// fence is like stores, for a sandbox's submodules and reads.
func (known inventory) fence(entries []plan.Entry) (fence []v1alpha1.FenceEntry) {
	for _, store := range known.stores(plan.Slot{Fence: entries}, cloneSecretName) {
		fence = append(fence, v1alpha1.FenceEntry(store))
	}
	return fence
}

// check refuses a plan that needs a secret which the cluster was not given.
func (known inventory) check(p plan.Plan) error {
	for _, slot := range p.Slots {
		// A token whose variable was not set means an anonymous clone.
		if slot.Clone.Token == "" || known == nil {
			if err := known.checkCredential(slot, slot.Clone, cloneSecretName(slot.Entry), "clone"); err != nil {
				return err
			}
		}
		if err := known.checkPush(slot); err != nil {
			return err
		}
	}
	for _, file := range p.Secrets {
		if len(known[file.Secret]) == 0 {
			return absentSecret(file.Secret, "workspace "+p.Workspace)
		}
	}
	return nil
}

func (known inventory) checkPush(slot plan.Slot) error {
	if slot.Push == nil {
		return nil
	}
	secret, sign := pushSecretName(slot.Entry), slot.Push.Sign
	switch err := known.checkCredential(slot, slot.Push.Credential, secret, "push"); {
	case err != nil:
		return err
	case sign.SSHKey != "" && !known.has(secret, keys.SignIdentity):
		return absentSecret(sign.SSHKey, "signing slot "+slot.Name)
	case sign.GPGKey != "" && !known.has(secret, keys.SignGPG):
		return absentSecret(sign.GPGKey, "signing slot "+slot.Name)
	}
	return nil
}

func (known inventory) checkCredential(slot plan.Slot, c plan.Credential, secret, use string) error {
	purpose := "the " + use + " of slot " + slot.Name
	switch {
	case c.SSHKey != "" && !known.has(secret, keys.Identity):
		return absentSecret(c.SSHKey, purpose)
	case c.BasicAuth != "" && !known.has(secret, keys.Password, keys.BearerToken):
		return absentSecret(c.BasicAuth, purpose)
	case c.GitHubApp != "" && !known.has(secret, githubapp.PrivateKeyKey):
		return absentSecret(c.GitHubApp, purpose)
	case c.Token != "" && !known.has(secret, keys.Password):
		return refusal.New(gitshelf.ErrRefused, "%s needs the token in %s, which the cluster was not given", purpose, c.Token).
			Fix("export %s=TOKEN; gitshelf up", c.Token)
	}
	return nil
}

func absentSecret(name, purpose string) error {
	return refusal.New(gitshelf.ErrNotFound, "%s needs the Secret %s, which gitshelf up has not found", purpose, name).
		Fix("run gitshelf up, which says how to fill it; with --make-keys it makes an SSH key and prints the public half")
}
