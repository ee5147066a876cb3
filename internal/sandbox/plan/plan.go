// Package plan describes one run of a workspace, with every slot bound and
// admitted by the fence. A plan names its secrets and holds none, so it is
// stored with its sandbox.
package plan

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

// Plan is all that an executor needs to make a sandbox.
type Plan struct {
	Name string `json:"name"`
	// Workspace is the name of the definition.
	Workspace string `json:"workspace"`
	// Project and Demand are empty in a sandbox with no shelf.
	Project string          `json:"project,omitempty"`
	Demand  string          `json:"demand,omitempty"`
	Person  gitshelf.Person `json:"person,omitzero"`
	Token   Token           `json:"token,omitzero"`

	// Branch is empty when there is no slot.
	Branch    string `json:"branch,omitempty"`
	ReviewSHA string `json:"reviewSha,omitempty"`
	Slots     []Slot `json:"slots,omitempty"`
	// Reads are the prefixes of the other repositories that it may read.
	Reads []string `json:"reads,omitempty"`
	// Fence is set only where there is no slot to hold it.
	Fence []Entry `json:"fence,omitempty"`

	Image   string   `json:"image,omitempty"`
	Command []string `json:"command,omitempty"`
	// Env holds NAME=VALUE pairs.
	Env []string `json:"env,omitempty"`
	// User is USER or USER:GROUP, or "" for the executor's choice.
	User string `json:"user,omitempty"`
	// WorkGroup is the id of the group that owns /work, or nil.
	WorkGroup *int         `json:"workGroup,omitempty"`
	Resources Resources    `json:"resources,omitzero"`
	Secrets   []SecretFile `json:"secrets,omitempty"`
	// SaveEvery is zero for the default. Each of Persist starts with ~/.
	SaveEvery time.Duration `json:"saveEvery,omitempty"`
	Persist   []string      `json:"persist,omitempty"`
	NoAgents  bool          `json:"noAgents,omitempty"`
	// SecretsDir is the folder of Secrets that the config names, or "" for the
	// one in the state folder.
	SecretsDir string `json:"secretsDir,omitempty"`
	// PodTemplate is for the kubernetes executor.
	PodTemplate PodTemplate `json:"-"`
	// Confinement is set for a local sandbox, unless it is to see all that its user does.
	Confinement *Confinement `json:"confinement,omitempty"`
}

// Entries returns the fence through which it reads submodules and its Reads.
func (p Plan) Entries() []Entry {
	if len(p.Slots) == 0 {
		return p.Fence
	}
	return slices.DeleteFunc(slices.Clone(p.Slots[0].Fence), func(e Entry) bool { return p.Slots[0].OwnEntries && !p.uses(e) })
}

// uses reports whether a slot or something under Reads needs the entry.
func (p Plan) uses(e Entry) bool {
	entry, _ := repourl.ParsePrefix(e.Match) // The config was checked.
	return slices.ContainsFunc(p.Slots, func(slot Slot) bool { return slot.Entry == e.Match }) ||
		slices.ContainsFunc(p.Reads, func(match string) bool {
			read, _ := repourl.ParsePrefix(match)
			return entry == repourl.Any || strings.HasPrefix(string(read+"/"), string(entry+"/")) || strings.HasPrefix(string(entry), string(read+"/"))
		})
}

// Token is what the sandbox's demand token grants.
type Token struct {
	Access gitshelf.Access `json:"access"`
	Paths  []string        `json:"paths,omitzero"`
	TTL    time.Duration   `json:"ttl"`
}

// Resources are limits. Zero is none.
type Resources struct {
	MilliCPU    int64 `json:"milliCpu,omitempty"`
	MemoryBytes int64 `json:"memoryBytes,omitempty"`
	// Processes is zero for the executor's default.
	Processes int `json:"processes,omitempty"`
}

// PodTemplate says where and how a pod runs.
type PodTemplate struct {
	RuntimeClassName          string
	NodeSelector, Annotations map[string]string
	Tolerations               []Toleration
}

// Toleration is Kubernetes' own.
type Toleration struct {
	Key, Operator, Value, Effect string
	Seconds                      *int64
}

// Confinement adjusts what a local sandbox sees of its host. Its paths are absolute.
type Confinement struct {
	// Exposed can be read, beside the system's folders.
	Exposed []string `json:"exposed,omitempty"`
	// Private stay hidden, also inside those.
	Private []string `json:"private,omitempty"`
}

// IsWithin reports whether path is folder or lies under it. Both are clean and absolute.
func IsWithin(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

// SecretFile shows a Secret's keys to the agent, as read-only files in a folder.
type SecretFile struct {
	Secret string `json:"secret"`
	// Path is the absolute folder in a container.
	Path string `json:"path"`
}

// Slot is one repository of the run.
type Slot struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Ref  string `json:"ref,omitempty"`
	// Sparse lists the only folders to check out, or is nil.
	Sparse []string `json:"sparse,omitempty"`
	// OwnEntries keeps submodules to the entries that the slots and Reads use. It is
	// for a server that organisations share, whose other entries are not this one's.
	OwnEntries bool `json:"ownEntries,omitempty"`
	// Bound is false when the URL came from an input.
	Bound bool `json:"bound,omitempty"`
	// Entry is the match of the credential entry that the URL met, or "".
	Entry string     `json:"entry,omitempty"`
	Clone Credential `json:"clone,omitzero"`
	// Push is nil for a slot that is never published.
	Push *Push `json:"push,omitempty"`
	// Fence is for the LFS stores that the repository's .lfsconfig may name.
	Fence []Entry `json:"fence,omitempty"`
}

// Entry is one of git.credentials. Its credentials may name a secret for each scheme.
type Entry struct {
	Match string     `json:"match"`
	Clone Credential `json:"clone,omitzero"`
	Push  Credential `json:"push,omitzero"`
	API   string     `json:"api,omitempty"`
}

// Credential names at most one secret: the one for its slot's scheme.
type Credential struct {
	// Token is the name of a variable, and Username goes with its value.
	Token    string `json:"token,omitempty"`
	Username string `json:"username,omitempty"`
	// BasicAuth, GitHubApp and SSHKey are names of Secrets.
	BasicAuth string `json:"basicAuth,omitempty"`
	GitHubApp string `json:"githubApp,omitempty"`
	SSHKey    string `json:"sshKey,omitempty"`
}

// For leaves out the secrets that are not for a scheme.
func (c Credential) For(scheme repourl.Scheme) Credential {
	switch scheme {
	case repourl.HTTPS, repourl.HTTP:
		c.SSHKey = ""
		return c
	case repourl.SSH:
		return Credential{SSHKey: c.SSHKey}
	}
	return Credential{}
}

// Push says how a slot's branch is published.
type Push struct {
	Credential Credential `json:"credential"`
	// Sign is the zero value when commits go unsigned.
	Sign   SigningKey `json:"sign,omitzero"`
	Squash bool       `json:"squash,omitempty"`
	// Committer is set when commits are signed or squashed.
	Committer gitshelf.Person `json:"committer,omitzero"`
	// AllowSecrets are the files and folders in which credentials may be published.
	AllowSecrets []string `json:"allowSecrets,omitempty"`
	// Agent lets git push in the sandbox publish, and DefaultBranch even to upstream's default branch.
	Agent         bool `json:"agent,omitempty"`
	DefaultBranch bool `json:"defaultBranch,omitempty"`
	// PullRequest is nil unless the agent may use the branch's.
	PullRequest *PullRequest `json:"pullRequest,omitempty"`
}

// PullRequest says how a branch's is opened.
type PullRequest struct {
	Draft bool `json:"draft,omitempty"`
}

// IsDraft is false for nil.
func (p *PullRequest) IsDraft() bool { return p != nil && p.Draft }

// API returns what a pushed slot's pull request spends, whatever the slot's scheme, and the
// URL of its forge's API if the entry names one.
func (s Slot) API() (_ Credential, url string) {
	if at := slices.IndexFunc(s.Fence, func(e Entry) bool { return e.Match == s.Entry }); at >= 0 {
		return s.Fence[at].Push.For(repourl.HTTPS), s.Fence[at].API
	}
	return s.Push.Credential.For(repourl.HTTPS), ""
}

// ServesAgent reports whether the sandbox may ask for something that spends the credential. p may be nil.
func (p *Push) ServesAgent() bool { return p != nil && (p.Agent || p.PullRequest != nil) }

// SigningKey names one Secret.
type SigningKey struct {
	SSHKey string `json:"sshKey,omitempty"`
	GPGKey string `json:"gpgKey,omitempty"`
}

// Check returns what is wrong with each Secret that the slot names.
func (s Secrets) Check(slot Slot) []error {
	_, err := s.ForClone(slot.Clone, slot.URL)
	problems := []error{err}
	if push := slot.Push; push != nil {
		_, err := s.ForClone(push.Credential, slot.URL)
		problems = append(problems, err, s.checkSSHSigning(push.Sign.SSHKey, slot.Clone, push.Credential), s.checkGPGSigning(push.Sign))
		if credential, _ := slot.API(); push.PullRequest != nil && credential != push.Credential {
			_, err := s.ForPush(credential, slot.URL)
			problems = append(problems, err)
		}
	}
	return slices.DeleteFunc(problems, func(err error) bool { return err == nil })
}

// HoldsCredential reports whether a Secret's files are those of one that
// clones, pushes or signs.
func HoldsCredential(files map[string][]byte) bool {
	return files[identityFile] != nil || files[gpgFile] != nil || files[passwordFile] != nil || githubapp.InSecret(files)
}

func (s Secrets) checkSSHSigning(name string, credentials ...Credential) error {
	if name == "" {
		return nil
	}
	public, err := s.PublicKey(name)
	if err != nil {
		return err
	}
	for _, credential := range credentials {
		if other, err := s.PublicKey(credential.SSHKey); err == nil && other == public {
			return refusal.New(gitshelf.ErrRefused, "the Secret %s holds the key of %s, and a key that opens repositories never signs", name, credential.SSHKey).
				Fix("rm %s && %s", s.quoted(name, identityFile), s.keygen(name))
		}
	}
	return nil
}

func (s Secrets) checkGPGSigning(key SigningKey) error {
	if key.GPGKey == "" {
		return nil
	}
	armoured, err := s.SigningKey(key)
	if err != nil {
		return err
	}
	export := s.filling(key.GPGKey, gpgFile, gpgExport)
	ring, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(armoured))
	if err != nil || len(ring) == 0 || ring[0].PrivateKey == nil {
		return refusal.Invalid("the %s of the Secret %s is no armoured OpenPGP private key", gpgFile, key.GPGKey).Fix("%s", export)
	}
	if ring[0].PrivateKey.Encrypted {
		return refusal.New(gitshelf.ErrRefused, "the key in the Secret %s has a passphrase, which nobody is there to type", key.GPGKey).
			Fix("give it an empty one with gpg --passwd KEY, then:\n  %s", export)
	}
	return nil
}
