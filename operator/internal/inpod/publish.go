// Package inpod is the publisher, which gitshelf's image runs beside the agent's container.
package inpod

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/lfsstore"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/keys"
	"github.com/gitshelf/gitshelf/operator/internal/pushwire"
)

// What the publisher's container has.
const (
	// OrdersVariable holds its Orders. Unlike an annotation, it cannot be changed.
	OrdersVariable = "GITSHELF_PUSHES"
	// SecretsDir has a folder for each push Secret.
	SecretsDir = "/var/run/gitshelf-push"
	// PublisherDir is its own to write.
	PublisherDir = "/var/lib/gitshelf-publisher"
)

// Orders are all the branches that the publisher will ever push.
type Orders struct {
	Workspace string       `json:"workspace,omitempty"`
	Sandbox   string       `json:"sandbox"`
	Branch    string       `json:"branch"`
	CAFile    string       `json:"caFile,omitempty"`
	Slots     []PushedSlot `json:"slots"`
	// Person and Demand are named in a pull request.
	Person string `json:"person,omitempty"`
	Demand string `json:"demand,omitempty"`
}

// PushedSlot is a slot that may be published.
type PushedSlot struct {
	Name   string `json:"name"`
	URL    string `json:"url"`
	Ref    string `json:"ref,omitempty"`
	Cache  string `json:"cache"`
	Secret string `json:"secret"`
	Sign   bool   `json:"sign,omitempty"`
	Squash bool   `json:"squash,omitempty"`
	// These are for the agent's pushes. One from outside brings its own AllowSecrets.
	Agent         bool     `json:"agent,omitempty"`
	DefaultBranch bool     `json:"defaultBranch,omitempty"`
	AllowSecrets  []string `json:"allowSecrets,omitempty"`
	// PullRequest is nil unless the agent may use the branch's.
	PullRequest *v1alpha1.SlotPullRequest `json:"pullRequest,omitempty"`
	// Stores name Secrets that are mounted too.
	Stores []v1alpha1.LFSStore `json:"stores,omitempty"`
}

func readOrders() (orders Orders, _ error) {
	if err := json.Unmarshal([]byte(os.Getenv(OrdersVariable)), &orders); err != nil {
		return orders, refusal.Failure("read %s: %w", OrdersVariable, err).
			Fix("publish a slot with: gitshelf workspace push")
	}
	return orders, nil
}

// Publish is one push, driven by the executor through an exec.
func Publish(ctx context.Context, stdin io.Reader, stdout, progress io.Writer) error {
	orders, err := readOrders()
	if err != nil {
		return err
	}
	return pushwire.Serve(ctx, stdin, stdout, func(ctx context.Context, ask pushwire.Ask, from publish.Sandbox) (done pushwire.Done, _ error) {
		slot, err := orders.slot(ask.Slot)
		if err == nil {
			err = publish.AdoptRecord(slot.dir(), ask.Record)
		}
		if err != nil {
			return done, err
		}
		done.Result, err = publish.Follow(ctx, slot.dir(), slot.URL, ask.MovedTo, from, func(url string) (publish.Job, error) {
			job, err := orders.job(slot, url, SecretsDir)
			job.Workspace, job.Message, job.Force, job.AllowSecrets, job.Progress = ask.Workspace, ask.Message, ask.Force, ask.AllowSecrets, progress
			return job, err
		})
		if err != nil {
			return done, err
		}
		// Neither failure undoes the push.
		done.Record, _ = publish.ReadRecord(slot.dir())
		if outcome, ok := done.Result.Outcome(slot.Name); ok {
			orders.Report(ctx, outcome)
		}
		slot.refresh(ctx)
		return done, nil
	})
}

func (o Orders) slot(name string) (PushedSlot, error) {
	at := slices.IndexFunc(o.Slots, func(slot PushedSlot) bool { return slot.Name == name })
	if at < 0 {
		return PushedSlot{}, refusal.New(gitshelf.ErrRefused, "sandbox %s did not push the slot %.80q when it started", o.Sandbox, name).
			Fix("give the slot a push in the Sandbox, then suspend and resume it")
	}
	return o.Slots[at], nil
}

func (s PushedSlot) dir() string { return filepath.Join(PublisherDir, "slots", s.Name) }

// refresh lets the cache see what was just pushed. A failure shows as a stale slot.
func (s PushedSlot) refresh(ctx context.Context) {
	_ = mount.Mount(s.Cache).Ask(ctx, mount.Request{Verb: mount.Refresh})
}

// mounted gives an absent Secret no data, which ForPush explains.
func mounted(secretsDir, name string) keys.Secret {
	data, _ := plan.Secrets{Dir: secretsDir}.Files(name)
	return keys.Secret{Name: name, Data: data}
}

func (s PushedSlot) fence(secretsDir string) (fence lfsstore.Fence) {
	for _, store := range s.Stores {
		entry := lfsstore.Entry{Match: store.Match}
		if ref := store.SecretRef; ref != nil {
			entry.Credential = func(u repourl.URL) (forge.Credential, error) {
				credential, _, err := mounted(secretsDir, ref.Name).ForPush(u)
				return credential, err
			}
		}
		fence = append(fence, entry)
	}
	return fence
}

// secretFor names the Secret for the slot's own URL, or for the one that its repository has moved to.
func (s PushedSlot) secretFor(u repourl.URL) string {
	name, longest := s.Secret, repourl.Any
	for _, store := range s.Stores {
		prefix, err := repourl.ParsePrefix(store.Match)
		if u.String() != s.URL && store.SecretRef != nil && err == nil && prefix.Matches(u) && !longest.Longer(prefix) {
			name, longest = store.SecretRef.Name, prefix
		}
	}
	return name
}

// widenFix is for a pod that runs, and so can be given no other Secret.
func widenFix(secret keys.Secret, entry keys.Entry, u repourl.URL) string {
	entry.Match = u.Folder()
	text, _ := json.Marshal(entry) // plain data cannot fail
	patch, _ := json.Marshal(map[string]map[string]string{"stringData": {keys.EntryJSON: string(text)}})
	return "if its credential opens the new URL, give it that match before any gitshelf up, and push again once the pod sees it, in a minute or two:\n  " +
		shell.Command("kubectl", "patch", "secret", secret.Name, "--patch", string(patch))
}

func (o Orders) job(slot PushedSlot, url, secretsDir string) (job publish.Job, err error) {
	u, err := keys.RemoteURL(url)
	if err != nil {
		return job, err
	}
	secret := mounted(secretsDir, slot.secretFor(u))
	credential, entry, err := secret.ForPush(u)
	if err == nil && entry.Match == "" && url != slot.URL {
		err = refusal.New(gitshelf.ErrForbidden, "the Secret %s has no match, so it is only for the slot's own URL", secret.Name).Fix("")
	}
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok && refused.Code == gitshelf.ErrForbidden && url != slot.URL {
		refused.Fix = widenFix(secret, entry, u)
	}
	if err != nil {
		return job, err
	}
	job = publish.Job{
		Sandbox: o.Sandbox, Slot: slot.Name, URL: url, Branch: o.Branch, Base: slot.Ref, Credential: credential, CAFile: o.CAFile,
		Committer: cmp.Or(entry.Committer, entry.Signer), Squash: slot.Squash, Fence: slot.fence(secretsDir), Cache: slot.Cache, Dir: slot.dir(),
		Workspace: o.Workspace, Agent: slot.Agent, DefaultBranch: slot.DefaultBranch, AllowSecrets: slot.AllowSecrets,
	}
	if slot.Squash && !slot.Sign && job.Committer.Name == "" && o.Workspace == "" {
		job.Committer = gitshelf.Person{Name: o.Sandbox, Email: git.AgentEmail(o.Sandbox)}
	}
	if !slot.Sign {
		return job, nil
	}
	if entry.Signer.Name == "" && o.Workspace == "" {
		return job, refusal.New(gitshelf.ErrRefused, "slot %s is signed, and the push Secret %s does not say by whom", slot.Name, secret.Name).
			Fix(`give it the key %s, such as {"signer": {"name": "Your Bot", "email": "bot@example.com"}}`, keys.EntryJSON)
	}
	job.Committer, job.SSHSigningKey, job.GPGSigningKey = entry.Signer, secret.Data[keys.SignIdentity], secret.Data[keys.SignGPG]
	if len(job.SSHSigningKey)+len(job.GPGSigningKey) == 0 {
		return job, refusal.New(gitshelf.ErrRefused, "slot %s is signed, and the push Secret %s has no signing key", slot.Name, secret.Name).
			Fix("give its entry a sign and run gitshelf up, or give it the key %s or %s", keys.SignIdentity, keys.SignGPG)
	}
	return job, nil
}
