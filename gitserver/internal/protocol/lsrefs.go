package protocol

import (
	"io"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
)

// maxRefPrefixes bounds the matching. Prefixes are only a hint, so with more of
// them every ref is listed.
const maxRefPrefixes = 256

// listRefs is protocol v2's ls-refs command, which every clone, fetch and poll
// sends. It is answered from memory.
type listRefs struct {
	symrefs, peel, unborn bool
	prefixes              []string
}

// parseListRefs leaves anything but a well-formed ls-refs to git.
func parseListRefs(request []byte) (l listRefs, ok bool) {
	ok = parseCommand(request, "ls-refs", func(argument string) bool {
		switch prefix, isPrefix := strings.CutPrefix(argument, "ref-prefix "); {
		case argument == "symrefs":
			l.symrefs = true
		case argument == "peel":
			l.peel = true
		case argument == "unborn":
			l.unborn = true
		case isPrefix:
			prefix, _, _ = strings.Cut(prefix, "\x00") // as git reads it
			l.prefixes = append(l.prefixes, prefix)
		default:
			return false
		}
		return true
	})
	if len(l.prefixes) > maxRefPrefixes {
		l.prefixes = nil
	}
	return l, ok
}

// lists shows the server's own refs only to a client that asks for them by name.
func (l listRefs) lists(ref string) bool {
	hidden := strings.HasPrefix(ref, git.ServerRefs)
	return len(l.prefixes) == 0 && !hidden || slices.ContainsFunc(l.prefixes, func(prefix string) bool {
		return strings.HasPrefix(ref, prefix) && (!hidden || strings.HasPrefix(prefix, git.ServerRefs))
	})
}

func (l listRefs) answer(b browse.Browser, out io.Writer) error {
	var listing []byte
	head, target := b.Snapshot.Refs().Get(b.Snapshot.Head()), ""
	if l.symrefs {
		target = " symref-target:" + b.Snapshot.Head()
	}
	switch {
	case !l.lists("HEAD"):
	case !head.IsZero():
		listing = appendLine(listing, head.String()+" HEAD"+target)
	case l.unborn && l.symrefs:
		listing = appendLine(listing, "unborn HEAD"+target)
	}
	for _, ref := range b.Snapshot.Refs() {
		if !l.lists(ref.Name) {
			continue
		}
		line := ref.ID.String() + " " + ref.Name
		if l.peel && !strings.HasPrefix(ref.Name, "refs/heads/") {
			peeled, _, err := b.Store.Peel(ref.ID)
			if err != nil {
				return err
			}
			if peeled != ref.ID {
				line += " peeled:" + peeled.String()
			}
		}
		listing = appendLine(listing, line)
	}
	_, err := out.Write(append(listing, flushPacket...))
	return err
}
