package policy

import (
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// IsForeign reports whether a shelf commit's author is someone other than the
// person that the credential names.
func (j Judge) IsForeign(authorEmail string) bool {
	person := j.Caller.Actor.Person
	return j.isShelf() && person.Email != "" && !strings.EqualFold(authorEmail, person.Email)
}

// CheckAuthors refuses foreign commits unless the project only flags them. The
// range holds commits that no ref reaches yet: the others were judged under the
// credential that brought them.
func (j Judge) CheckAuthors(r Range) error {
	person := j.Caller.Actor.Person
	if !j.isShelf() || person.Email == "" || j.Project.Authors == gitshelf.AuthorsFlag || j.Importing {
		return nil
	}
	for _, node := range r.Commits {
		commit, err := j.Store.Commit(node.ID)
		if err != nil {
			return err
		}
		if !j.IsForeign(commit.Author.Email) {
			continue
		}
		author := person.Name + " <" + person.Email + ">"
		return j.fix(
			refusal.New(gitshelf.ErrForbidden, "commit %s has the author %.200q, but this token writes for %s", short(node.ID), commit.Author.String(), author),
			"make that person the author of your unpushed commits",
			"git config author.name "+shell.Quote(person.Name),
			"git config author.email "+shell.Quote(person.Email),
			r.reauthor(author), pushTo(r.Ref))
	}
	return nil
}

func (r Range) reauthor(author string) string {
	rebase, onto := "git rebase --autostash", "--root"
	amend := "git commit --amend --allow-empty --no-edit --author " + shell.Quote(author)
	if base := r.base(); base != nil {
		onto = base.ID.String()
	}
	if slices.ContainsFunc(r.Commits, func(commit *odb.Node) bool { return len(commit.Parents) > 1 }) {
		// The merges bring in commits that the server has, which must stay as they are.
		rebase, amend = rebase+" --rebase-merges", "git branch -r --contains HEAD | grep -q . || "+amend
	}
	return rebase + " --exec " + shell.Quote(amend) + " " + onto
}
