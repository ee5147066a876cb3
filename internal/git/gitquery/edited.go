package gitquery

import (
	"slices"
	"strings"
)

// Edited lists a worktree's staged, changed and untracked files, once each and in order.
//
// It leaves out a file that git calls changed although it has the very bytes of its
// blob. That is how one comes out of a checkout if it was committed against its
// attributes, as with CRLF under eol=lf, so it is nobody's work.
func (git Git) Edited() ([]string, error) {
	status, err := git.Text(nil, "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
	if err != nil {
		return nil, err
	}
	var edited, doubtful, blobs []string
	for record := range strings.SplitSeq(status, "\x00") {
		switch kind, rest, _ := strings.Cut(record, " "); kind {
		case "?":
			edited = append(edited, rest)
		case "u":
			const pathField = 9
			edited = append(edited, strings.SplitN(rest, " ", pathField+1)[pathField])
		case "1":
			const change, indexMode, diskMode, indexBlob, pathField = 0, 3, 4, 6, 7
			fields := strings.SplitN(rest, " ", pathField+1)
			path, isFile := fields[pathField], strings.HasPrefix(fields[diskMode], "100")
			// hash-object reads a path from each line, and unquotes it.
			if fields[change] == ".M" && isFile && fields[diskMode] == fields[indexMode] && !strings.ContainsAny(path, "\r\n\"") {
				doubtful, blobs = append(doubtful, path), append(blobs, fields[indexBlob])
			} else {
				edited = append(edited, path)
			}
		}
	}
	var onDisk []string
	if len(doubtful) > 0 {
		onDisk, _ = git.Lines(doubtful, "hash-object", "--no-filters", "--stdin-paths") // One that cannot be read counts as edited.
	}
	for i, path := range doubtful {
		if i >= len(onDisk) || onDisk[i] != blobs[i] {
			edited = append(edited, path)
		}
	}
	slices.Sort(edited)
	return slices.Compact(edited), nil
}
