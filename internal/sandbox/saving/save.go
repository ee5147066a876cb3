package saving

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

const (
	// A chain is replaced once it has this many parts, or has grown by its first part's size and slackBytes.
	maxParts   = wire.MaxSaveParts / 2
	slackBytes = 8 << 20
	// touchEvery keeps the save of an idle sandbox from expiring.
	touchEvery = time.Hour
	// timeLimit keeps a filter that hangs from stopping all later saves.
	timeLimit = 10 * time.Minute

	patience      = 30 * time.Second
	hastyPatience = 8 * time.Second
)

// fileLimits are the size of the largest file that is saved: at first, and each time that the store has no room.
var fileLimits = []int64{256 << 20, 8 << 20, 256 << 10}

// Occasion says why a sandbox saves.
type Occasion struct {
	// Final is set when nothing else runs any more. Parked is then the ref that holds the shelf's work, or "".
	Final  bool
	Parked string
	// Resting is set in a sandbox that was started only to be stopped, where a final save stays so until something changes.
	Resting bool
	// Hasty gives up early on a silent server, so that another try can reach the one that replaces it.
	Hasty bool
}

// Save saves whatever has changed. A failure is in the status.
func Save(ctx context.Context, spec sandbox.Spec, occasion Occasion) sandbox.SaveStatus {
	if spec.Saving == nil {
		return sandbox.SaveStatus{Failure: "it has no project to save to"}
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	wait := patience
	if occasion.Hasty {
		wait = hastyPatience
	}
	s, err := openSaver(ctx, spec, wait)
	if err != nil {
		status := Status(spec.Scratch)
		status.Failure = err.Error()
		return status
	}
	defer s.close()
	if s.Restoring {
		return s.SaveStatus
	}
	began := time.Now()
	isCurrent, err := s.saveChanges(ctx, occasion, began)
	s.Failure, s.ServerAway = "", errors.Is(err, gitshelf.ErrUnavailable)
	if isCurrent {
		s.SavedAt = began.UTC().Truncate(time.Second)
	} else {
		s.Failure = clip.Bytes(refusal.MessageOf(err), wire.MaxLeftOutBytes)
	}
	_ = s.record() // The next save then sends everything again.
	return s.SaveStatus
}

// saveChanges reports whether the store has the present work, which it can although it was not reached.
func (s *saver) saveChanges(ctx context.Context, occasion Occasion, began time.Time) (isCurrent bool, _ error) {
	fingerprint := s.fingerprint(ctx, began)
	isDue := began.Sub(s.TouchedAt) > touchEvery
	if fingerprint != "" && fingerprint == s.Fingerprint && !occasion.Final && (!s.Final || occasion.Resting) && !isDue {
		return true, nil
	}
	if isDue || occasion.Final {
		s.Squeeze = 0
	}
	s.Fingerprint = ""
	has := s.sent()
	if s.Parts >= maxParts || s.Bytes > 2*s.FirstBytes+slackBytes {
		has = nil
	}
	for {
		isCurrent, err := s.attempt(ctx, occasion, began, has)
		switch tooLarge := errors.Is(err, gitshelf.ErrTooLarge); {
		case err == nil:
			if !s.Incomplete {
				s.Fingerprint = fingerprint
			}
			return true, nil
		case errors.Is(err, errNeedsChain) && has == nil:
			has = s.sent()
		case s.Incomplete && s.Version != "" && tooLarge:
			return isCurrent, err
		case has != nil && (tooLarge || errors.Is(err, gitshelf.ErrConflict)):
			s.Version, has = "", nil
		case tooLarge && s.Squeeze+1 < len(fileLimits):
			s.Squeeze++
		default:
			return isCurrent, err
		}
	}
}

var errNeedsChain = errors.New("a repository cannot be read now, and only the chain has its work")

// attempt adds a part to the chain, or replaces the chain if has is nil.
func (s *saver) attempt(ctx context.Context, occasion Occasion, began time.Time, has map[string]bool) (isCurrent bool, _ error) {
	request := wire.SaveRequest{
		Key: s.Key, Sandbox: s.spec.Name, SandboxUID: s.spec.Saving.SandboxUID, Follows: s.Version, Version: rand.Text(),
		Final: occasion.Final, Parked: occasion.Parked,
	}
	if has == nil || s.Failure != "" {
		// The objects of earlier snapshots would otherwise pile up.
		if err := os.RemoveAll(s.path(objectsFolder)); err != nil {
			return false, err
		}
	}
	if has == nil {
		request.Follows, has = "", map[string]bool{}
	}
	file, err := os.OpenFile(s.path("part"), os.O_CREATE|os.O_RDWR|os.O_TRUNC, 0o600)
	if err != nil {
		return false, err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	g := gathering{saver: s, part: &part{file: file, has: has}, limit: fileLimits[s.Squeeze], isAdding: request.Follows != ""}
	if err := g.gather(ctx, occasion); err != nil {
		return false, err
	}
	s.Incomplete = g.incomplete
	if g.incomplete && !g.isAdding && s.sent() != nil {
		return false, errNeedsChain
	}
	if !g.incomplete {
		request.Supersedes = s.Supersedes
	}
	request.HoldsWork, request.LeftOut = len(g.Repositories) > 0, g.names()

	isCurrent = reflect.DeepEqual(g.manifest, s.Manifest) && slices.Equal(request.LeftOut, s.LeftOut) && len(s.Supersedes) == 0
	if isCurrent && g.isAdding {
		request.Version = s.Version
	} else if err := g.addManifest(); err != nil {
		return false, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return false, err
	}
	request.AgeMillis = time.Since(began).Milliseconds()
	if err := s.store.put(ctx, s.state, request, io.NewSectionReader(file, 0, size)); err != nil {
		return isCurrent, err
	}
	s.noteStored(request, g.manifest, size)
	_ = s.noteSent(has) // The next save then sends everything again.
	return true, nil
}

func (s *saver) noteStored(request wire.SaveRequest, stored manifest, size int64) {
	if request.Follows == "" {
		s.Parts, s.Bytes, s.FirstBytes = 0, 0, size
	}
	if request.Supersedes != nil {
		s.Supersedes = nil
	}
	s.Parts, s.Bytes = s.Parts+1, s.Bytes+size
	s.Version, s.Manifest, s.Final, s.TouchedAt = request.Version, stored, request.Final, time.Now()
	s.HoldsWork, s.LeftOut, s.ReplacesEarlier = request.HoldsWork, request.LeftOut, s.ReplacesEarlier || request.Supersedes != nil
}

// gathering writes one part.
type gathering struct {
	manifest
	saver *saver
	part  *part
	// limit is the size of the largest file to take.
	limit    int64
	isAdding bool
	leftOut  []string
	// incomplete is set if a repository could not be read.
	incomplete bool
}

func (g *gathering) gather(ctx context.Context, occasion Occasion) error {
	g.Format = formatVersion
	for _, source := range g.saver.sources() {
		if source.slot == "" && occasion.Parked != "" {
			continue
		}
		if err := g.addRepository(ctx, source); err != nil {
			return err
		}
	}
	return g.addHome()
}

func (g *gathering) leaveOut(format string, args ...any) {
	g.leftOut = append(g.leftOut, clip.Bytes(fmt.Sprintf(format, args...), wire.MaxLeftOutBytes))
}

func (g *gathering) names() []string {
	if more := len(g.leftOut) - wire.MaxLeftOut; more > 0 {
		return append(g.leftOut[:wire.MaxLeftOut-1], fmt.Sprintf("%d more", more+1))
	}
	return g.leftOut
}

func (g *gathering) addManifest() error {
	text, err := json.Marshal(g.manifest)
	if err != nil {
		return err
	}
	return g.part.add(entry{Kind: manifestEntry, Size: int64(len(text))}, bytes.NewReader(text))
}
