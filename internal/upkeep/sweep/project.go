package sweep

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// survey is what one project's blobs and rows call for.
type survey struct {
	project journal.Project
	packs   packSurvey
	objects objectSurvey
}

type packSurvey struct {
	// unused is what the journal should note, and noted what it does.
	unused, noted map[string]time.Time
	due, waiting  []blob.Info
}

func (s survey) isIdle() bool {
	return len(s.packs.due) == 0 && maps.EqualFunc(s.packs.unused, s.packs.noted, time.Time.Equal) && s.objects.isIdle()
}

func (r *run) sweepProject(ctx context.Context, uid string, blobs []blob.Info) error {
	if r.done[uid] {
		return nil
	}
	found, err := r.survey(ctx, uid, blobs)
	if errors.Is(err, journal.ErrNotFound) {
		for _, info := range blobs {
			add(&r.report.Foreign, info.Size)
		}
		return nil
	}
	r.done[uid] = true
	switch {
	case err != nil:
	case r.DryRun || found.isIdle():
		err = r.apply(ctx, found)
	default:
		r.step(gitshelf.UpkeepStep{Project: found.project.Name, Doing: "sweeping"})
		err = r.holdingBlobs(ctx, func(ctx context.Context) error { return r.surveyAndApply(ctx, uid) })
	}
	return r.carryOn(ctx, found.project.Name, err)
}

// surveyAndApply looks again, since a purge may have had the lease meanwhile.
func (r *run) surveyAndApply(ctx context.Context, uid string) error {
	blobs, err := r.listProject(ctx, uid)
	if err != nil {
		return err
	}
	found, err := r.survey(ctx, uid, blobs)
	if err != nil {
		return err
	}
	return r.apply(ctx, found)
}

func (r *run) survey(ctx context.Context, uid string, blobs []blob.Info) (found survey, err error) {
	if found.project, err = r.Journal.Project(ctx, uid); err != nil {
		return found, err
	}
	if found.packs, err = r.surveyPacks(ctx, uid, blobs); err != nil {
		return found, err
	}
	found.objects, err = r.surveyObjects(ctx, found.project, blobs)
	return found, err
}

func (r *run) surveyPacks(ctx context.Context, uid string, blobs []blob.Info) (packSurvey, error) {
	keys, keysErr := r.Journal.PackKeys(ctx, uid)
	saves, savesErr := r.Journal.Saves(ctx, uid, gitshelf.SaveFilter{})
	noted, err := r.Journal.UnusedBlobs(ctx, uid)
	if err := errors.Join(keysErr, savesErr, err); err != nil {
		return packSurvey{}, err
	}
	used := map[string]bool{}
	for _, key := range keys {
		used[key] = true
	}
	for _, save := range saves {
		for _, part := range save.Parts {
			used[part.BlobKey] = true
		}
	}
	found := packSurvey{unused: map[string]time.Time{}, noted: noted}
	for _, info := range blobs {
		since, isNoted := noted[info.Key]
		switch {
		case used[info.Key] || !blob.NeedsName(info.Key):
		case !isNoted:
			found.unused[info.Key], found.waiting = r.Now(), append(found.waiting, info)
		case r.isPast(since, Grace):
			found.due = append(found.due, info)
		default:
			found.unused[info.Key], found.waiting = since, append(found.waiting, info)
		}
	}
	return found, nil
}

func (r *run) apply(ctx context.Context, found survey) error {
	for _, info := range found.packs.waiting {
		add(&r.report.Waiting, info.Size)
	}
	for _, info := range found.packs.due {
		if err := r.delete(ctx, info, &r.report.Packs); err != nil {
			return err
		}
	}
	if !r.DryRun && !maps.EqualFunc(found.packs.unused, found.packs.noted, time.Time.Equal) {
		if err := r.Journal.SetUnusedBlobs(ctx, found.project.UID, found.packs.unused); err != nil {
			return err
		}
	}
	return r.applyObjects(ctx, found.project.UID, found.objects)
}
