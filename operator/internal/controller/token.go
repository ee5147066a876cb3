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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/pods"
)

const (
	defaultTTL = time.Hour
	// refusedInterval is the wait after a refusal that only a person can lift.
	refusedInterval = time.Minute
)

func (p *pass) ttl() time.Duration {
	if ttl := p.Spec.Token.TTL; ttl != nil {
		return ttl.Duration
	}
	return defaultTTL
}

// grant mints or renews the token, and writes the Secret that the pod projects.
func (p *pass) grant(ctx context.Context) error {
	secret := &corev1.Secret{ObjectMeta: pods.Owned(p.Sandbox, pods.SecretName(p.Sandbox)), Data: map[string][]byte{}}
	if p.CA != nil {
		secret.Data[pods.CAKey] = p.CA
	}
	if p.Spec.Project == "" {
		return p.writeSecret(ctx, secret)
	}
	token, err := p.issue(ctx)
	if err != nil {
		return err
	}
	// Due at once until it is written, and known meanwhile so that it can be revoked.
	p.Status.Token = &v1alpha1.TokenStatus{ID: token.ID, ExpiresAt: metav1.NewTime(token.ExpiresAt), RenewAt: metav1.NewTime(p.now())}
	secret.Data[pods.TokenKey] = []byte(token.Token)
	if err := p.writeSecret(ctx, secret); err != nil {
		return err
	}
	wait := max(p.until(token.ExpiresAt)/3, time.Second)
	p.Status.Token.RenewAt = metav1.NewTime(p.now().Add(wait))
	p.lookAgainIn(wait)
	p.set(v1alpha1.ConditionTokenValid, true, "Granted", "the token is renewed before it expires")
	return nil
}

func (p *pass) issue(ctx context.Context) (gitshelf.IssuedToken, error) {
	server, err := p.server(ctx)
	if err != nil {
		return gitshelf.IssuedToken{}, err
	}
	if p.Status.Token != nil {
		token, err := server.RenewToken(ctx, p.Spec.Project, p.Status.Token.ID, p.ttl())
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
		Demand: p.Spec.Demand, Access: cmp.Or(gitshelf.Access(p.Spec.Token.Access), gitshelf.AccessWrite), Paths: p.Spec.Token.Paths, TTL: p.ttl(),
		// An operator that dies before it saves the id gets the same grant again.
		IdempotencyKey: fmt.Sprintf("%s/%d/%d/%x", p.UID, p.Status.Starts, p.Generation, sha256.Sum256([]byte(p.Annotations[names.NewToken]))),
	}
	if p.Spec.Person != nil {
		request.Person = gitshelf.Person(*p.Spec.Person)
	}
	token, err := server.CreateToken(ctx, p.Spec.Project, request)
	if err == nil && p.until(token.ExpiresAt) < p.ttl()/2 {
		return server.RenewToken(ctx, p.Spec.Project, token.ID, p.ttl())
	}
	return token, err
}

// writeSecret never reads or patches, as either would show a Secret's content.
func (p *pass) writeSecret(ctx context.Context, secret *corev1.Secret) error {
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
	err := p.grant(ctx)
	p.Status.TokenRequest = p.Annotations[names.NewToken]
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
	if isTransient(err) && p.now().Before(token.ExpiresAt.Time) {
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
