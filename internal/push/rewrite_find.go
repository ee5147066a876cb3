package push

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// The search for a rewrite runs under the project's lock, so it is bounded.
const (
	maxLandingsSearched = 1000
	maxCommitsCompared  = 100
	maxFilesCompared    = 32
)

var emptyBlob = plumbing.ComputeHash(plumbing.BlobObject, nil)

// declaration is what a clone says of the commit that it pushes. A zero replaced means no rewrite.
type declaration struct{ replaced, pushed odb.ID }

// takeDeclaration removes a clone's word on rewrites from the options, which are the user's own and
// go into the event.
func takeDeclaration(options []string) (d declaration, others []string) {
	for _, option := range options {
		if replaced, pushed, ok := wire.ParseRewrite(option); ok {
			d = declaration{replaced: plumbing.NewHash(replaced), pushed: plumbing.NewHash(pushed)}
		} else {
			others = append(others, option)
		}
	}
	return d, others
}

// findRewrite returns nil for a push that rewrites nothing, as far as the server can tell.
func (s *decision) findRewrite(ctx context.Context, tip, pushed *odb.Node, bases []*odb.Node) (*rewrite, error) {
	if s.judge.NoCheckout || len(bases) == 0 || s.judge.Importing || bases[0].ID == tip.ID {
		return nil, nil
	}
	r := rewrite{tip: tip, pushed: pushed, bases: bases}
	var err error
	if s.declared.pushed == pushed.ID {
		r.proof = declared
		r.replaced, err = s.commitAt(ctx, s.declared.replaced)
	} else if bases[0].ID != pushed.ID {
		r.replaced, r.proof, err = s.inferRewrite(ctx, &r)
	}
	if err != nil || r.replaced == nil || !tip.Reaches(r.replaced) || pushed.Reaches(r.replaced) {
		return nil, err
	}
	return &r, nil
}

// inferRewrite looks for the traces that a rewrite leaves in the pushed commits, and sets r.amended.
func (s *decision) inferRewrite(ctx context.Context, r *rewrite) (*odb.Node, proof, error) {
	manifests, documents, err := s.knownFiles(*r)
	if err != nil {
		return nil, resemblance, err
	}
	if r.amended, err = s.findAmended(ctx, *r, documents); err != nil {
		return nil, resemblance, err
	}
	pulled, err := s.newestLandingOf(*r, manifests)
	if err != nil {
		return nil, resemblance, err
	}
	replaced, how := r.amended, resemblance
	if pulled != nil && (r.amended == nil || !r.amended.Reaches(pulled)) {
		replaced, how = pulled, pulledManifest
	}
	// A document may match by chance, so its landing counts only if the push has all that it had.
	latest, err := s.newestLandingOf(*r, documents)
	if err != nil || latest == nil || latest == replaced || replaced != nil && !latest.Reaches(replaced) {
		return replaced, how, err
	}
	holdsAll, err := s.holdsAllOf(ctx, r.pushed, latest)
	if holdsAll {
		replaced = latest
	}
	return replaced, how, err
}

// knownFiles lists what the push changes to content that the repository already holds. An everyday
// push has none, and so costs no search.
func (s *decision) knownFiles(r rewrite) (manifests, documents []odb.Change, _ error) {
	err := s.store.Diff(r.bases[0].Tree, r.pushed.Tree, func(change odb.Change) error {
		files := &documents
		if manifest.IsManifest(change.Path) {
			files = &manifests
		}
		// Any two writers may add the same empty file, such as .gitkeep.
		hasContent := !change.IsFolder() && !change.Deleted() && change.New.Hash != emptyBlob
		if hasContent && len(*files) < maxFilesCompared && s.store.IsStored(change.New.Hash) {
			*files = append(*files, change)
		}
		return nil
	})
	return manifests, documents, err
}

// newestLandingOf returns the last landing since the base that brought one of the files, or nil.
func (s *decision) newestLandingOf(r rewrite, files []odb.Change) (*odb.Node, error) {
	if len(files) == 0 {
		return nil, nil
	}
	for landing := range landingsSince(r.tip, r.bases) {
		brings, err := s.bringsAny(landing, files)
		if err != nil {
			return nil, err
		}
		if brings && landing.Reaches(r.bases[0]) {
			return landing, nil
		}
	}
	return nil, nil
}

// bringsAny reports whether the landing gave one of the paths the same new content.
func (s *decision) bringsAny(landing *odb.Node, files []odb.Change) (brings bool, _ error) {
	err := s.store.Diff(landing.Parents[0].Tree, landing.Tree, func(change odb.Change) error {
		brings = brings || slices.ContainsFunc(files, func(file odb.Change) bool {
			return file.Path == change.Path && file.New.Hash == change.New.Hash
		})
		return nil
	})
	return brings, err
}

// findAmended returns the writer's last landed commit of which the push has a new version, or nil.
func (s *decision) findAmended(ctx context.Context, r rewrite, known []odb.Change) (*odb.Node, error) {
	if s.demand != nil {
		if last, err := s.leftOut(ctx, r.pushed); last == nil {
			return nil, err
		}
	}
	var later []*odb.Node
	for landing := range landingsSince(r.tip, r.bases) {
		by, err := s.landedBy(landing)
		if err != nil {
			return nil, err
		}
		landed := landing.Parents[1]
		if !by.sameWriter || r.pushed.Reaches(landed) {
			continue
		}
		isAmended, err := s.isAmended(r, landing, by, known)
		if err != nil {
			return nil, err
		}
		if isAmended {
			return lastOfLine(landed, later), nil
		}
		later = append(later, landed)
		if len(later) == maxCommitsCompared {
			break
		}
	}
	return nil, nil
}

// lastOfLine returns the first of the candidates that follows commit with no pull between, which
// shows that the same clone made it. Without one it returns commit.
func lastOfLine(commit *odb.Node, candidates []*odb.Node) *odb.Node {
	for _, candidate := range candidates {
		ancestor := candidate
		for ancestor.IsNewerThan(commit) && len(ancestor.Parents) == 1 {
			ancestor = ancestor.Parents[0]
		}
		if ancestor.ID == commit.ID {
			return candidate
		}
	}
	return commit
}

// isAmended compares the commits of one of the writer's own landings with the pushed ones.
func (s *decision) isAmended(r rewrite, landing *odb.Node, by lander, known []odb.Change) (bool, error) {
	olds, err := s.readNewest(odb.Exclusive(landing.Parents[1:2], []*odb.Node{landing.Parents[0], r.pushed}))
	if err != nil {
		return false, err
	}
	news, err := s.readNewest(s.store.Gained([]*odb.Node{r.pushed}, []*odb.Node{r.tip}))
	if err != nil {
		return false, err
	}
	sharesFile, err := s.bringsAny(landing, known)
	if err != nil {
		return false, err
	}
	var suspected bool
	for _, old := range olds {
		for _, pushed := range news {
			if isNewVersion(old, pushed, by, sharesFile) {
				return true, nil
			}
			suspected = suspected || s.isHastyAmend(old, pushed, by)
		}
	}
	if !suspected || s.demand != nil {
		return suspected, nil
	}
	// A demand's token is for one sandbox, while a script may use any other in many
	// clones at once, with one message. Those clones mostly write different files.
	landed, err := s.changedDocuments(landing.Parents[0].Tree, landing.Tree)
	if err != nil {
		return false, err
	}
	changed, err := s.changedDocuments(r.bases[0].Tree, r.pushed.Tree)
	return len(changed) == 0 || slices.ContainsFunc(changed, func(path string) bool { return slices.Contains(landed, path) }), err
}

// isNewVersion reports whether pushed looks like old, amended or committed again. Threads of one
// demand may share a token, a name and a message, and commit in one second, so no one sign will do.
func isNewVersion(old, pushed *object.Commit, by lander, sharesFile bool) bool {
	sameMessage := old.Message == pushed.Message
	switch {
	case !haveOneCommitter(old, pushed):
		return false
	case sharesFile && (by.sameToken || sameMessage):
		return true
	}
	// Amending and rebasing keep the author's date, and renew the committer's.
	return old.Author.When.Equal(pushed.Author.When) && pushed.Committer.When.After(old.Committer.When) &&
		(sameMessage || slices.Equal(old.ParentHashes, pushed.ParentHashes))
}

// isHastyAmend reports whether pushed may be an amend that renewed no date, because
// committing, landing and amending all took less than a second.
func (s *decision) isHastyAmend(old, pushed *object.Commit, by lander) bool {
	inOneSecond := old.Author.When.Equal(pushed.Author.When) && by.second == pushed.Committer.When.Unix()
	return inOneSecond && by.sameToken && haveOneCommitter(old, pushed) &&
		(old.Message == pushed.Message || s.demand != nil && slices.Equal(old.ParentHashes, pushed.ParentHashes))
}

func haveOneCommitter(a, b *object.Commit) bool {
	return a.Committer.Email == b.Committer.Email && a.Committer.Name == b.Committer.Name
}

func (s *decision) readNewest(nodes []*odb.Node) (commits []*object.Commit, _ error) {
	for _, node := range nodes[max(len(nodes)-maxCommitsCompared, 0):] {
		commit, err := s.store.Commit(node.ID)
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

// landingsSince yields main's landings, newest first, back to the one that brought a merge base.
func landingsSince(tip *odb.Node, bases []*odb.Node) iter.Seq[*odb.Node] {
	isSince := func(landing *odb.Node) bool {
		return slices.ContainsFunc(bases, func(base *odb.Node) bool {
			return landing.IsNewerThan(base) && (len(bases) > 1 || landing.Parents[1].ID != base.ID)
		})
	}
	return func(yield func(*odb.Node) bool) {
		landing := tip
		for range maxLandingsSearched {
			if len(landing.Parents) != 2 || !isSince(landing) || !yield(landing) {
				return
			}
			landing = landing.Parents[0]
		}
	}
}

// lander compares who made a landing with who is pushing.
type lander struct {
	// sameWriter means the same person, demand and agent thread, whose token may have been renewed.
	sameWriter, sameToken bool
	// second is when it landed, in Unix time.
	second int64
}

func (s *decision) landedBy(landing *odb.Node) (lander, error) {
	commit, err := s.store.Commit(landing.ID)
	if err != nil {
		return lander{}, err
	}
	actor := s.draft.Actor
	return lander{
		sameWriter: serverTrailer(commit.Message, "Demand") == actor.Demand && serverTrailer(commit.Message, "Agent") == actor.Agent &&
			commit.Author.Email == authorOf(actor, s.draft.Now).Email,
		sameToken: serverTrailer(commit.Message, "Token") == actor.Token,
		second:    commit.Committer.When.Unix(),
	}, nil
}

// serverTrailer reads one of the Gitshelf- trailers of a landing's message.
func serverTrailer(message, name string) string {
	_, rest, _ := strings.Cut(message, "\nGitshelf-"+name+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
