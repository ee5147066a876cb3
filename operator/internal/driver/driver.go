// Package driver is the cache agent's CSI node service, for ephemeral volumes. It lets a pod
// of a restricted namespace mount a cache, which as a hostPath it could not.
//
// The kubelet says which pod asks, and a pod cannot forge that. The driver keeps no state: what
// is mounted is in the kernel's table, and outlasts this process.
package driver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/base/version"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// Pod is the one that a volume is for.
type Pod struct {
	types.NamespacedName
	UID types.UID
}

// Node fills the volumes.
type Node interface {
	// Admit refuses a pod that is to get no volume.
	Admit(pod Pod) error
	// CacheKey returns that of a Repo in the pod's namespace.
	CacheKey(ctx context.Context, pod Pod, repo string) (string, error)
	// Furnish fills the folder of a names.NodePart.
	Furnish(ctx context.Context, pod Pod, dir string) error
	// Published and Unpublished are told once a volume has come or gone.
	Published(pod Pod)
	Unpublished()
}

// Driver serves the kubelet of one node.
type Driver struct {
	csi.UnimplementedIdentityServer
	csi.UnimplementedNodeServer
	registration.UnimplementedRegistrationServer

	NodeName string
	// KubeletDir has the same path here as on the node.
	KubeletDir string
	Mounts     *Mounts
	Node       Node
}

// VolumeDir is where the kubelet has a volume of the driver.
func VolumeDir(kubeletDir string, pod types.UID, volume string) string {
	return filepath.Join(kubeletDir, "pods", string(pod), "volumes", "kubernetes.io~csi", volume, "mount")
}

// One socket both registers the driver and serves it, so there is no registrar to run.
func (d *Driver) socket() string {
	return filepath.Join(d.KubeletDir, "plugins_registry", names.Driver+".sock")
}

// Start serves until ctx ends. It implements manager.Runnable.
func (d *Driver) Start(ctx context.Context) error {
	if err := os.Remove(d.socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listener, err := net.Listen("unix", d.socket())
	if err != nil {
		return fmt.Errorf("listen for the kubelet; check the chart's cache.kubeletDir: %w", err)
	}
	server := grpc.NewServer()
	csi.RegisterIdentityServer(server, d)
	csi.RegisterNodeServer(server, d)
	registration.RegisterRegistrationServer(server, d)
	context.AfterFunc(ctx, server.Stop)
	return server.Serve(listener)
}

// GetInfo implements the kubelet's plugin registration.
func (d *Driver) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: names.Driver, Endpoint: d.socket(), SupportedVersions: []string{"1.0.0"}}, nil
}

// NotifyRegistrationStatus has nothing to do, as a kubelet tries again by itself, and logs why.
func (*Driver) NotifyRegistrationStatus(context.Context, *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	return &registration.RegistrationStatusResponse{}, nil
}

// GetPluginInfo implements csi.IdentityServer.
func (*Driver) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: names.Driver, VendorVersion: version.String()}, nil
}

// NodeGetInfo implements csi.NodeServer.
func (d *Driver) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{NodeId: d.NodeName}, nil
}

// NodeGetCapabilities implements csi.NodeServer.
func (*Driver) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	return &csi.NodeGetCapabilitiesResponse{}, nil
}

// NodePublishVolume can be repeated. Its error becomes an Event of the pod, and the kubelet tries again.
func (d *Driver) NodePublishVolume(ctx context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	const kubelets = "csi.storage.k8s.io/"
	attributes := request.GetVolumeContext()
	pod := Pod{types.NamespacedName{Namespace: attributes[kubelets+"pod.namespace"], Name: attributes[kubelets+"pod.name"]}, types.UID(attributes[kubelets+"pod.uid"])}
	if attributes[kubelets+"ephemeral"] != "true" {
		return nil, status.Error(codes.InvalidArgument, "this driver has only ephemeral volumes; put csi: in the pod's own volumes")
	}
	if err := d.Node.Admit(pod); err != nil {
		return nil, status.Error(codes.PermissionDenied, err.Error())
	}
	if err := d.publish(ctx, pod, request); err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	d.Node.Published(pod)
	return &csi.NodePublishVolumeResponse{}, nil
}

func (d *Driver) publish(ctx context.Context, pod Pod, request *csi.NodePublishVolumeRequest) error {
	target, attributes := request.GetTargetPath(), request.GetVolumeContext()
	switch repo, part := attributes[names.RepoAttribute], attributes[names.PartAttribute]; {
	case repo == "" && part == names.MailboxPart:
		return d.Mounts.Mailbox(target)
	// The kubelet then gives it read-only to every container. A flag on our own mount would not reach them.
	case !request.GetReadonly():
		return errors.New("this volume must have readOnly: true")
	case repo == "" && part == names.NodePart:
		return d.Node.Furnish(ctx, pod, target)
	case repo != "" && part == "":
		return d.publishCache(ctx, pod, repo, target)
	}
	return errors.New("give the volume one of the volumeAttributes repo: NAME, part: node and part: mailbox")
}

// publishCache notes the key under the mount. A kubelet asks again after its own restart or
// the node's, and the pod must get the same cache although its Repo may have changed or gone.
func (d *Driver) publishCache(ctx context.Context, pod Pod, repo, target string) error {
	if IsMounted(target) {
		return nil
	}
	note := filepath.Join(target, "key")
	if noted, _ := os.ReadFile(note); cache.IsKey(string(noted)) {
		return d.Mounts.Bind(ctx, string(noted), target)
	}
	key, err := d.Node.CacheKey(ctx, pod, repo)
	if err == nil {
		err = errors.Join(os.MkdirAll(target, 0o755), os.WriteFile(note, []byte(key), 0o600))
	}
	if err != nil {
		return err
	}
	return d.Mounts.Bind(ctx, key, target)
}

// NodeUnpublishVolume can be repeated.
func (d *Driver) NodeUnpublishVolume(_ context.Context, request *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	if err := d.Mounts.Remove(request.GetTargetPath()); err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	d.Node.Unpublished()
	return &csi.NodeUnpublishVolumeResponse{}, nil
}
