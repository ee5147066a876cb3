package forgetest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/durable"
)

// Repo is one repository. It is private, and its default branch is main.
type Repo struct {
	// URL and SSHURL end in ".git". Other spellings work too.
	URL, SSHURL string
	// Dir is the bare repository.
	Dir string

	forge *Forge
	switches
}

// Files maps paths to their content.
type Files map[string]string

// gitlink starts the content that stands for a submodule's commit.
const gitlink = "Subproject commit "

// Submodule is one at the tip of a repository's main.
type Submodule struct {
	Path, URL string
	Repo      *Repo
}

// Submodules returns the files that name and pin them.
func Submodules(all ...Submodule) Files {
	files := Files{}
	for _, s := range all {
		files[".gitmodules"] += fmt.Sprintf("[submodule %q]\n\tpath = %s\n\turl = %s\n", s.Path, s.Path, s.URL)
		files[s.Path] = gitlink + s.Repo.Ref("main")
	}
	return files
}

// CommitAside adds a commit that only a ref such as refs/pull/7/head has, as a fork's pull request does.
func (r *Repo) CommitAside(ref string, files Files) string {
	r.forge.t.Helper()
	id := r.commit("aside", cmp.Or(r.Ref(ref), r.Ref("HEAD")), files)
	r.git("update "+ref+" "+id+"\ndelete refs/heads/aside\n", "update-ref", "--stdin")
	return id
}

// Repo makes a repository, such as "acme/app", with a README.md on main.
func (f *Forge) Repo(path string) *Repo {
	f.t.Helper()
	r := f.EmptyRepo(path)
	r.Commit("main", Files{"README.md": path + "\n"})
	return r
}

// EmptyRepo makes a repository with no commit.
func (f *Forge) EmptyRepo(path string) *Repo {
	f.t.Helper()
	return f.initRepo(path, "sha1")
}

// EmptySHA256Repo is EmptyRepo with SHA-256 object ids.
func (f *Forge) EmptySHA256Repo(path string) *Repo {
	f.t.Helper()
	return f.initRepo(path, "sha256")
}

func (f *Forge) initRepo(path, objectFormat string) *Repo {
	f.t.Helper()
	suffix := "/" + path + ".git"
	r := &Repo{forge: f, URL: f.URL + suffix, SSHURL: f.SSHURL + suffix, Dir: filepath.Join(f.root, suffix)}
	must(f.t, os.MkdirAll(r.Dir, 0o700))
	r.Git("init", "--quiet", "--bare", "--template=", "--initial-branch=main", "--object-format="+objectFormat)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.repos[path] = r
	return r
}

// CopyTo makes another repository with the same refs, as a rename or a fork does.
func (r *Repo) CopyTo(path string) *Repo {
	r.forge.t.Helper()
	copied := r.forge.EmptyRepo(path)
	copied.Git("fetch", "--quiet", r.Dir, "refs/*:refs/*")
	return copied
}

func (r *Repo) env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.forge.root, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Upstream Author", "GIT_AUTHOR_EMAIL=upstream@example.com",
		"GIT_COMMITTER_NAME=Upstream Author", "GIT_COMMITTER_EMAIL=upstream@example.com",
		"GIT_CONFIG_PARAMETERS='receive.autogc=false' 'maintenance.auto=false' 'core.fsync=none' 'transfer.fsckObjects=true'",
	}
}

// Git runs git in the bare repository, and returns its trimmed output. It must succeed.
func (r *Repo) Git(args ...string) string {
	r.forge.t.Helper()
	return r.git("", args...)
}

func (r *Repo) git(stdin string, args ...string) string {
	r.forge.t.Helper()
	var stderr bytes.Buffer
	command := exec.Command("git", args...)
	command.Dir, command.Env = r.Dir, append(r.env(), "GIT_DIR="+r.Dir)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	output, err := command.Output()
	if err != nil {
		r.forge.t.Fatalf("upstream: git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// Ref returns the commit that a branch, tag or revision names, or "".
func (r *Repo) Ref(name string) string {
	r.forge.t.Helper()
	id, kind, _ := strings.Cut(r.git(name+"^{commit}\n", "cat-file", "--batch-check=%(objectname) %(objecttype)"), " ")
	if kind != "commit" {
		return ""
	}
	return id
}

// Commit adds a commit to a branch, and returns its id. A new branch is cut from HEAD.
func (r *Repo) Commit(branch string, files Files) string {
	r.forge.t.Helper()
	parent := r.Ref("refs/heads/" + branch)
	if parent == "" {
		parent = r.Ref("HEAD")
	}
	return r.commit(branch, parent, files)
}

// ForcePush replaces the last commit of a branch, and returns the new one's id.
func (r *Repo) ForcePush(branch string, files Files) string {
	r.forge.t.Helper()
	return r.commit(branch, r.Ref("refs/heads/"+branch+"^"), files)
}

func (r *Repo) commit(branch, parent string, files Files) string {
	r.forge.t.Helper()
	data := func(text string) string { return fmt.Sprintf("data %d\n%s\n", len(text), text) }
	// The message keeps two commits of the same files in one second apart.
	script := "commit refs/heads/" + branch + "\nmark :1\ncommitter Upstream Author <upstream@example.com> now\n" +
		data("Change upstream\n\n"+rand.Text()+"\n")
	if parent != "" {
		script += "from " + parent + "\n"
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if pinned, ok := strings.CutPrefix(files[path], gitlink); ok {
			script += "M 160000 " + pinned + " " + path + "\n"
		} else {
			script += "M 100644 inline " + path + "\n" + data(files[path])
		}
	}
	return r.git(script+"\nget-mark :1\n", "fast-import", "--quiet", "--force", "--date-format=now")
}

// Protect makes the forge decline every push to a branch, as GitHub words it.
func (r *Repo) Protect(branch string) {
	r.forge.t.Helper()
	const hook = `#!/bin/sh
git config --get-all forge.protected | grep -qxF "$1" || exit 0
echo "error: GH006: Protected branch update failed for $1." >&2
exit 1
`
	r.Git("config", "--add", "forge.protected", "refs/heads/"+branch)
	must(r.forge.t, os.MkdirAll(filepath.Join(r.Dir, "hooks"), 0o700))
	must(r.forge.t, durable.WriteFile(filepath.Join(r.Dir, "hooks", "update"), []byte(hook), 0o700))
}
