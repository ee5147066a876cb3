package publish

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

const (
	// maxScannedLFS is the largest LFS object to scan. Those beyond are media and models.
	maxScannedLFS = 32 << 20
	// maxFindings bounds the memory for one file. A file with more counts as leaking.
	maxFindings = 100_000
)

// leak is a credential that a push would publish.
type leak struct {
	secretscan.Finding
	// commit adds it: to path, as blob, or to its own text if those are "".
	commit, path, blob string
	inMessage          bool
}

// edit is a file that a commit has in another version than any of its parents.
type edit struct {
	commit, path, blob string
	// earlier are the parents' versions.
	earlier []string
}

// findLeaks scans all that tip's history adds to upstream's.
func (p *push) findLeaks(up upstream, tip string, gained []string) ([]leak, error) {
	leaks, err := p.leaksInCommits(gained)
	if err != nil {
		return nil, err
	}
	blobs, err := p.git.Walk([]string{tip}, up.tips, "--objects", "--no-object-names", "--filter=object:type=blob", "--filter-provided-objects")
	if err != nil {
		return nil, err
	}
	suspects, err := p.scanBlobs(blobs)
	if err != nil || len(suspects) == 0 {
		return leaks, err
	}
	edits, err := p.editsOf(gained)
	if err != nil {
		return nil, err
	}
	known, err := p.knownUpstream(edits, setOf(blobs))
	if err != nil {
		return nil, err
	}
	for _, e := range edits {
		named := 0
		for i, found := range suspects[e.blob] {
			// No path excuses the sandbox's own token, which opens the shelf right now.
			allowed := p.allows(e.path) && found.Kind != secretscan.DemandToken
			if named <= maxNamed && !allowed && (!known[found.Digest] || i == maxFindings-1) {
				leaks, named = append(leaks, leak{Finding: found, commit: e.commit, path: e.path, blob: e.blob}), named+1
			}
		}
	}
	return leaks, nil
}

func (j Job) allows(path string) bool {
	return slices.ContainsFunc(j.AllowSecrets, func(allowed string) bool { return strings.HasPrefix(path+"/", strings.TrimSuffix(allowed, "/")+"/") })
}

func (p *push) leaksInCommits(ids []string) (leaks []leak, err error) {
	err = p.git.Open(ids, func(id string, _ int64, content io.Reader) error {
		start, err := io.ReadAll(io.LimitReader(content, maxHeaderBytes))
		if err != nil {
			return err
		}
		// The message is scanned apart, so that a finding has the line that its author sees.
		headers, message, _ := bytes.Cut(start, []byte("\n\n"))
		for i, text := range []io.Reader{io.MultiReader(bytes.NewReader(message), content), bytes.NewReader(headers)} {
			for found, err := range secretscan.FindIn(text) {
				leaks = append(leaks, leak{Finding: found, commit: id, inMessage: i == 0})
				return err
			}
		}
		return nil
	})
	return leaks, err
}

// knownUpstream returns the credentials in upstream's own versions of the edited
// files. Refusing those would protect nothing, and block each edit of such a file.
func (p *push) knownUpstream(edits []edit, isNew map[string]bool) (map[[sha256.Size]byte]bool, error) {
	var blobs []string
	for _, e := range edits {
		blobs = append(blobs, slices.DeleteFunc(slices.Clone(e.earlier), func(id string) bool { return isNew[id] })...)
	}
	slices.Sort(blobs)
	findings, err := p.scanBlobs(slices.Compact(blobs))
	known := map[[sha256.Size]byte]bool{}
	for _, inBlob := range findings {
		for _, found := range inBlob {
			known[found.Digest] = true
		}
	}
	return known, err
}

// scanBlobs returns the credentials of each blob that has any. A pointer stands for its LFS object.
func (p *push) scanBlobs(ids []string) (map[string][]secretscan.Finding, error) {
	findings := map[string][]secretscan.Finding{}
	return findings, p.git.Open(ids, func(id string, size int64, content io.Reader) error {
		if size < lfspointer.MaxBytes {
			text, err := io.ReadAll(content)
			if err != nil {
				return err
			}
			content = bytes.NewReader(text)
			if object := p.openLFS(text); object != nil {
				defer func() { _ = object.Close() }()
				content = io.MultiReader(object, strings.NewReader("\n"), content)
			}
		}
		for found, err := range secretscan.FindIn(content) {
			if err != nil || len(findings[id]) == maxFindings {
				return err
			}
			findings[id] = append(findings[id], found)
		}
		return nil
	})
}

// openLFS returns nil unless pointer names an object that the sandbox sent or the cache has.
func (p *push) openLFS(pointer []byte) *os.File {
	object, ok := lfspointer.Parse(pointer)
	if !ok || object.Size > maxScannedLFS {
		return nil
	}
	for _, path := range []string{p.lfsPath(object), mount.Mount(p.Cache).ObjectPath(object)} {
		if file, err := os.Open(path); err == nil {
			return file
		}
	}
	return nil
}

// editsOf lists the files that each commit changes, adds or deletes.
func (r *repository) editsOf(commits []string) (edits []edit, err error) {
	args := []string{"diff-tree", "--stdin", "-r", "-z", "-c", "--raw", "--root", "--no-renames", "--no-abbrev"}
	err = r.git.Stream(gitquery.Input(commits), args, func(listing *bufio.Reader) error {
		for commit := ""; ; {
			field, err := listing.ReadString(0)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			if field = strings.TrimSuffix(field, "\x00"); !strings.HasPrefix(field, ":") {
				commit = field
				continue
			}
			path, err := listing.ReadString(0)
			if err != nil {
				return fmt.Errorf("read the files of commit %s: %w", commit, err)
			}
			edits = append(edits, parseEdit(commit, strings.TrimSuffix(path, "\x00"), field))
		}
	})
	return edits, err
}

// parseEdit reads ":MODE... ID... STATUS", which has a mode and an id for each parent, and last the commit's own.
func parseEdit(commit, path, raw string) edit {
	fields := strings.Fields(strings.TrimLeft(raw, ":"))
	modes, ids := fields[:len(fields)/2], fields[len(fields)/2:len(fields)-1]
	e := edit{commit: commit, path: path, blob: ids[len(ids)-1]}
	for i, id := range ids[:len(ids)-1] {
		if strings.HasPrefix(modes[i], "100") { // a file, and no link or submodule
			e.earlier = append(e.earlier, id)
		}
	}
	return e
}
