# Every value of the chart. docs/deploy.md explains how they fit together.
#
# The server, the operator, the cache agent and gc each take these too:
#   extraArgs          more flags for its program, such as --max-push-size=5GiB
#   env, resources     as in a container
#   podAnnotations     added to its pods'
#   priorityClassName, nodeSelector, tolerations, affinity     as in a pod

# No image is published. Build deploy/Dockerfile, push it, and name it here.
image:
  # Such as registry.example/gitshelf.
  repository: ""
  # TAG, or TAG@sha256:DIGEST.
  tag: ""
  # For the chart's pods, and for gitshelf's containers in a sandbox's.
  pullPolicy: IfNotPresent
  # Names of Secrets. A sandbox's namespace needs them too.
  pullSecrets: []

# A private certificate authority that the server, the operator and the cache agent also trust.
ca:
  # The ConfigMap that holds it,
  configMap: ""
  # or else the Secret.
  secret: ""
  # Its key there.
  key: ca.crt

# The only namespaces in which sandboxes can run, and in which the chart's pods have rights. They
# must exist. Empty means all.
namespaces: []

server:
  # When off, the operator uses the server at inClusterURL.
  enabled: true
  # Where people reach the server, and what clone URLs start with. The default is https:// and
  # the host of ingress or httpRoute, else inClusterURL.
  publicURL: ""
  # Where the operator and sandboxes reach it. The default is its Service, such as
  # http://gitshelf.NAMESPACE.svc:7420.
  inClusterURL: ""
  # A Secret with admin-token and master-key. Without one, the first install makes both.
  existingSecret: ""
  # A kubernetes.io/tls Secret. Without one, the server speaks plain HTTP inside the cluster.
  tlsSecret: ""
  # Shelves to create if they are absent, such as acme/app.
  projects: []
  # Private ranges that mirrors and webhooks may reach, such as 10.0.0.0/8.
  allowEgress: []
  egressProxy:
    # An HTTP proxy for mirrors and webhooks, such as http://proxy.example.com:3128.
    url: ""
    # In place of url, a Secret that holds one with a login.
    existingSecret: ""
    # Its key there.
    key: url
    # Sends the proxy host names, not addresses. It must then refuse private addresses itself.
    resolves: false
  # How long pushes and clones have to finish when the pod stops.
  drainSeconds: 25
  # More than one needs a database.
  replicas: 1
  # With a database and s3, the server is a Deployment that claims no volume.
  database:
    # A Secret that holds the PostgreSQL URL, password included. A new password needs no restart.
    existingSecret: ""
    # Its key there.
    key: url
  # Empty spreads the replicas over nodes and zones, as far as there are any.
  topologySpreadConstraints: []
  # Unused with a database.
  volume:
    # That of the claim which the chart makes.
    size: 20Gi
    # Empty means the cluster's default. Use a block device, not a network file system.
    storageClass: ""
    # A PersistentVolumeClaim to use in its place.
    existingClaim: ""
  # The Service for HTTP.
  service:
    # NodePort and LoadBalancer need tlsSecret, or an https publicURL.
    type: ClusterIP
    # The Service's. The pod's is always 7420.
    port: 7420
    # Added to it, and to the Service behind the Ingress.
    annotations: {}
  ssh:
    # When off, git goes over HTTP alone.
    enabled: true
    # What SSH clone URLs start with. The default names the Service, or the public host once that
    # is a LoadBalancer or NodePort. Set it if the host or the port differs.
    url: ""
    service:
      # ClusterIP, NodePort or LoadBalancer.
      type: ClusterIP
      # The Service's. The pod's is always 2222.
      port: 22
      # Added to it.
      annotations: {}
  # Lets pods use their own identity, as in docs/kubernetes.md. When off, each namespace needs a service token.
  trustCluster: true
  # Runs sandboxes for the API and the cockpit, as in docs/sandbox-api.md.
  workspaces:
    # A ConfigMap whose key gitshelf.yaml has executor: kubernetes. Empty runs none.
    configMap: ""
    # Where they run. The server gets the role gitshelf-workspaces there.
    namespace: ""
  # Signing in, as in docs/people.md.
  oidc:
    # The identity provider's URL. Empty turns signing in off.
    issuer: ""
    # The public client with which people sign in.
    clientID: ""
    # A further audience whose JWTs are accepted. Set this or clientID.
    audience: ""
    # The scopes to ask for. Empty means the server's default.
    scopes: []
    # The claim that lists a person's groups. Empty means the server's default.
    groupsClaim: ""
    # The server's admins. Each is a verified email, sub:SUBJECT or group:NAME.
    admins: []
    # Addresses in these domains count as verified when a JWT does not say.
    trustedEmailDomains: []
    # The loopback port for gitshelf login, if the provider matches redirects exactly. 0 means any.
    callbackPort: 0
    # A separate client for the cockpit. Empty means clientID.
    cockpitClientID: ""
    # A Secret with cockpit-secret for cockpitClientID, and for Google published-secret, which the server tells to anyone.
    existingSecret: ""
  # The blob store, as in docs/large-files.md.
  s3:
    # s3://BUCKET/PREFIX. Empty keeps large files on the volume.
    url: ""
    # The URL of a store other than AWS.
    endpoint: ""
    # The bucket's.
    region: ""
    # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Without one, the pod's role is used.
    existingSecret: ""
    # Sends clients to the store itself for LFS downloads.
    presignDownloads: false
  # Such as the one that gives the pod its role in a cloud.
  serviceAccountAnnotations: {}
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

operator:
  # It runs each Sandbox as a pod. The two roles for people come with it.
  enabled: true
  # One leads, and the others wait.
  replicas: 1
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# What the operator gives each pod that it makes.
sandboxes:
  # A Sandbox's or a workspace's own is laid over this. It takes runtimeClassName, nodeSelector,
  # tolerations, annotations, labels, priorityClassName and sizeLimit.
  podTemplate: {}
  # More variables for the publisher, as in a container, such as https_proxy and no_proxy.
  publisherEnv: []

cache:
  # The cache agent, which is a CSI driver. Its nodeSelector and tolerations must cover every
  # node where sandboxes run.
  enabled: true
  # The cache's folder on each node.
  hostPath: /var/lib/gitshelf/cache
  # The size past which a node evicts the caches that no pod mounts, oldest first.
  budget: 20Gi
  # The kubelet's folder on each node. Some distributions have another, as MicroK8s and k0s do.
  kubeletDir: /var/lib/kubelet
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 20m, memory: 128Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

gc:
  # A CronJob that deletes the unused Repos which the CLI made and no definition binds.
  enabled: false
  # As in a CronJob.
  schedule: "17 3 * * *"
  # How long an attach keeps a Repo, in h, m or s.
  ttl: 168h
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 10m, memory: 32Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

ingress:
  # An Ingress for the server's HTTP.
  enabled: false
  # Such as git.example.com.
  host: ""
  # Empty means the cluster's default.
  className: ""
  # A kubernetes.io/tls Secret. Leave it out if the controller has the certificate.
  tlsSecret: ""
  # These are added to the chart's own for ingress-nginx, and win.
  annotations: {}

httpRoute:
  # A Gateway API route for the server's HTTP.
  enabled: false
  # Such as git.example.com.
  host: ""
  # The Gateways that take it, as in an HTTPRoute. Name a listener that ends TLS.
  parentRefs: []

networkPolicy:
  # Limits what may connect to the chart's pods. Each list holds NetworkPolicy peers.
  enabled: false
  # Who may reach the server, beside the operator. Empty means anyone.
  serverFrom: []
  # Who may scrape metrics. Empty means that nobody reaches the operator or the cache agent.
  metricsFrom: []

serviceMonitor:
  # ServiceMonitors, for the Prometheus operator.
  enabled: false
  # The time between scrapes.
  interval: 30s
  # Those by which your Prometheus selects them.
  labels: {}
  # How to verify the server, when it has a tlsSecret.
  tlsConfig: {}

alerts:
  # A PrometheusRule with files/alerts.yaml.
  enabled: false
  # Those by which your Prometheus selects it.
  labels: {}

dashboard:
  # A ConfigMap with files/dashboard.json, for Grafana's sidecar.
  enabled: false
  # Those by which the sidecar selects it.
  labels:
    # The label that it looks for by default.
    grafana_dashboard: "1"
