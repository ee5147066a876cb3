package controller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	shelfclient "github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/pods"
)

const (
	defaultTTL = time.Hour
	// longestRest is the most time between renewals, so that a revoked grant and an expiring service token come to show.
	longestRest = 8 * time.Hour
	// expiryNotice is how long before its end a service token is warned of.
	expiryNotice = 30 * 24 * time.Hour
	// refusedInterval is the wait after a refusal that only a person can lift.
	refusedInterval = time.Minute
)

// ttl is zero for a pod's grant, which leaves that to the server.
func (p *pass) ttl(pod gitshelf.Pod) time.Duration {
	if pod.UID != "" {
		return 0
	}
	return cmp.Or(p.Spec.Token.TTL, &metav1.Duration{Duration: defaultTTL}).Duration
}

// prepareToken says how the next pod will open its project. A minted token must be there
// before the pod, and a pod's own can be bound only after.
func (p *pass) prepareToken(ctx context.Context) (pods.Token, error) {
	if p.Spec.Project == "" {
		return pods.NoToken, nil
	}
	server, err := p.server(ctx)
	switch {
	case err != nil:
		return pods.NoToken, err
	case !server.asService && p.Status.Token == nil:
		return pods.OwnToken, p.checkProject(ctx, server.Client)
	case p.tokenIsDue():
		err = p.grant(ctx, nil)
	}
	return pods.MintedToken, err
}

// grant makes or renews the token. Unless the pod has its own, it writes the Secret that the pod projects.
func (p *pass) grant(ctx context.Context, pod *corev1.Pod) error {
	var bound gitshelf.Pod
	if pod != nil && pods.HasOwnToken(pod) {
		bound = gitshelf.Pod{Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID)}
	}
	server, err := p.server(ctx)
	if err != nil {
		return err
	}
	token, err := p.issue(ctx, server.Client, bound)
	if err != nil {
		return err
	}
	// Due at once until it is written, and known meanwhile so that it can be revoked.
	p.Status.Token = &v1alpha1.TokenStatus{ID: token.ID, ExpiresAt: metav1.NewTime(token.ExpiresAt), RenewAt: metav1.NewTime(p.now()), Bound: bound.UID != ""}
	if !p.Status.Token.Bound {
		if err := p.writeSecret(ctx, token.Token); err != nil {
			return err
		}
	}
	wait := min(max(p.until(token.ExpiresAt)/3, time.Second), longestRest)
	p.Status.Token.RenewAt = metav1.NewTime(p.now().Add(wait))
	p.lookAgainIn(wait)
	p.set(v1alpha1.ConditionTokenValid, true, "Granted", "the token is renewed before it expires")
	p.noteServiceToken(ctx, server)
	return nil
}

// noteServiceToken warns weeks before the namespace's expires. If the server does not say, the last word stands.
func (p *pass) noteServiceToken(ctx context.Context, server connection) {
	if !server.asService {
		meta.RemoveStatusCondition(&p.Status.Conditions, v1alpha1.ConditionServiceTokenExpiring)
		return
	}
	identity, err := server.Whoami(ctx)
	if err != nil || identity.ExpiresAt.IsZero() {
		return
	}
	message := fmt.Sprintf("the token in the Secret %s expires at %s", names.ServiceTokenSecret, identity.ExpiresAt.UTC().Format(time.RFC3339))
	if p.until(identity.ExpiresAt) > expiryNotice {
		p.set(v1alpha1.ConditionServiceTokenExpiring, false, "Valid", message)
		return
	}
	message = refusal.Join(message, "put a new one there, from: gitshelf service-token create "+p.org())
	if p.set(v1alpha1.ConditionServiceTokenExpiring, true, "Expiring", message) {
		p.warn(v1alpha1.ConditionServiceTokenExpiring, message)
	}
}

func (p *pass) issue(ctx context.Context, server *shelfclient.Client, pod gitshelf.Pod) (gitshelf.IssuedToken, error) {
	ttl := p.ttl(pod)
	if p.Status.Token != nil {
		token, err := server.RenewToken(ctx, p.Spec.Project, p.Status.Token.ID, ttl)
		if err == nil && p.Status.ProjectUID == "" {
			// An earlier release started it. The renewal shows that the project is still its own.
			var project gitshelf.Project
			project, err = server.Project(ctx, p.Spec.Project)
			p.Status.ProjectUID = project.UID
		}
		// A revocation is someone's decision, which only a request undoes.
		if !errors.Is(err, gitshelf.ErrConflict) || !p.tokenRequested() {
			return token, err
		}
	}
	if err := p.checkProject(ctx, server); err != nil {
		return gitshelf.IssuedToken{}, err
	}
	request := gitshelf.TokenRequest{
		Demand: p.Spec.Demand, Access: cmp.Or(gitshelf.Access(p.Spec.Token.Access), gitshelf.AccessWrite), Paths: p.Spec.Token.Paths, TTL: ttl, Pod: pod,
		// An operator that dies before it saves the id gets the same grant again.
		IdempotencyKey: fmt.Sprintf("%s/%d/%d/%x", p.UID, p.Status.Starts, p.Generation, sha256.Sum256([]byte(p.Annotations[names.NewToken]+pod.UID))),
	}
	if p.Spec.Person != nil {
		request.Person = gitshelf.Person(*p.Spec.Person)
	}
	token, err := server.CreateToken(ctx, p.Spec.Project, request)
	if err == nil && p.until(token.ExpiresAt) < ttl/2 {
		return server.RenewToken(ctx, p.Spec.Project, token.ID, ttl)
	}
	return token, err
}

// writeSecret never reads or patches, as either would show a Secret's content.
func (p *pass) writeSecret(ctx context.Context, token string) error {
	secret := &corev1.Secret{ObjectMeta: pods.Owned(p.Sandbox, pods.SecretName(p.Sandbox)), Data: map[string][]byte{names.TokenFile: []byte(token)}}
	// A pod that an earlier release made reads the authority here, for as long as it runs.
	if p.CA != nil {
		secret.Data[names.CAFile] = p.CA
	}
	err := p.cached.Update(ctx, secret.DeepCopy())
	if apierrors.IsNotFound(err) {
		err = p.cached.Create(ctx, secret)
	}
	return err
}

func (p *pass) tokenIsDue() bool {
	return p.Status.Token == nil || p.until(p.Status.Token.RenewAt.Time) <= 0
}

func (p *pass) tokenRequested() bool { return p.Annotations[names.NewToken] != p.Status.TokenRequest }

// keepToken renews a running sandbox's token when it is due.
func (p *pass) keepToken(ctx context.Context, pod *corev1.Pod) error {
	if p.Spec.Project == "" {
		return nil
	}
	if !p.tokenIsDue() && !p.tokenRequested() {
		p.lookAgainIn(p.until(p.Status.Token.RenewAt.Time))
		return nil
	}
	err := p.grant(ctx, pod)
	p.Status.TokenRequest = p.Annotations[names.NewToken]
	if err == nil && p.Status.Token.Bound {
		return nil
	}
	if err == nil {
		nudged := pod.DeepCopy()
		metav1.SetMetaDataAnnotation(&nudged.ObjectMeta, names.TokenExpiry, p.Status.Token.ExpiresAt.UTC().Format(time.RFC3339Nano))
		return p.cached.Patch(ctx, nudged, client.MergeFrom(pod))
	}
	_, isMissing := errors.AsType[missingError](err)
	if _, isRefusal := errors.AsType[*gitshelf.Error](err); !isRefusal && !isMissing {
		return err
	}
	if p.set(v1alpha1.ConditionTokenValid, false, "RenewalFailed", err.Error()) {
		p.warn("RenewalFailed", err.Error())
	}
	if isTransient(err) || isMissing {
		p.lookAgainIn(retryInterval)
	}
	p.lookAgainIn(refusedInterval)
	return nil
}

// revoke ends the token, and notes what the pod parked. It reports false while
// the server is away and the token lives.
func (p *pass) revoke(ctx context.Context) bool {
	token := p.Status.Token
	if token == nil {
		return true
	}
	server, err := p.serverForLeaving(ctx)
	if err == nil {
		err = server.RevokeToken(ctx, p.Spec.Project, token.ID)
	}
	if err == nil {
		p.Status.Parked, err = p.findParked(ctx, server)
	}
	// A pod's grant lasts for weeks, but the pod's token has expired by then.
	overdue := token.Bound && !p.DeletionTimestamp.IsZero() && p.now().Sub(p.DeletionTimestamp.Time) > reportPatience
	if isTransient(err) && p.now().Before(token.ExpiresAt.Time) && !overdue {
		return false
	}
	if err != nil {
		p.warn("NotRevoked", fmt.Sprintf("token %s lasts until %s: %v", token.ID, token.ExpiresAt.UTC().Format(time.RFC3339), err))
		// It is not known what was parked. This is where it would be, and its absence does no harm.
		p.Status.Parked = cmp.Or(p.Status.Parked, wire.ParkedRefsOf(p.Spec.Demand)+wire.RefPart(p.Name))
	}
	p.Status.Token = nil
	return true
}
