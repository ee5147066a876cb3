package purge

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/manifest"
)

const maxNamed = 100

var contentID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// Check returns the request in its plain form, or refuses it.
func Check(project gitshelf.Project, request gitshelf.PurgeRequest) (gitshelf.PurgeRequest, error) {
	request.Paths, request.Blobs = slices.Clone(request.Paths), slices.Clone(request.Blobs)
	switch named := len(request.Paths) + len(request.Blobs); {
	case named == 0 || named > maxNamed:
		return request, refusal.Invalid("a purge takes from 1 to %d paths and blobs", maxNamed).
			Fix("name a file or folder with --path, or a blob or LFS object with --blob")
	case !slices.Contains([]gitshelf.PurgeCopies{"", gitshelf.PurgeCopiesErase, gitshelf.PurgeCopiesKeep}, request.Copies):
		return request, refusal.Invalid("%.50q says nothing of copies", request.Copies).Fix("use erase or keep")
	}
	for i, path := range request.Paths {
		path = strings.TrimSuffix(strings.TrimPrefix(path, "./"), "/")
		switch request.Paths[i] = path; {
		case path == "." || !fs.ValidPath(path):
			return request, refusal.Invalid("%.300q is no path in a repository", path).
				Fix("write it from the top, such as memory/notes.md; for a name that is not UTF-8, give its versions with --blob")
		case project.Kind == gitshelf.KindShelf && manifest.IsManifest(path):
			return request, errGenerated
		}
	}
	for i, id := range request.Blobs {
		// Not repeated in the refusal, as it may be the secret itself.
		request.Blobs[i] = strings.ToLower(strings.TrimPrefix(id, "sha256:"))
		if !contentID.MatchString(request.Blobs[i]) {
			return request, refusal.Invalid("a blob is named by 40 hex digits, and an LFS object by 64").
				Fix("take the whole id from git rev-parse COMMIT:PATH, or from git lfs ls-files --all --long")
		}
	}
	return request, nil
}

var errGenerated = refusal.New(gitshelf.ErrRefused, "the server generates a shelf's manifests from its documents").
	Fix("purge the document that the manifest quotes, and its row goes too")
