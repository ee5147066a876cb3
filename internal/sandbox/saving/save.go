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

	"github.com/dustin/go-humanize"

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
	// touchEvery keeps the save of an idle sandbox from expiring, and is how soon it notices that the store has lost it.
	touchEvery = 5 * time.Minute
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
	// Routine is set for a save that nobody asked for, which trusts what the last one found.
	Routine bool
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
	if occasion.Routine && fingerprint != "" && fingerprint == s.Fingerprint && (!s.Final || occasion.Resting) {
		if !isDue {
			return true, nil
		}
		if s.Squeeze == 0 && !s.Final && s.touch(ctx) == nil {
			return true, nil
		}
	}
	if !occasion.Routine || began.Sub(s.SqueezedAt) > touchEvery {
		s.Squeeze = 0
	}
	s.Fingerprint = ""
	// A chain is replaced only by one that has all the work, since a leaner one would drop what was safe.
	hasChain := s.sent() != nil
	replace := !hasChain || s.Squeeze == 0 && (s.Parts >= maxParts || s.Bytes > 2*s.FirstBytes+slackBytes)
	for triedReplacing := replace; ; {
		isCurrent, err := s.attempt(ctx, occasion, began, replace)
		switch tooLarge := errors.Is(err, gitshelf.ErrTooLarge); {
		case err == nil:
			if !s.Incomplete {
				s.Fingerprint = fingerprint
			}
			return true, nil
		case errors.Is(err, errNeedsChain) && hasChain:
			replace = false
		case errors.Is(err, errNeedsChain):
			s.beginAnew() // The old save then stays, with that repository's work.
		case errors.Is(err, gitshelf.ErrConflict) && !replace:
			hasChain, replace = false, true
		case tooLarge && s.Squeeze == 0 && !triedReplacing:
			replace, triedReplacing = true, true
		case tooLarge && s.Squeeze+1 < len(fileLimits):
			s.Squeeze, s.SqueezedAt, replace = s.Squeeze+1, began, !hasChain
		default:
			return isCurrent, err
		}
	}
}

var errNeedsChain = errors.New("a repository cannot be read now, and only the chain has its work")

func (s *saver) request() wire.SaveRequest {
	return wire.SaveRequest{Key: s.Key, Sandbox: s.spec.Name, SandboxUID: s.spec.Saving.SandboxUID}
}

func nothing() *io.SectionReader { return io.NewSectionReader(bytes.NewReader(nil), 0, 0) }

// touch tells the store that the save is still current.
func (s *saver) touch(ctx context.Context) error {
	request := s.request()
	request.Follows, request.Version, request.HoldsWork, request.LeftOut = s.Version, s.Version, s.HoldsWork, s.LeftOut
	err := s.store.put(ctx, s.state, request, nothing())
	if err == nil {
		s.TouchedAt = time.Now()
	}
	return err
}

// attempt adds a part to the chain, or replaces the chain.
func (s *saver) attempt(ctx context.Context, occasion Occasion, began time.Time, replace bool) (isCurrent bool, _ error) {
	request, has := s.request(), map[string]bool{}
	request.Version, request.Final, request.Parked = rand.Text(), occasion.Final, occasion.Parked
	if !replace {
		request.Follows, has = s.Version, s.sent()
	}
	if replace || s.Failure != "" {
		// The objects of earlier snapshots would otherwise pile up.
		if err := os.RemoveAll(s.path(objectsFolder)); err != nil {
			return false, err
		}
	}
	file, err := os.OpenFile(s.path("part"), os.O_CREATE|os.O_RDWR|os.O_TRUNC, 0o600)
	if err != nil {
		return false, err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	g := gathering{saver: s, part: &part{file: file, has: has}, limit: fileLimits[s.Squeeze], isAdding: !replace}
	if err := g.gather(ctx, occasion); err != nil {
		return false, err
	}
	s.Incomplete = g.incomplete
	if g.needsChain && replace {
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
	// incomplete is set if a repository could not be read, and needsChain if an earlier part has work of it.
	incomplete, needsChain bool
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

// whyLarge follows the name of a file that is left out for its size.
func (g *gathering) whyLarge() string {
	if g.limit < fileLimits[0] {
		return "which is too large for the room that the project's quota or a save's " + humanize.IBytes(wire.MaxSaveBytes) + " leave"
	}
	return "which is over " + humanize.IBytes(uint64(g.limit))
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
