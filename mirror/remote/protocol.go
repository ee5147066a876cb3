package remote

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

const (
	sideBand     = "side-band-64k"
	reportStatus = "report-status"
	// maxAnswerBytes has room for half a million refs.
	maxAnswerBytes = 64 << 20
)

var errNotGit = fail(Protocol, "the remote does not answer as a git repository does")

// protection matches how GitHub, GitLab, Gitea, Bitbucket and git itself word it.
var protection = regexp.MustCompile(`(?i)protected|rule violation|branch restriction|non-fast-forward|deletion (of the current branch )?prohibited`)

// advertisement is what receive-pack says first.
type advertisement struct {
	refs         map[string]plumbing.Hash
	capabilities []string
}

func (a advertisement) has(capability string) bool {
	return slices.Contains(a.capabilities, capability)
}

// readLines passes on each pkt-line up to a flush.
func readLines(from io.Reader, visit func(line string) error) error {
	scanner := pktline.NewScanner(from)
	for scanner.Scan() {
		if len(scanner.Bytes()) == 0 {
			return nil
		}
		if err := visit(strings.TrimSuffix(string(scanner.Bytes()), "\n")); err != nil {
			return err
		}
	}
	if said, ok := errors.AsType[*pktline.ErrorLine](scanner.Err()); ok {
		return fail(Refused, "the remote refused; it says: %s", said.Text)
	}
	if errors.Is(scanner.Err(), pktline.ErrInvalidPktLen) {
		return errNotGit
	}
	return cmp.Or(scanner.Err(), io.ErrUnexpectedEOF)
}

func readAdvertisement(from io.Reader) (advertisement, error) {
	a := advertisement{refs: map[string]plumbing.Hash{}}
	err := readLines(io.LimitReader(from, maxAnswerBytes), a.add)
	if err == nil && !a.has(reportStatus) {
		err = errNotGit
	}
	return a, err
}

func (a *advertisement) add(line string) error {
	line, capabilities, first := strings.Cut(line, "\x00")
	if first {
		a.capabilities = strings.Fields(capabilities)
	}
	id, name, _ := strings.Cut(line, " ")
	switch ref := plumbing.ReferenceName(name); {
	case a.has("object-format=sha256"):
		return fail(Protocol, "the remote uses SHA-256 object ids, and a project uses SHA-1")
	case id == "shallow" || id == "version":
	case !plumbing.IsHash(id):
		return errNotGit
	case (ref.IsBranch() || ref.IsTag()) && !strings.HasSuffix(name, "^{}"):
		a.refs[name] = plumbing.NewHash(id)
	}
	return nil
}

// request is what precedes the pack.
func (a advertisement) request(commands []Command) *bytes.Buffer {
	wanted := slices.DeleteFunc([]string{reportStatus, sideBand, "quiet"}, func(c string) bool { return !a.has(c) })
	capabilities := "\x00 " + strings.Join(wanted, " ")
	var request bytes.Buffer
	for _, c := range commands {
		line := fmt.Sprintf("%s %s %s%s", c.Old, c.New, c.Ref, capabilities)
		fmt.Fprintf(&request, "%04x%s", len(line)+4, line)
		capabilities = ""
	}
	request.Write(pktline.FlushPkt)
	return &request
}

// report is the answer to a push.
type report struct {
	unpack string
	// results holds "" for a ref that moved, and else the reason.
	results  map[string]string
	messages hearing
}

func (r *report) read(from io.Reader, banded bool) error {
	from = io.LimitReader(from, maxAnswerBytes)
	if banded {
		bands := sideband.NewDemuxer(sideband.Sideband64k, from)
		bands.Progress = &r.messages
		from = bands
	}
	r.results = map[string]string{}
	err := readLines(from, r.add)
	// Hooks may go on after the report, and hanging up would cut them short.
	if err == nil {
		_, _ = io.Copy(io.Discard, from)
	} else if said := r.messages.String(); said != "" {
		return fail(Unreachable, "the remote broke off the push; it says: %s", said)
	}
	return err
}

func (r *report) add(line string) error {
	switch word, rest, _ := strings.Cut(line, " "); word {
	case "unpack":
		r.unpack = rest
	case "ok":
		r.results[rest] = ""
	case "ng":
		ref, reason, _ := strings.Cut(rest, " ")
		r.results[ref] = cmp.Or(reason, "refused")
	default:
		return errNotGit
	}
	return nil
}

func (r *report) refusals(commands []Command, s *scrubber) map[string]*Failure {
	refused := map[string]*Failure{}
	for _, c := range commands {
		reason, answered := r.results[c.Ref]
		said := reason + ". " + r.messages.String()
		switch byGitHub := githubRefusal(reason+"\n"+r.messages.String(), s); {
		case r.unpack != "ok":
			refused[c.Ref] = fail(Refused, "the remote could not take the objects%s", s.quote(r.unpack+". "+r.messages.String()))
		case !answered:
			refused[c.Ref] = fail(Refused, "the remote gave no answer for it%s", s.quote(r.messages.String()))
		case reason == "":
		case byGitHub != nil:
			refused[c.Ref] = byGitHub
		case protection.MatchString(strings.ReplaceAll(said, c.Ref, "")):
			refused[c.Ref] = fail(Protected, "it is protected on the remote%s", s.quote(said))
		default:
			refused[c.Ref] = fail(Refused, "the remote refused it%s", s.quote(said))
		}
	}
	return refused
}
