package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/pullrequest"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/fence"
	"github.com/gitshelf/gitshelf/workspace/internal/yamlfile"
)

// Config is what gitshelf.yaml says. [Load] reads one, and a program can write
// one as a value.
type Config struct {
	// Executor is "local", "docker" or "kubernetes". Empty means local.
	Executor string
	// Isolation is for the local executor. Empty confines each sandbox, which needs
	// Linux and bubblewrap. The other value is [IsolationNone].
	Isolation string
	// Project is the shelf that a sandbox gets unless its request names another.
	Project string
	// SecretsDir holds a folder of files for each Secret. Empty means secrets
	// in the state folder.
	SecretsDir string
	Cache      CacheSettings
	// Credentials is git.credentials. It is also the fence: a URL from a run's
	// inputs must match an entry.
	Credentials []Credential
	Workspaces  map[string]Definition

	at yamlfile.Positions
}

// CacheSettings tune the cache of repositories.
type CacheSettings struct {
	// Interval is the time between fetches. Zero means 5 minutes.
	Interval time.Duration
	// TTL is how long an unused repository stays. Zero means 7 days.
	TTL time.Duration
}

// Credential says how to reach the repositories that it matches. It names
// secrets and holds none.
type Credential struct {
	// Match is a prefix of a repository's host and path, such as
	// github.com/acme/, or "*". The longest match wins.
	Match string
	// Clone may name one secret for HTTPS and one for SSH.
	Clone Auth
	// Push may too. When it is zero, a push spends Clone.
	Push Auth
	// Sign is for the pushes that ask to be signed.
	Sign Signing
	// Committer commits an unsigned squash. When it is zero, Sign's does.
	Committer gitshelf.Person
	// API is the URL of the forge's API, for pull requests. Empty looks for it on each repository's host.
	API string
}

// Auth names the secrets that open a repository.
type Auth struct {
	// Token is the name of a variable that holds a token, for HTTPS.
	Token string
	// Username goes with Token, for a forge that wants a particular one, such as Bitbucket.
	Username string
	// BasicAuth is the name of a Secret with username and password, in Token's place.
	BasicAuth string
	// GitHubApp is the name of a Secret with Flux's keys for a GitHub App, in Token's place.
	GitHubApp string
	// SSHKey is the name of a Secret with identity and known_hosts.
	SSHKey string
}

// Signing names a Secret with a signing key, and whose key it is.
type Signing struct {
	// One of SSHKey and GPGKey is set.
	SSHKey, GPGKey string
	Committer      gitshelf.Person
}

func (c Config) secrets(stateDir string, getenv func(string) string) plan.Secrets {
	return plan.Secrets{Dir: cmp.Or(c.SecretsDir, filepath.Join(stateDir, "secrets")), Getenv: getenv}
}

var (
	executorNames   = []string{"local", "docker", "kubernetes"}
	variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	projectPattern  = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}/[A-Za-z0-9][\w.-]{0,99}$`)
	emailPattern    = regexp.MustCompile(`^[^\s@]+@[^\s@]+$`)
)

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// validate applies the rules that need nothing but the config, and returns its
// fence. A definition may still have open parts.
func (c Config) validate() (fence.Fence, error) {
	entries, err := c.entries()
	if err = cmp.Or(c.checkSettings(), err); err != nil {
		return nil, err
	}
	for _, name := range sortedKeys(c.Workspaces) {
		if err := c.checkDefinition(name, entries); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (c Config) checkSettings() error {
	switch {
	case c.Executor != "" && !slices.Contains(executorNames, c.Executor):
		return c.at.Of("executor").Wrap(refusal.Invalid("unknown executor %.40q", c.Executor).Fix("%s", yamlfile.Suggest(c.Executor, executorNames)))
	case c.Cache.Interval != 0 && c.Cache.Interval < time.Second:
		return c.at.Of("cache.interval").Wrap(refusal.Invalid("the cache's interval is under a second").Fix("give one such as 5m"))
	case c.Cache.TTL < 0:
		return c.at.Of("cache.ttl").Wrap(refusal.Invalid("the cache's ttl is negative").Fix("give one such as 7d"))
	}
	return cmp.Or(c.at.Of("isolation").Wrap(c.checkIsolation()), c.at.Of("project").Wrap(checkProject(c.Project)))
}

func checkProject(name string) error {
	if name != "" && !projectPattern.MatchString(name) {
		return refusal.Invalid("%.150q is no project's name", repourl.Redact(name)).Fix("give it as ORG/NAME, such as acme/app")
	}
	return nil
}

func (c Config) entries() (entries fence.Fence, err error) {
	for i, credential := range c.Credentials {
		entry, key, err := c.entry(credential)
		if twin := slices.IndexFunc(entries, func(e fence.Entry) bool { return e.Prefix == entry.Prefix }); err == nil && twin >= 0 {
			key, err = "match", refusal.Invalid("the entry %q matches just what %q does", entry.Match, entries[twin].Match).Fix("join the two")
		}
		if err != nil {
			return nil, c.at.Of(fmt.Sprintf("git.credentials.%d.%s", i, key)).Wrap(err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// entry also returns the key at fault.
func (c Config) entry(credential Credential) (entry fence.Entry, key string, err error) {
	prefix, err := repourl.ParsePrefix(credential.Match)
	if err != nil {
		return entry, "match", err
	}
	if key, err := credential.Clone.check(); err != nil {
		return entry, key, err
	}
	if key, err := credential.Push.check(); err != nil {
		return entry, "push." + key, err
	}
	if err := c.checkSigning(credential.Sign); err != nil {
		return entry, "sign", err
	}
	if err := checkAPI(credential.API, prefix); err != nil {
		return entry, "api", err
	}
	return fence.Entry{
		Match: credential.Match, Prefix: prefix, API: credential.API,
		Clone: plan.Credential(credential.Clone), Push: plan.Credential(credential.Push),
		Sign:   plan.SigningKey{SSHKey: credential.Sign.SSHKey, GPGKey: credential.Sign.GPGKey},
		Signer: credential.Sign.Committer, Committer: credential.Committer,
	}, "committer", checkPerson("committer", credential.Committer)
}

func checkAPI(api string, prefix repourl.Prefix) error {
	switch {
	case api == "":
		return nil
	case prefix == repourl.Any:
		return refusal.Invalid(`api is one forge's, and the entry "*" matches them all`).Fix("give the forge an entry of its own, such as match: git.example/")
	}
	return pullrequest.CheckAPI(api)
}

// check quotes no value, since a wrong one is most often the secret itself.
func (a Auth) check() (key string, err error) {
	// Forges' tokens are long and have lower-case letters.
	pasted := len(a.Token) >= 32 && a.Token != strings.ToUpper(a.Token)
	switch {
	case a.Token != "" && (pasted || !variablePattern.MatchString(a.Token)):
		return "token", refusal.Invalid("token must be the name of a variable, with no $, and never the token itself").
			Fix("write token: GIT_TOKEN, and put the token in that variable")
	case a.Token != "" && a.BasicAuth != "":
		return "basicAuth", refusal.Invalid("token and basicAuth are both for HTTPS").Fix("keep one")
	case a.GitHubApp != "" && a.Token+a.BasicAuth != "":
		return "githubApp", refusal.Invalid("githubApp, token and basicAuth are all for HTTPS").Fix("keep one")
	case a.Username != "" && a.Token == "":
		return "username", refusal.Invalid("username goes only with token").Fix("add a token beside it, or leave it out; a basicAuth Secret has its own username")
	case strings.Contains(a.Username, ":") || strings.ContainsFunc(a.Username, unicode.IsControl):
		return "username", refusal.Invalid("username holds a colon or a control character").Fix("give the name alone, such as x-token-auth")
	}
	if err := checkSecretName("githubApp", a.GitHubApp); err != nil {
		return "githubApp", err
	}
	if err := checkSecretName("basicAuth", a.BasicAuth); err != nil {
		return "basicAuth", err
	}
	return "sshKey", checkSecretName("sshKey", a.SSHKey)
}

func checkSecretName(field, name string) error {
	if name != "" && !plan.IsSecretName(name) {
		return refusal.Invalid("%s must be the name of a Secret, not a path or the secret itself", field).
			Fix("use lower-case letters, digits, '-' and '.', such as acme-key; the Secret is the folder of that name among the secrets")
	}
	return nil
}

func (c Config) checkSigning(sign Signing) error {
	key := cmp.Or(sign.SSHKey, sign.GPGKey)
	switch {
	case sign == Signing{}:
		return nil
	case (sign.SSHKey == "") == (sign.GPGKey == ""):
		return refusal.Invalid("sign needs exactly one of sshKey and gpgKey").Fix("write it like sign: {sshKey: acme-signing, name: Your Bot, email: bot@example.com}")
	case sign.Committer == gitshelf.Person{}:
		return refusal.Invalid("sign needs a name and an email").Fix("add those of the key's owner, such as name: Your Bot, email: bot@example.com")
	case slices.ContainsFunc(c.Credentials, func(other Credential) bool { return other.Clone.SSHKey == key || other.Push.SSHKey == key }):
		return refusal.Invalid("the Secret %.80s opens repositories, and such a key never signs", key).Fix("sign with a Secret of its own, such as %.80s-signing", key)
	}
	return cmp.Or(checkSecretName("sign's key", key), checkPerson("sign", sign.Committer))
}

// checkPerson holds a person, if there is one, to what a commit can carry.
func checkPerson(field string, person gitshelf.Person) error {
	unfit := func(r rune) bool { return r == '<' || r == '>' || unicode.IsControl(r) }
	if person != (gitshelf.Person{}) &&
		(strings.TrimSpace(person.Name) == "" || !emailPattern.MatchString(person.Email) || strings.ContainsFunc(person.Name+person.Email, unfit)) {
		return refusal.Invalid("%s needs a name and an email that can go into a commit", field).
			Fix("give both, each on one line and without < or >, such as Your Bot and bot@example.com")
	}
	return nil
}
