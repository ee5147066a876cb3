package publish_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/testkit/exporttest"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// childVariable makes the test binary a publisher. It names a file with a child.
const childVariable = "GITSHELF_TEST_PUBLISHER"

type child struct {
	Job  publish.Job
	Slot *exporttest.Slot
}

func runChild(file string) {
	var c child
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &c)
	}
	if err == nil {
		_, err = publish.Publish(context.Background(), c.Job, c.Slot)
	}
	fmt.Fprintln(os.Stderr, "the publisher was not killed:", err)
	os.Exit(1)
}

func TestPublish_afterItWasKilledAsThePushLanded(t *testing.T) {
	inEachMode(t, []mode{signed}, func(w *world) {
		w.Run(`save a 1`)
		text, _ := json.Marshal(child{Job: w.job, Slot: w.Slot})
		publisher := exec.Command(os.Args[0])
		publisher.Env = append(os.Environ(), childVariable+"="+w.file("child.json", text), "TMPDIR="+w.t.TempDir())
		publisher.Stderr = os.Stderr
		started := make(chan *os.Process, 1)
		w.repo.AfterPush(func() { _ = (<-started).Kill() })
		if err := publisher.Start(); err != nil {
			w.t.Fatal(err)
		}
		started <- publisher.Process
		if err := publisher.Wait(); publisher.ProcessState.Exited() {
			w.t.Fatal(err)
		}
		w.repo.AfterPush(nil)

		w.Run(`save a 2`)
		w.advances()
		w.expect("history", w.log("%s"), "Write 1\nWrite 2")
		w.Run(`git reset -q --hard origin/main; save a 3`)
		w.job.Force = true
		w.replaces()
	})
}

func TestPublish_keepsACommitThatLandsDuringAReplacement(t *testing.T) {
	w := newWorld(t, signed)
	w.Run(`save a 1`)
	w.advances()
	w.Run(`git commit -q --amend -m Reworded`)
	var theirs string
	w.repo.BeforePush(sync.OnceFunc(func() { theirs = w.repo.Commit(branch, forgetest.Files{"theirs": "1"}) }))
	_, err := publish.Publish(t.Context(), w.job, w.Slot)
	if w.repo.BeforePush(nil); !errors.Is(err, gitshelf.ErrConflict) || !strings.Contains(err.Error(), theirs[:12]) || w.repo.Ref(branch) != theirs {
		t.Errorf("upstream is at %s, not %s, after: %v", w.repo.Ref(branch), theirs, err)
	}
}

// watched is a sandbox that tells when it is asked for its branch.
type watched struct {
	*exporttest.Slot
	asked func()
}

func (s watched) Export(ctx context.Context, request export.Request, stream io.Writer) error {
	s.asked()
	return s.Slot.Export(ctx, request, stream)
}

func TestPublish_pushesTakeTurns(t *testing.T) {
	w := newWorld(t, signed)
	w.Run(`save a 1`)
	release := w.repo.Hold()
	defer release()
	errs := make(chan error, 3)
	start := func(from publish.Sandbox) {
		_, err := publish.Publish(t.Context(), w.job, from)
		errs <- err
	}
	go start(w.Slot)
	testbed.Eventually(t, "the first push reaches the forge", func() bool { return w.repo.Waiting() == 1 })

	w.Run(`save a 2`)
	for range 2 {
		go start(watched{w.Slot, func() {
			if w.repo.Ref(branch) == "" {
				t.Error("a push began before the first had ended")
			}
		}})
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := publish.Publish(impatient, w.job, w.Slot); !errors.Is(err, context.Canceled) {
		t.Errorf("a push that gave up returned %v", err)
	}
	release()
	if err := errors.Join(<-errs, <-errs, <-errs); err != nil {
		t.Fatal(err)
	}
	w.expect("history", w.log("%s"), "Write 1\nWrite 2")
}

func TestPublish_damagedRecord(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, plain)
	w.Run(`save a 1`)
	w.advances()
	if err := os.WriteFile(filepath.Join(w.job.Dir, "record.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	w.Run(`save a 2`)
	_, fix, _ := strings.Cut(w.refused(w.Slot, gitshelf.ErrInternal, "damaged"), "\n")
	w.Run(fix)
	w.advances()
}
