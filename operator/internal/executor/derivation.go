package executor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/operator/internal/keys"
)

// derivation makes the Secrets of credential entries.
type derivation struct {
	from plan.Secrets
	// stored are the Secrets as the cluster has them now.
	stored, made map[string]secretData
	warnings     []string
}

func (d *derivation) cloneSecret(entry port.Entry) {
	data, lacks := d.credential(entry.Clone, cloneSecretName(entry.Match))
	if len(data) > 0 {
		data[keys.Match] = []byte(entry.Match)
		d.made[cloneSecretName(entry.Match)] = data
	} else if lacks != nil {
		d.warnings = append(d.warnings, fmt.Sprintf("the entry %q gets no clone Secret: %v", entry.Match, lacks))
	}
}

func (d *derivation) pushSecret(entry port.Entry) {
	data, lacks := d.credential(cmp.Or(entry.Push, entry.Clone), pushSecretName(entry.Match))
	if len(data) == 0 {
		lacks = cmp.Or(lacks, refusal.Failure("it has no credential").
			Fix("give it a push, if its repositories are pushed to"))
		d.warnings = append(d.warnings, fmt.Sprintf("the entry %q gets no push Secret: %v", entry.Match, lacks))
		return
	}
	data[keys.EntryJSON], _ = json.Marshal(keys.Entry{Match: entry.Match, Signer: entry.Signer, Committer: entry.Committer, API: entry.API}) // plain data cannot fail
	switch key, err := d.from.SigningKey(entry.Sign); {
	case err != nil:
		d.warnings = append(d.warnings, fmt.Sprintf("the push Secret of the entry %q gets no signing key: %v", entry.Match, err))
	case entry.Sign.SSHKey != "":
		data[keys.SignIdentity] = key
	case entry.Sign.GPGKey != "":
		data[keys.SignGPG] = key
	}
	d.made[pushSecretName(entry.Match)] = data
}

// credential returns Flux's keys for each scheme, and why any is left out.
func (d *derivation) credential(c plan.Credential, secret string) (data secretData, lacks error) {
	data = secretData{}
	for _, one := range []plan.Credential{c.For(repourl.HTTPS), c.For(repourl.SSH)} {
		found, err := d.from.ForClone(one, "")
		// One person's shell must not take a token from everyone's sandboxes.
		if kept := d.stored[secret][keys.Password]; one.Token != "" && found.Password == "" && len(kept) > 0 {
			found.Password = string(kept)
			d.warnings = append(d.warnings, refusal.Join(
				fmt.Sprintf("the variable %s is not set, so the Secret %s keeps the token that it has", one.Token, secret),
				"to drop that token, take it out of its entry, or run: kubectl delete secret "+secret))
		}
		if one.Token != "" && found.Password == "" {
			err = refusal.Failure("the variable %s is not set", one.Token).Fix("export %s=TOKEN, and run this again", one.Token)
		}
		lacks = cmp.Or(lacks, err)
		if err != nil {
			continue
		}
		if found.GitHubApp != nil {
			maps.Copy(data, found.GitHubApp.Secret())
		}
		secretKey := keys.Password
		if one.SSHKey != "" {
			secretKey = keys.Passphrase
		}
		for key, value := range (secretData{
			keys.Username: []byte(found.Username), secretKey: []byte(found.Password), keys.BearerToken: []byte(found.BearerToken),
			keys.CA: found.CA, keys.Identity: found.Identity, keys.KnownHosts: found.KnownHosts,
		}) {
			if len(value) > 0 {
				data[key] = value
			}
		}
	}
	return data, lacks
}
