package service

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

const (
	handbook = "acme/handbook"
	styleAt  = "rules/@acme/style.md"
	absent   = "(absent)"
)

// org is an organisation with the shelves acme/app and acme/handbook, which has one rule.
type org struct {
	*stores
	ctx     context.Context
	service *Service
	// poll is the time between two looks at what a test waits for.
	poll time.Duration
}

func newOrg(t *testing.T) *org {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	o := &org{stores: newStores(t), ctx: ctx, poll: 5 * time.Millisecond}
	o.service = o.replica(nil)
	o.create(handbook)
	o.commit(handbook, "rules/style.md", "one")
	return o
}

func (o *org) create(name string) {
	o.t.Helper()
	_, _, err := o.service.Projects.Create(o.ctx, asAdmin, gitshelf.ProjectRequest{Name: name})
	o.check(err)
}

// tryCommit takes paths and contents in turn.
func (o *org) tryCommit(call access.Call, project string, files ...string) error {
	request := gitshelf.CommitRequest{Message: "Write"}
	for pair := range slices.Chunk(files, 2) {
		edit := gitshelf.FileEdit{Path: pair[0], Delete: pair[1] == absent}
		if !edit.Delete {
			edit.Content = []byte(pair[1])
		}
		request.Files = append(request.Files, edit)
	}
	_, err := o.service.Pushes.Commit(o.ctx, call, project, request)
	return err
}

func (o *org) commit(project string, files ...string) {
	o.t.Helper()
	o.check(o.tryCommit(asAdmin, project, files...))
}

func (o *org) name(project string) gitshelf.OrgShelfStatus {
	o.t.Helper()
	expect.Value(o.service.OrgRules.Set(o.ctx, asAdmin, "acme", gitshelf.OrgShelfRequest{Project: project}))(o.t)
	return o.settle()
}

func (o *org) until(what string, holds func() bool) {
	o.t.Helper()
	for !holds() {
		if timing.Sleep(o.ctx, o.poll) != nil {
			o.t.Fatalf("never came true: %s", what)
		}
	}
}

func (o *org) settle() (status gitshelf.OrgShelfStatus) {
	o.t.Helper()
	o.until("no shelf is behind", func() bool {
		status = expect.Value(o.service.OrgRules.Status(o.ctx, asAdmin, "acme"))(o.t)
		return status.Behind == 0
	})
	return status
}

func (o *org) read(project, path string) string {
	o.t.Helper()
	file, err := o.service.Reads.ReadFile(o.ctx, asAdmin, project, "", path)
	if errors.Is(err, gitshelf.ErrNotFound) {
		return absent
	}
	o.check(err)
	content, err := io.ReadAll(file)
	o.check(errors.Join(err, file.Close()))
	return string(content)
}

// has takes paths and contents in turn.
func (o *org) has(project string, files ...string) {
	o.t.Helper()
	for pair := range slices.Chunk(files, 2) {
		expect.Equal(o.t, pair[0]+" of "+project, o.read(project, pair[0]), pair[1])
	}
}

func (o *org) project(name string) journal.Project {
	return expect.Value(o.config.Journal.LiveProject(o.ctx, name))(o.t)
}

func (o *org) openItems(project string) []journal.AttentionItem {
	return expect.Value(o.config.Journal.Attention(o.ctx, o.project(project).UID, journal.AttentionQuery{States: journal.Unresolved}))(o.t)
}

func (o *org) wantItem(project string, kind gitshelf.AttentionKind, words ...string) {
	o.t.Helper()
	items := o.openItems(project)
	if len(items) != 1 || items[0].Kind != kind {
		o.t.Fatalf("%s has the items %+v, want one of the kind %s", project, items, kind)
	}
	expect.Contains(o.t, items[0].Message+items[0].Fix, words...)
}

func (o *org) optIn(project string, setting gitshelf.OrgRules) gitshelf.OrgShelfStatus {
	o.t.Helper()
	expect.Value(o.service.Projects.Update(o.ctx, asAdmin, project, gitshelf.ProjectSettings{OrgRules: setting}))(o.t)
	return o.settle()
}

func (o *org) erase(project, path string) {
	o.t.Helper()
	expect.Value(o.service.Upkeep.Purge(o.ctx, asAdmin, project, gitshelf.PurgeRequest{Paths: []string{path}, Confirm: project}))(o.t)
}

func TestOrgRules_followTheShelf(t *testing.T) {
	o := newOrg(t)
	o.create("other/app")
	_, _, err := o.service.Projects.Create(o.ctx, asAdmin, gitshelf.ProjectRequest{Name: "acme/code", Kind: gitshelf.KindPlain})
	o.check(err)
	o.commit(handbook, "rules/go/a.md", "# A", "memory/private.md", "private", "AGENTS.md", "root")
	expect.Equal(t, "the shelves that take them", o.name(handbook).Shelves, 1)
	o.has(shelf, styleAt, "one", "rules/@acme/go/a.md", "# A", "rules/@acme/README.md", absent, "memory/private.md", absent)
	expect.Contains(t, o.read(shelf, "MANIFEST.md"), "rules/@acme/go/a.md")
	expect.Lacks(t, o.read(shelf, "MANIFEST.md"), "@acme/.gitattributes")
	o.has(handbook, styleAt, absent)
	o.has("other/app", styleAt, absent)

	o.create("acme/new")
	o.has("acme/new", styleAt, "one")

	o.commit(handbook, "rules/style.md", "two", "rules/go/a.md", absent, "rules/go", "now a file")
	o.settle()
	o.has(shelf, styleAt, "two", "rules/@acme/go", "now a file")

	before := o.project(shelf).Seq
	o.commit(handbook, "memory/more.md", "more")
	o.name(handbook)
	expect.Equal(t, "the last event, after changes to no rule", o.project(shelf).Seq, before)

	expect.Equal(t, "those that opted out", o.optIn(shelf, gitshelf.OrgRulesOff).OptedOut, []string{shelf})
	o.has(shelf, styleAt, absent, "rules/@acme/.gitattributes", absent)
	o.optIn(shelf, gitshelf.OrgRulesOn)
	o.has(shelf, styleAt, "two")

	// The two shelves change places, and neither gets its own rules back through the other.
	o.commit(shelf, "rules/app.md", "app")
	o.name(shelf)
	o.has(shelf, styleAt, absent)
	o.has(handbook, "rules/@acme/app.md", "app", styleAt, absent, "rules/@acme/@acme/style.md", absent)

	o.check(o.service.OrgRules.Remove(o.ctx, asAdmin, "acme"))
	o.until("the rules have left", func() bool { return o.read(handbook, "rules/@acme/app.md") == absent })
	o.commit(handbook, styleAt, "the folder is free again")
	expect.Refused(t, o.service.OrgRules.Remove(o.ctx, asAdmin, "acme"), gitshelf.ErrNotFound, "gitshelf org shelf acme acme/NAME")

	for name, code := range map[string]gitshelf.Code{"other/app": gitshelf.ErrInvalid, "acme/code": gitshelf.ErrRefused, "acme/none": gitshelf.ErrNotFound} {
		_, err := o.service.OrgRules.Set(o.ctx, asAdmin, "acme", gitshelf.OrgShelfRequest{Project: name})
		expect.Refused(t, err, code, name)
	}
	verify := expect.Value(o.service.Upkeep.Verify(o.ctx, asAdmin, ""))(t)
	expect.Equal(t, "what verify finds", len(expect.Value(verify(o.ctx, func(gitshelf.UpkeepStep) {}))(t).Findings), 0)
}

func TestOrgRules_nobodyElseWritesTheFolder(t *testing.T) {
	o := newOrg(t)
	callers := map[string]access.Call{"the admin": asAdmin}
	for name, paths := range map[string][]string{"a demand": nil, "a demand for rules": {"rules/"}} {
		token := expect.Value(o.service.Demands.CreateToken(o.ctx, asAdmin, shelf, gitshelf.TokenRequest{
			Demand: "d", Access: gitshelf.AccessWrite, Paths: paths,
		}))(t)
		callers[name] = access.Call{Caller: expect.Value(o.config.Authority.Authenticate(o.ctx, token.Token))(t)}
	}
	// It is the server's even before the first landing.
	o.service.OrgRules.Close()
	expect.Value(o.service.OrgRules.Set(o.ctx, asAdmin, "acme", gitshelf.OrgShelfRequest{Project: handbook}))(t)
	expect.Refused(t, o.tryCommit(asAdmin, shelf, styleAt, "early"), gitshelf.ErrForbidden, "only the server writes")
	o.service = o.replica(nil)
	o.settle()

	before := o.project(shelf).Seq
	for _, call := range callers {
		for _, change := range [][]string{
			{styleAt, "changed"}, {styleAt, absent}, {"rules/@acme/new.md", "new", "memory/a.md", "a"},
			{"rules/@ACME/new.md", "new"}, {"rules/@acme/.gitattributes", "* text"},
		} {
			expect.Refused(t, o.tryCommit(call, shelf, change...), gitshelf.ErrForbidden, "in rules/ of acme/handbook")
		}
	}
	expect.Equal(t, "the last event", o.project(shelf).Seq, before)
	o.commit(shelf, "rules/@acme-tools/a.md", "another folder")
}

func TestOrgRules_keepAShelfsOwnFolder(t *testing.T) {
	o := newOrg(t)
	o.commit(shelf, styleAt, "ours", "rules/acme-own/a.md", "taken")
	o.create("acme/file")
	o.commit("acme/file", "rules/@Acme", "a file")
	o.name(handbook)
	o.has(shelf, styleAt, "one", "rules/acme-own-2/style.md", "ours", "rules/acme-own/a.md", "taken")
	o.wantItem(shelf, gitshelf.AttentionOrgRulesMoved, "rules/acme-own-2")
	o.has("acme/file", styleAt, "one", "rules/acme-own", "a file")

	// What a shelf writes there while it has opted out is its own too.
	o.optIn(shelf, gitshelf.OrgRulesOff)
	o.commit(shelf, styleAt, "meanwhile")
	o.optIn(shelf, gitshelf.OrgRulesOn)
	o.has(shelf, styleAt, "one", "rules/acme-own-3/style.md", "meanwhile")
}

func TestOrgRules_bringLargeFiles(t *testing.T) {
	o := newOrg(t)
	const tracked = " filter=lfs diff=lfs merge=lfs -text\n"
	o.commit(handbook, "rules/deploy/SKILL.md", "skill", "rules/deploy/.gitattributes", "*.model"+tracked,
		"rules/deploy/a b.model", "weights", "rules/deploy/hosts.csv", "a,b\r\n")
	o.commit(shelf, ".gitattributes", "*.csv"+tracked+"*.md text\n")
	o.name(handbook)
	o.has(shelf, "rules/@acme/deploy/a b.model", "weights", "rules/@acme/deploy/hosts.csv", "a,b\r\n")
	expect.Contains(t, o.read(shelf, "rules/@acme/.gitattributes"), `"/deploy/a b.model"`+tracked)
	has := expect.Value(o.service.OrgRules.LFS.Has(o.ctx, o.project(shelf).UID, lfspointer.To([]byte("weights"))))(t)
	expect.Equal(t, "whether the shelf has its own object", has, true)
	// A later pattern needs no conversion in the folder, where nobody could make one.
	o.commit(shelf, ".gitattributes", "SKILL.md"+tracked)
}

func TestOrgRules_oneShelfsRefusalHoldsUpNoOther(t *testing.T) {
	o := newOrg(t)
	o.create("acme/full")
	o.name(handbook)
	expect.Value(o.service.Projects.SetQuota(o.ctx, asAdmin, "acme/full", 1))(t)
	o.commit(handbook, "rules/style.md", "two")
	expect.Equal(t, "those that are stuck", o.settle().Stuck, []string{"acme/full"})
	o.has(shelf, styleAt, "two")
	o.has("acme/full", styleAt, "one")
	o.wantItem("acme/full", gitshelf.AttentionOrgRulesMissing, "quota", "--org-rules off")

	o.commit(handbook, "rules/style.md", "one")
	expect.Equal(t, "those that are stuck once the rule is as it was", o.settle().Stuck, []string{})
	o.commit(handbook, "rules/style.md", "three")
	o.settle()
	expect.Value(o.service.Projects.SetQuota(o.ctx, asAdmin, "acme/full", gitshelf.QuotaNone))(t)
	o.until("the item is resolved", func() bool { return len(o.openItems("acme/full")) == 0 })
	o.has("acme/full", styleAt, "three")
}

func TestOrgRules_meetEachShelfsScanForCredentials(t *testing.T) {
	o := newOrg(t)
	allow := func(project, path string) {
		expect.Value(o.service.Projects.Update(o.ctx, asAdmin, project, gitshelf.ProjectSettings{AllowSecrets: []string{path}}))(t)
	}
	_, private, err := ed25519.GenerateKey(nil)
	o.check(err)
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: expect.Value(x509.MarshalPKCS8PrivateKey(private))(t)}))
	allow(handbook, "rules/example.pem")
	// The second file makes a pack that goes to the blob store.
	o.commit(handbook, "rules/example.pem", key, "rules/table.dat", string(noise(journal.MaxInlinePack+1)))
	expect.Equal(t, "those that are stuck", o.name(handbook).Stuck, []string{shelf})
	o.wantItem(shelf, gitshelf.AttentionOrgRulesMissing, "--allow-secrets rules/@acme/example.pem", "changed in rules/ of acme/handbook")
	allow(shelf, "rules/@acme/example.pem")
	o.until("the item is resolved", func() bool { return len(o.openItems(shelf)) == 0 })
	o.service = o.replica(nil)
	o.has(shelf, "rules/@acme/example.pem", key)
}

func TestOrgRules_outliveADeletedShelf(t *testing.T) {
	o := newOrg(t)
	o.name(handbook)
	o.check(o.service.Projects.Delete(o.ctx, asAdmin, handbook))
	// A project that takes the name is another, and sets no rules.
	o.create(handbook)
	o.commit(handbook, "rules/style.md", "impostor")
	if status := o.settle(); !status.Deleted || !slices.Equal(status.Stuck, []string{handbook}) {
		t.Errorf("the status is %+v", status)
	}
	o.has(shelf, styleAt, "one")
	expect.Refused(t, o.tryCommit(asAdmin, shelf, styleAt, "changed"), gitshelf.ErrForbidden, "only the server writes")
	o.wantItem(handbook, gitshelf.AttentionOrgRulesMissing, "was deleted", "gitshelf project undelete")

	expect.Value(o.service.Projects.Undelete(o.ctx, asAdmin, handbook, "acme/book"))(t)
	o.commit("acme/book", "rules/style.md", "two")
	expect.Equal(t, "the shelf's name", o.settle().Project, "acme/book")
	o.has(handbook, styleAt, "two")
	expect.Equal(t, "its open items", len(o.openItems(handbook)), 0)

	o.check(o.service.Projects.Delete(o.ctx, asAdmin, shelf))
	expect.Value(o.service.Projects.Undelete(o.ctx, asAdmin, shelf, "other/app"))(t)
	o.until("a shelf that left has lost the rules", func() bool { return o.read("other/app", styleAt) == absent })
}

func TestOrgRules_purges(t *testing.T) {
	o := newOrg(t)
	o.create("acme/web")
	o.commit(handbook, "rules/leak.md", "leak")
	o.name(handbook)

	o.erase(shelf, "rules/@acme/leak.md")
	o.settle()
	o.wantItem(shelf, gitshelf.AttentionOrgRulesMissing, "rules/leak.md", "purge it from acme/handbook")
	o.commit(handbook, "rules/style.md", "two")
	o.settle()
	o.has(shelf, styleAt, "two", "rules/@acme/leak.md", absent)
	o.lacks("leak")

	o.erase(handbook, "rules/leak.md")
	expect.Equal(t, "those that are stuck", o.settle().Stuck, []string{})
	o.has("acme/web", styleAt, "two", "rules/@acme/leak.md", absent)
	o.until("a person is told", func() bool { return len(o.openItems(handbook)) > 0 })
	o.service = o.replica(nil)
	o.commit(handbook, "rules/style.md", "three")
	o.settle()
	o.wantItem(handbook, gitshelf.AttentionOrgRulesPurged, "gitshelf project purges acme/handbook")
}

func TestOrgRules_aPurgeNamesTheShelvesThatGotTheRule(t *testing.T) {
	o := newOrg(t)
	o.create("acme/web")
	o.create("acme/lab")
	expect.Value(o.service.Projects.Update(o.ctx, asAdmin, "acme/lab", gitshelf.ProjectSettings{OrgRules: gitshelf.OrgRulesOff}))(t)
	o.commit(handbook, "rules/leak.md", "leak")
	o.commit("acme/lab", "memory/own.md", "leak")
	o.name(handbook)
	o.optIn("acme/web", gitshelf.OrgRulesOff)
	o.commit(handbook, "rules/leak.md", "leak, again")
	o.settle()
	o.check(o.service.OrgRules.Remove(o.ctx, asAdmin, "acme"))
	o.until("the rules have gone", func() bool { return o.read(shelf, styleAt) == absent })

	blob := func(text string) string { return plumbing.ComputeHash(plumbing.BlobObject, []byte(text)).String() }
	want := []gitshelf.PurgeHolder{
		{Project: shelf, Blobs: slices.Sorted(slices.Values([]string{blob("leak"), blob("leak, again")}))},
		{Project: "acme/web", Blobs: []string{blob("leak")}},
	}
	// Every shelf has the README that goes with these, as its own.
	request := gitshelf.PurgeRequest{Paths: []string{"rules/leak.md", "rules/README.md"}, Confirm: handbook}
	for _, request.DryRun = range []bool{true, false} {
		expect.Equal(t, "the holders", expect.Value(o.service.Upkeep.Purge(o.ctx, asAdmin, handbook, request))(t).HeldBy, want)
	}
	for done, holder := range want {
		report := expect.Value(o.service.Upkeep.Purge(o.ctx, asAdmin, holder.Project, gitshelf.PurgeRequest{Blobs: holder.Blobs, Confirm: holder.Project}))(t)
		left := expect.Value(o.service.Upkeep.Purges(o.ctx, asAdmin, handbook))(t)[0]
		expect.Equal(t, "how many are left", []int{len(report.HeldBy), len(left.HeldBy)}, []int{1 - done, 1 - done})
	}
}

func TestOrgRules_aRestartFinishesWhatAStoppedServerLeft(t *testing.T) {
	o := newOrg(t)
	o.name(handbook)
	for _, leave := range []func() string{
		func() string { o.commit(handbook, "rules/style.md", "two"); return "two" },
		func() string { o.check(o.service.OrgRules.Remove(o.ctx, asAdmin, "acme")); return absent },
	} {
		o.service.OrgRules.Close()
		want := leave()
		o.service = o.replica(nil)
		o.until("the rule is "+want, func() bool { return o.read(shelf, styleAt) == want })
	}
}

func TestOrgRules_aSlowReplicaLandsNothingOlder(t *testing.T) {
	o := newOrg(t)
	o.name(handbook)
	o.service.OrgRules.Close()
	o.commit(handbook, "rules/style.md", "two")
	before := o.project(shelf).Seq

	// The slow one has decided on "two", and waits at its append while another lands "three".
	decided, release := make(chan struct{}), make(chan struct{})
	lost := make(chan error, 1)
	var first sync.Once
	slow := o.replica(func(store func() error) error {
		isFirst := false
		first.Do(func() { isFirst = true })
		if !isFirst {
			return store()
		}
		close(decided)
		<-release
		err := store()
		lost <- err
		return err
	})
	<-decided
	o.commit(handbook, "rules/style.md", "three")
	o.service = o.replica(nil)
	o.settle()
	close(release)
	if err := <-lost; !errors.Is(err, journal.ErrMoved) {
		t.Errorf("the slow replica's append gave %v", err)
	}
	// Its retry holds the shelf's lock, so a write of its own comes after that.
	o.write(slow, "index/after.md", "after")
	o.has(shelf, styleAt, "three")
	expect.Equal(t, "the events since", o.project(shelf).Seq-before, 2)
}

func TestOrgRules_landBetweenAgentsWrites(t *testing.T) {
	o := newOrg(t)
	o.name(handbook)
	var writers sync.WaitGroup
	for n := range 4 {
		writers.Go(func() {
			if err := o.tryCommit(asAdmin, shelf, fmt.Sprintf("memory/%d.md", n), "lesson"); err != nil {
				t.Error(err)
			}
		})
		o.commit(handbook, "rules/style.md", fmt.Sprint(n))
	}
	writers.Wait()
	o.settle()
	o.has(shelf, styleAt, "3")
	expect.Equal(t, "the lessons", strings.Count(o.read(shelf, "MANIFEST.md"), "lesson"), 4)
}
