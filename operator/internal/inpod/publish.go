package inpod

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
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

// Orders are all that the publisher will ever push.
type Orders struct {
	Sandbox string       `json:"sandbox"`
	Branch  string       `json:"branch"`
	CAFile  string       `json:"caFile,omitempty"`
	Slots   []PushedSlot `json:"slots"`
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
}

// Publish is one push, driven by the executor through an exec.
func Publish(ctx context.Context, stdin io.Reader, stdout, progress io.Writer) error {
	var orders Orders
	if err := json.Unmarshal([]byte(os.Getenv(OrdersVariable)), &orders); err != nil {
		return refusal.Failure("read %s: %w", OrdersVariable, err).
			Fix("publish a slot with: gitshelf workspace push")
	}
	return pushwire.Serve(ctx, stdin, stdout, func(ctx context.Context, ask pushwire.Ask, from publish.Sandbox) (done pushwire.Done, _ error) {
		job, err := orders.job(ask.Slot, SecretsDir)
		if err == nil {
			err = publish.AdoptRecord(job.Dir, ask.Record)
		}
		if err != nil {
			return done, err
		}
		job.Message, job.Progress = ask.Message, progress
		if done.Result, err = publish.Publish(ctx, job, from); err != nil {
			return done, err
		}
		// Neither failure undoes the push.
		done.Record, _ = publish.ReadRecord(job.Dir)
		_ = mount.Mount(job.Cache).Ask(ctx, mount.Request{Verb: mount.Refresh})
		return done, nil
	})
}

func (o Orders) job(name, secretsDir string) (job publish.Job, err error) {
	at := slices.IndexFunc(o.Slots, func(slot PushedSlot) bool { return slot.Name == name })
	if at < 0 {
		return job, refusal.New(gitshelf.ErrRefused, "sandbox %s did not push the slot %.80q when it started", o.Sandbox, name).
			Fix("give the slot a push in the Sandbox, then suspend and resume it")
	}
	slot := o.Slots[at]
	u, err := keys.RemoteURL(slot.URL)
	if err != nil {
		return job, err
	}
	// An absent Secret is an empty folder, which ForPush explains.
	data, _ := plan.Secrets{Dir: secretsDir}.Files(slot.Secret)
	credential, entry, err := keys.Secret{Name: slot.Secret, Data: data}.ForPush(u)
	if err != nil {
		return job, err
	}
	job = publish.Job{
		Sandbox: o.Sandbox, Slot: slot.Name, URL: slot.URL, Branch: o.Branch, Base: slot.Ref, Credential: credential, CAFile: o.CAFile,
		Committer: cmp.Or(entry.Committer, entry.Signer), Squash: slot.Squash, Cache: slot.Cache, Dir: filepath.Join(PublisherDir, "slots", slot.Name),
	}
	if !slot.Sign {
		return job, nil
	}
	job.Committer, job.SSHSigningKey, job.GPGSigningKey = entry.Signer, data[keys.SignIdentity], data[keys.SignGPG]
	if len(job.SSHSigningKey)+len(job.GPGSigningKey) == 0 {
		return job, refusal.New(gitshelf.ErrRefused, "slot %s is signed, and the push Secret %s has no signing key", slot.Name, slot.Secret).
			Fix("give its entry a sign and run gitshelf up, or give it the key %s or %s", keys.SignIdentity, keys.SignGPG)
	}
	return job, nil
}
