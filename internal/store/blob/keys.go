package blob

import "strings"

// Projects starts the key of every blob that belongs to a project.
const Projects = "projects/"

// ProjectPrefix starts the keys of all of one project's blobs.
func ProjectPrefix(uid string) string { return Projects + uid + "/" }

// PacksPrefix starts the keys of a project's packs.
func PacksPrefix(uid string) string { return ProjectPrefix(uid) + "packs/" }

// LFSPrefix is followed by the SHA-256 of one of a project's LFS objects.
func LFSPrefix(uid string) string { return ProjectPrefix(uid) + "lfs/" }

// ProjectOf returns the uid in a key that starts with Projects.
func ProjectOf(key string) (uid string) {
	uid, _, _ = strings.Cut(strings.TrimPrefix(key, Projects), "/")
	return uid
}
