package executor

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// The values of the label names.Secret.
const (
	cloneSecret = "clone"
	pushSecret  = "push"
	// copiedSecret is one from this machine's folder of Secrets.
	copiedSecret = "copy"
)

type secretData = map[string][]byte

func shortHash(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func cloneSecretName(match string) string { return names.ClonePrefix + shortHash(match) }
func pushSecretName(match string) string  { return names.PushPrefix + shortHash(match) }

// ReadSecret implements the port.
func (e *Executor) ReadSecret(ctx context.Context, name string) (map[string][]byte, error) {
	secret, err := e.secrets.get(ctx, name)
	if secret == nil {
		return nil, explain(err)
	}
	return secret.Data, nil
}

// StoreSecrets implements the port.
func (e *Executor) StoreSecrets(ctx context.Context, needs port.Needs, from plan.Secrets) (warnings []string, err error) {
	before, err := e.readInventory(ctx)
	if err != nil {
		return nil, explain(err)
	}
	d := derivation{from: from, made: map[string]secretData{}, stored: map[string]secretData{}}
	for name := range before {
		if d.stored[name], err = e.ReadSecret(ctx, name); err != nil {
			return nil, err
		}
	}
	for _, entry := range needs.Entries {
		d.cloneSecret(entry)
		if needs.Pushes {
			d.pushSecret(entry)
		}
	}
	now := inventory{}
	for name, data := range d.made {
		now[name] = slices.Sorted(maps.Keys(data))
	}
	if err := e.copyNamed(ctx, needs, from, now); err != nil {
		return nil, explain(err)
	}
	return d.warnings, explain(e.replace(ctx, before, now, d.made))
}

// replace has each Secret in the inventory for as long as it may exist, so that
// one is never forgotten. Nothing can list them.
func (e *Executor) replace(ctx context.Context, before, now inventory, made map[string]secretData) error {
	meanwhile := inventory{}
	for name := range made {
		meanwhile[name] = nil
	}
	maps.Copy(meanwhile, before)
	err := e.writeInventory(ctx, meanwhile)
	for name, data := range made {
		kind := cloneSecret
		if strings.HasPrefix(name, names.PushPrefix) {
			kind = pushSecret
		}
		if err == nil {
			err = e.secrets.put(ctx, labelled(name, kind, data))
		}
	}
	for name := range before {
		if err == nil && made[name] == nil && name != names.ServiceTokenSecret && names.IsOwnSecret(name) {
			err = e.secrets.delete(ctx, name, metav1.Preconditions{})
		}
	}
	if err != nil {
		return err
	}
	return e.writeInventory(ctx, now)
}

func labelled(name, kind string, data secretData) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{names.Secret: kind}}, Data: data}
}

// copyNamed gives the cluster each Secret that the config names and that only
// this machine has, so that the next person's up finds it too. It leaves alone
// one that someone else made.
func (e *Executor) copyNamed(ctx context.Context, needs port.Needs, from plan.Secrets, now inventory) error {
	named := slices.Clone(needs.Files)
	for _, entry := range needs.Entries {
		named = append(named, entry.Clone.SSHKey, entry.Clone.BasicAuth, entry.Clone.GitHubApp,
			entry.Push.SSHKey, entry.Push.BasicAuth, entry.Push.GitHubApp, entry.Sign.SSHKey, entry.Sign.GPGKey)
	}
	slices.Sort(named)
	for _, name := range slices.Compact(named) {
		files, absent := from.Files(name)
		if name == "" || errors.Is(absent, gitshelf.ErrNotFound) || names.IsOwnSecret(name) {
			continue
		}
		// Going on would take a key out of the cluster for a failure to read it.
		if absent != nil {
			return absent
		}
		stored, err := e.secrets.get(ctx, name)
		if err == nil && (stored == nil || stored.Labels[names.Secret] == copiedSecret) {
			err = e.secrets.put(ctx, labelled(name, copiedSecret, files))
		}
		if err != nil {
			return err
		}
		// The check has refused any of these that a package may not have.
		if slices.Contains(needs.Files, name) {
			now[name] = slices.Sorted(maps.Keys(files))
		}
	}
	return nil
}
