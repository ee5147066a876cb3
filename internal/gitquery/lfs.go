package gitquery

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
)

// LFSObject is what a pointer names.
type LFSObject struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

var (
	oidPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	// git-lfs reads more than it writes: older versions, extensions, CRLF and blank lines.
	pointerPattern = regexp.MustCompile(`^\s*version (?:https://(?:git-lfs|hawser)\.github\.com/spec/v1|http://git-media\.io/v/2)[\r\n]+` +
		`(?:ext-\d-\S+ sha256:[0-9a-f]{64}[\r\n]+)*oid sha256:([0-9a-f]{64})[\r\n]+size (\d{1,18})\s*$`)
)

// Valid reports whether o can name an object that git-lfs transfers.
func (o LFSObject) Valid() bool { return o.Size > 0 && oidPattern.MatchString(o.OID) }

// Path is where git-lfs keeps a valid object, under its storage folder.
func (o LFSObject) Path() string { return filepath.Join("objects", o.OID[:2], o.OID[2:4], o.OID) }

// Pointer is the file that stands for the object in git.
func (o LFSObject) Pointer() string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", o.OID, o.Size)
}

// LFSObjects lists what the pointers name that tip's history adds to that of
// others. Like git-lfs, it goes by content and reads no attributes.
func (git Git) LFSObjects(tip string, others []string) (objects []LFSObject, err error) {
	small, err := git.Walk([]string{tip}, others, "--objects", "--no-object-names",
		"--filter=combine:object:type=blob+blob:limit=1024", "--filter-provided-objects")
	if err != nil || len(small) == 0 {
		return nil, err
	}
	seen := map[LFSObject]bool{}
	err = git.Read(small, func(_ string, content []byte) {
		match := pointerPattern.FindSubmatch(content)
		if match == nil {
			return
		}
		size, _ := strconv.ParseInt(string(match[2]), 10, 64)
		if object := (LFSObject{OID: string(match[1]), Size: size}); object.Valid() && !seen[object] {
			seen[object] = true
			objects = append(objects, object)
		}
	})
	return objects, err
}
