package protocol

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

func FuzzReadPacket(f *testing.F) {
	for _, seed := range []string{"0006a\nrest", "0000", "0001", "0002", "0004", "000Ahello\n", "+005a", "fff1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		ours, theirs := strings.NewReader(input), strings.NewReader(input)
		line, kind, err := readPacket(ours)
		if errors.Is(err, io.EOF) != (input == "") {
			t.Fatalf("it ends with %v", err)
		}
		if err == nil && kind == dataPacket && !strings.EqualFold(input[:4], fmt.Sprintf("%04x", len(input)-ours.Len())) {
			t.Errorf("it read %d bytes", len(input)-ours.Len())
		}
		// go-git takes four bytes more in a packet than git does.
		if scanner := pktline.NewScanner(theirs); scanner.Scan() && len(input)-theirs.Len() <= maxPacket {
			if want := strings.TrimSuffix(string(scanner.Bytes()), "\n"); err != nil || line != want || ours.Len() != theirs.Len() {
				t.Errorf("got %q and %v, and go-git %q", line, err, want)
			}
		}
		if line, _, err := readPacket(strings.NewReader(string(appendLine(nil, input)))); err != nil || line != input[:min(len(input), maxPacket-5)] {
			t.Errorf("written as a line, it is read as %q and %v", line, err)
		}
	})
}

// written is the request as git would send it.
func written(r PushRequest) string {
	var lines []string
	for _, c := range r.Commands {
		lines = append(lines, fmt.Sprintf("%s %s %s", c.Old, c.New, c.Ref))
	}
	lines[0] += "\x00" + strings.Join(r.capabilities, " ")
	if r.wants("push-options") {
		return packets(lines...) + packets(r.Options...)
	}
	return packets(lines...)
}

func FuzzReadPushRequest(f *testing.F) {
	move := someID + " " + someID + " refs/heads/a"
	f.Add(packets(move + "\x00push-options"))
	f.Add(packets("shallow "+someID, move+"\x00 atomic push-options", move+"b") + packets("one") + "PACK")
	f.Add("0003ffff")
	f.Fuzz(func(t *testing.T, input string) {
		from := strings.NewReader(input)
		request, err := ReadPushRequest(from)
		if refused, ok := errors.AsType[*gitshelf.Error](err); err != nil && (!ok || refused.Fix == "") {
			t.Fatalf("%v is no refusal with a fix", err)
		}
		if err != nil || len(request.Commands) == 0 || len(input) > maxPacket/4 {
			return
		}
		if read := input[:len(input)-from.Len()]; !strings.HasSuffix(read, flushPacket) {
			t.Errorf("it stops after %q", read)
		}
		again, err := ReadPushRequest(strings.NewReader(written(request)))
		if err != nil || !slices.Equal(again.Commands, request.Commands) || !slices.Equal(again.Options, request.Options) || again.Atomic != request.Atomic {
			t.Errorf("%+v comes back as %+v and %v", request, again, err)
		}
	})
}

// A request that is answered from memory is one that git takes, and gets git's refs.
func FuzzParseListRefs(f *testing.F) {
	f.Add("command=ls-refs\nagent=git/2\nobject-format=sha1\n\nsymrefs\npeel\nunborn\nref-prefix refs/heads/\nref-prefix refs/tags/v")
	f.Add("command=ls-refs")
	f.Add("command=ls-refs\n\n")
	f.Add("command=ls-refs\ncommand=ls-refs")
	f.Add("command=fetch\n\ndone")
	f.Add("command=ls-refs\n\nref-prefix \x00")
	refs, shared, filled := []string{"refs/heads/a", "refs/heads/a-b", "refs/notes/c", "refs/tags/v1"}, gittest.Shared(f), false
	f.Fuzz(func(t *testing.T, lines string) {
		var request []byte
		for line := range strings.SplitSeq(lines, "\n") {
			if line == "" {
				request = append(request, "0001"...)
			} else {
				request = appendLine(request, line)
			}
		}
		request = append(request, flushPacket...)
		listing, ok := parseListRefs(request)
		if !ok {
			return
		}
		r := shared(t)
		if !filled {
			commit := r.CommitOf(r.TreeOf(nil))
			made, err := r.PackMade(commit.ID)
			r.Check(err)
			r.Git(string(made.Data), "unpack-objects")
			for _, ref := range refs {
				r.Git("", "update-ref", ref, commit.ID.String())
			}
			filled = true
		}
		answer, err := r.Runner.Output(t.Context(), git.Command{
			Args: []string{"upload-pack", "--stateless-rpc", r.Dir}, Env: []string{"GIT_PROTOCOL=version=2"}, Stdin: strings.NewReader(string(request)),
		})
		r.Check(err)
		for _, ref := range refs {
			if listing.lists(ref) != strings.Contains(string(answer), " "+ref+"\n") {
				t.Errorf("%s: git answers %q", ref, answer)
			}
		}
	})
}
