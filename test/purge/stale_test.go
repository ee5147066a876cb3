package purge

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const mine = "memory/mine.md"

func TestStaleClone_ofAShelf(t *testing.T) {
	w := newWorld(t, gitshelf.KindShelf)
	w.leak()
	clones := map[string]*testbed.Repo{"shallow": w.clone(testbed.AdminToken, "--depth=1")}
	// With the admin's token, name and message, a rebased commit could pass for an amend of the admin's own.
	clones["shallow"].Env = append(clones["shallow"].Env, "GIT_COMMITTER_NAME=Shallow")
	for _, name := range []string{"linear", "editor", "merger", "conflicting", "idle", "branch"} {
		clones[name] = w.agent(name)
	}
	for name, r := range clones {
		if name != "idle" {
			r.Save("memory/"+name+".md", "# First\n")
			r.Save("memory/"+name+".md", "# Work of "+name+"\n")
		}
	}
	clones["editor"].Save(leaked, w.secret("edited"))
	clones["conflicting"].Save("memory/after.md", "# Mine\n")
	clones["linear"].Write("memory/after.md", "# Not committed\n")
	clones["branch"].Git("branch", "topic")
	clones["branch"].Git("reset", "--quiet", "--hard", "origin/main")
	w.admin.Save("memory/after.md", "# Theirs\n")
	push(w.admin)
	clones["merger"].Git("pull", "--quiet", "--no-rebase", "--no-edit")
	w.purge(paths(leaked))
	w.admin = w.clone(testbed.AdminToken)
	w.admin.Save("memory/later.md", "# Later\n")
	push(w.admin)

	for _, name := range []string{"linear", "editor", "merger", "shallow"} {
		expect.Contains(w.t, w.recover(clones[name], "origin", "HEAD:main"), leaked)
		expect.Contains(w.t, w.read("memory/"+name+".md"), "Work of "+name)
		expect.Equal(w.t, name+"'s files", clones[name].Git("status", "--short", "--", leaked, "MANIFEST.md"), "")
	}
	expect.Equal(w.t, "commits that stay apart", w.whole().Git("rev-list", "--count", "--no-merges", "main", "--", "memory/linear.md"), "2")
	expect.Contains(w.t, clones["linear"].Read("memory/after.md"), "Not committed")
	w.recover(clones["idle"], "origin", "HEAD:main")
	expect.Contains(w.t, clones["idle"].Read("memory/later.md"), "Later")
	w.recover(clones["branch"], "origin", "topic")
	expect.Equal(w.t, "the local branch", clones["branch"].Git("rev-parse", "topic"), w.whole().Git("rev-parse", "topic"))

	// A conflict is kept only once it is clean.
	commands := testbed.FixCommands(clones["conflicting"].Refused("what an admin purged", "push", "origin", "HEAD:main"))
	expect.Equal(w.t, "attention items", len(expect.Must(w.API.ListAttention(t.Context(), app, client.AttentionFilter{}))), 0)
	clones["conflicting"].Shell(commands[:len(commands)-1]...)
	clones["conflicting"].Refused("kept at", "push", "origin", "HEAD:main")
	w.gone()
}

func TestStaleClone_ofAPlainProject(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, gitshelf.KindPlain)
	w.leak()
	forcer, merger, tagger := w.admin, w.clone(testbed.AdminToken), w.clone(testbed.AdminToken)
	w.purge(paths(leaked))
	fresh := w.clone(testbed.AdminToken)
	fresh.Save("later", "later\n")
	push(fresh)

	forcer.Save("forced", "forced\n")
	w.recover(forcer, "--force", "origin", "main")
	merger.Save("merged", "merged\n")
	merger.Git("pull", "--quiet", "--no-rebase", "--no-edit")
	w.recover(merger, "origin", "main")
	expect.Equal(w.t, "the files", w.whole().Git("ls-tree", "-r", "--name-only", "main"), "README.md\nforced\nlater\nmemory/after.md\nmerged")
	tagger.Save("tagged", "tagged\n")
	tagger.Git("tag", "light")
	w.recover(tagger, "origin", "light")
	expect.Equal(w.t, "the tag's file", w.whole().Git("show", "light:tagged"), "tagged")
	w.gone()
}

func TestStaleClone_afterTwoPurges(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, gitshelf.KindShelf)
	w.leak()
	partial := w.clone(testbed.AdminToken, "--filter=blob:none")
	w.purge(paths(leaked))
	w.purge(paths("memory/after.md"))
	w.admin.Save(mine, "# Mine\n")
	w.recover(w.admin, "origin", "HEAD:main")
	// It cannot send the old history, and git knows from its reflog where that ended.
	partial.Save("memory/partial.md", "# Partial\n")
	partial.Git("pull", "--quiet", "--rebase")
	push(partial)
	expect.Equal(w.t, "the files", w.whole().Git("ls-tree", "--name-only", "main:memory"), "README.md\nmine.md\npartial.md")
	w.gone()
}

func TestContent_cannotComeBackByAnyRoute(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, gitshelf.KindShelf, "--ssh-listen", "127.0.0.1:0")
	w.leak()
	w.purge(paths(leaked))
	stale, fresh := w.admin, w.clone(testbed.AdminToken)

	for _, path := range []string{"memory/other.md", "memory/goes-to-lfs.pdf"} {
		_, err := w.API.Commit(t.Context(), app, gitshelf.CommitRequest{Message: "Again", Files: []gitshelf.FileEdit{{Path: path, Content: []byte(w.secret("one"))}}})
		expect.Refused(w.t, err, gitshelf.ErrRefused, path)
	}
	fresh.Write(mine, "# Mine\n")
	fresh.Save("memory/renamed.md", w.secret("one"))
	w.recover(fresh, "origin", "HEAD:main")
	expect.Contains(w.t, w.read(mine), "Mine")
	stale.Refused("what an admin purged", "push", "origin", "HEAD:refs/parked/any/work")
	output, err := stale.Command("gitshelf", "project", "import", app, ".", "--into", "index/old").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "what an admin purged") {
		t.Errorf("the import gave %v:\n%s", err, output)
	}
	orphan := w.Init(app, testbed.AdminToken)
	orphan.Write(mine, "# Mine\n")
	orphan.Save(leaked, w.secret("one"))
	w.recover(orphan, "origin", "HEAD:refs/heads/orphan")
	// The name itself is free again.
	push(fresh)
	fresh.Save(leaked, "# How to deploy\n")
	push(fresh)
	w.gone()

	key := filepath.Join(stale.Home, "key")
	stale.Shell(testbed.Need(t, "ssh-keygen") + " -q -t ed25519 -N '' -f " + key)
	person := expect.Must(w.API.AddPerson(t.Context(), gitshelf.AccountRequest{Name: testbed.Person.Name, Email: testbed.Person.Email}))
	expect.Must(w.API.SetAdmin(t.Context(), person.ID, true))
	expect.Must(w.API.AddKey(t.Context(), person.ID, "test", string(expect.Must(os.ReadFile(key+".pub")))))
	stale.Git("remote", "set-url", "origin", expect.Must(w.API.Project(t.Context(), app)).SSHURL)
	stale.Git("config", "core.sshCommand", "ssh -F /dev/null -i "+key+" -oIdentitiesOnly=yes -oIdentityAgent=none -oBatchMode=yes "+
		"-oStrictHostKeyChecking=accept-new -oUserKnownHostsFile="+filepath.Join(stale.Home, "known_hosts"))
	stale.Save("memory/ssh.md", "# Over SSH\n")
	w.recover(stale, "origin", "HEAD:main")
	expect.Contains(w.t, w.read("memory/ssh.md"), "Over SSH")
	w.gone()
}

func TestLFS_goesAndStaysOut(t *testing.T) {
	testbed.Slow(t)
	testbed.Need(t, "git-lfs")
	w := newWorld(t, gitshelf.KindShelf)
	r := w.admin
	r.Git("lfs", "install")
	r.Save("memory/keys.pdf", w.secret("one"))
	r.Save("memory/innocent.pdf", "innocent")
	push(r)
	oid, _, _ := strings.Cut(r.Git("lfs", "ls-files", "--long", "--include", "keys.pdf"), " ")
	before := expect.Must(w.API.Usage(t.Context(), app))

	expect.Equal(w.t, "LFS objects", w.purge(blobs(oid)).LFSObjects, 1)
	w.gone()
	expect.Equal(w.t, "the bytes freed", before.LFS-expect.Must(w.API.Usage(t.Context(), app)).LFS, int64(len(w.secret("one"))))
	expect.Equal(w.t, "the other object", w.read("memory/innocent.pdf"), "innocent")
	r.Refused("cannot come back", "lfs", "push", "--object-id", "origin", oid)
	r.Save("memory/new.pdf", "new")
	// git-lfs takes a commit that it knew on the server for pushed.
	r.Git("fetch", "--quiet")
	expect.Contains(w.t, r.Refused("cannot come back", "push", "origin", "HEAD:main"), "git push --no-verify origin HEAD")
	w.recover(r, "--no-verify", "origin", "HEAD")
	expect.Equal(w.t, "the unpushed object", w.read("memory/new.pdf"), "new")
	_, err := w.API.Commit(t.Context(), app, gitshelf.CommitRequest{Message: "In git", Files: []gitshelf.FileEdit{{Path: leaked, Content: []byte(w.secret("one"))}}})
	expect.Refused(w.t, err, gitshelf.ErrRefused, "purged")
	w.gone()
}
