package lfshttp

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/service/largefiles"
)

const (
	// maxBatchObjects is ten times what git-lfs sends by default.
	maxBatchObjects = 1000
	// lookups is how many objects of a batch are looked up at once.
	lookups = 16
	// presignTTL bounds how long a URL outlives the access that got it.
	// git-lfs asks again for one that has run out.
	presignTTL = 10 * time.Minute

	basicTransfer = "basic"
	hashAlgorithm = "sha256"
)

var errBatchTooLarge = refusal.New(gitshelf.ErrTooLarge, "the request has more than %d objects or %d bytes", maxBatchObjects, maxJSONBytes).
	Fix("git config lfs.transfer.batchSize 100")

type object struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

type batchRequest struct {
	Operation string   `json:"operation"`
	Transfers []string `json:"transfers"`
	Objects   []object `json:"objects"`
	HashAlgo  string   `json:"hash_algo"`
}

type batchAnswer struct {
	Transfer string         `json:"transfer"`
	Objects  []objectAnswer `json:"objects"`
	HashAlgo string         `json:"hash_algo"`
}

type objectAnswer struct {
	object
	plan
	Error *failure `json:"error,omitempty"`
}

// plan is what the client is to do about one object.
type plan struct {
	// Authenticated keeps git-lfs from adding credentials of its own.
	Authenticated bool    `json:"authenticated,omitempty"`
	Actions       actions `json:"actions,omitzero"`
}

type actions struct {
	Download action `json:"download,omitzero"`
	Upload   action `json:"upload,omitzero"`
	Verify   action `json:"verify,omitzero"`
}

type action struct {
	Href      string `json:"href"`
	Header    header `json:"header,omitzero"`
	ExpiresIn int    `json:"expires_in,omitempty"`
}

type header struct {
	Authorization string `json:"Authorization"`
}

type planner func(context.Context, lfspointer.Pointer) (plan, error)

func (h *handler) batch(x exchange) error {
	ctx := x.request.Context()
	reader, err := h.Service.LargeFiles.Reader(ctx, x.call, x.project)
	if err != nil {
		return err
	}
	request, err := decode[batchRequest](x)
	if err == nil {
		err = request.check()
	}
	if err != nil {
		return err
	}
	planOne := h.planDownload(reader, h.linksFor(x))
	var writer largefiles.Writer
	if request.Operation == "upload" {
		if writer, err = h.Service.LargeFiles.Writer(ctx, x.call, x.project); err != nil {
			return err
		}
		planOne = planUpload(writer, h.linksFor(x))
	}
	if request.HashAlgo != "" && request.HashAlgo != hashAlgorithm {
		planOne = refuseHash
	}
	answers, err := planAll(ctx, request.Objects, planOne)
	if wanted := wantedIn(answers); err == nil && len(wanted) > 0 {
		err = writer.AdmitAll(ctx, wanted)
	}
	if err == nil {
		reply(x, http.StatusOK, batchAnswer{Transfer: basicTransfer, Objects: answers, HashAlgo: hashAlgorithm})
	}
	return err
}

func wantedIn(answers []objectAnswer) (wanted []lfspointer.Pointer) {
	for _, answer := range answers {
		if answer.Actions.Upload.Href != "" {
			wanted = append(wanted, lfspointer.Pointer(answer.object))
		}
	}
	return wanted
}

func (r batchRequest) check() error {
	switch {
	case r.Operation != "download" && r.Operation != "upload":
		return refusal.Invalid("%.40q is no LFS operation", r.Operation).Fix(`set "operation" to "download" or "upload"`)
	case len(r.Transfers) > 0 && !slices.Contains(r.Transfers, basicTransfer):
		return refusal.New(gitshelf.ErrRefused, "this server has only the basic transfer").Fix(`add "basic" to "transfers", or leave that out`)
	case len(r.Objects) > maxBatchObjects:
		return errBatchTooLarge
	}
	return nil
}

// planAll gives a refusal to its object. Any other failure fails the batch.
func planAll(ctx context.Context, objects []object, planOne planner) ([]objectAnswer, error) {
	answers := make([]objectAnswer, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookups)
	for i, asked := range objects {
		group.Go(func() error {
			next, err := planOne(ctx, lfspointer.Pointer(asked))
			if err == nil {
				answers[i] = objectAnswer{object: asked, plan: next}
				return nil
			}
			public, refused := refusal.Public(err)
			if !refused {
				return err
			}
			answers[i] = objectAnswer{object: asked, Error: &failure{Code: routes.StatusOf(public.Code), Message: public.Error()}}
			return nil
		})
	}
	return answers, group.Wait()
}

func refuseHash(context.Context, lfspointer.Pointer) (plan, error) {
	return plan{}, refusal.New(gitshelf.ErrConflict, "this server names LFS objects by SHA-256 alone").Fix(`set "hash_algo" to %q`, hashAlgorithm)
}

func (h *handler) planDownload(reader largefiles.Reader, own links) planner {
	return func(ctx context.Context, p lfspointer.Pointer) (plan, error) {
		if err := reader.Require(ctx, p); err != nil {
			return plan{}, err
		}
		if h.Presign {
			if href, err := reader.Presign(ctx, p, presignTTL); err != nil || href != "" {
				// S3 refuses a request that has both a signature and a header.
				return plan{Authenticated: true, Actions: actions{Download: action{Href: href, ExpiresIn: int(presignTTL.Seconds())}}}, err
			}
		}
		return own.plan(actions{Download: own.to(objectPath(p))}), nil
	}
}

func planUpload(writer largefiles.Writer, own links) planner {
	return func(ctx context.Context, p lfspointer.Pointer) (plan, error) {
		if wanted, err := writer.Wants(ctx, p); err != nil || !wanted {
			return plan{}, err
		}
		return own.plan(actions{Upload: own.to(objectPath(p)), Verify: own.verify()}), nil
	}
}

func objectPath(p lfspointer.Pointer) string { return fmt.Sprintf("objects/%s/%d", p.OID, p.Size) }
