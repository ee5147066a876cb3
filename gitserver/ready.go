package gitserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/reserve"
)

const (
	pingTimeout = 2 * time.Second
	// diskProbeBytes is about what a small push needs.
	diskProbeBytes = 256 << 10

	errDataFolder outage.Kind = "the server's data folder takes no writes"
)

// readiness answers /readyz with a line for each part of the storage that is out.
type readiness struct {
	draining context.Context
	checks   []check
	// isOnlyServer keeps it ready on a full disk, since no other could serve its reads.
	isOnlyServer bool
	// asking lets requests share a round of checks, since anyone may ask.
	asking singleflight.Group
}

type check struct {
	ping func(context.Context) error
	// otherwise names a failure that names no outage itself.
	otherwise outage.Kind
}

func (s *Server) newReadiness(config Config, blobs blob.Store) *readiness {
	r := &readiness{draining: s.draining, isOnlyServer: config.Database == "", checks: []check{
		{s.journal.Ping, outage.Database},
		{func(context.Context) error { return tryDisk(config.DataDir, s.reserve) }, errDataFolder},
	}}
	if remote, ok := blobs.(interface{ Ping(context.Context) error }); ok {
		r.checks = append(r.checks, check{remote.Ping, outage.Store})
	}
	return r
}

// tryDisk writes, since free space says nothing of quotas, inodes or a read-only mount.
func tryDisk(dir string, room *reserve.Reserve) error {
	if err := room.Admit(); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".ready-")
	if err != nil {
		return err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = file.Write(make([]byte, diskProbeBytes))
	}
	return errors.Join(err, file.Close())
}

func (rd *readiness) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if rd.draining.Err() != nil {
		unready(w, r, "draining", refusal.ErrStopping)
		return
	}
	reasons, err, _ := rd.asking.Do("", func() (any, error) { return rd.ask() })
	switch {
	case err == nil:
		fmt.Fprintln(w, "ok")
	case rd.isOnlyServer && reasons == string(outage.Disk)+"\n":
		fmt.Fprint(w, reasons, "all but new content is served\n")
	default:
		unready(w, r, fmt.Sprint(reasons, "the log has the cause"), err)
	}
}

func (rd *readiness) ask() (reasons string, err error) {
	ctx, cancel := context.WithTimeout(rd.draining, pingTimeout)
	defer cancel()
	errs, lines := make([]error, len(rd.checks)), make([]string, len(rd.checks))
	var asking sync.WaitGroup
	for i, check := range rd.checks {
		asking.Go(func() {
			errs[i] = check.ping(ctx)
			if errs[i] != nil {
				kind, _ := outage.Of(errors.Join(errs[i], check.otherwise))
				lines[i] = string(kind) + "\n"
			}
		})
	}
	asking.Wait()
	return strings.Join(lines, ""), errors.Join(errs...)
}

func unready(w http.ResponseWriter, r *http.Request, reason string, cause error) {
	admission.RecordOf(r.Context()).Err = cause
	w.Header().Set("Retry-After", "1")
	http.Error(w, reason, http.StatusServiceUnavailable)
}
