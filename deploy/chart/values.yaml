# docs/deploy.md explains how these fit together.

# No image is published. Build deploy/Dockerfile, push it, and name it here.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. A sandbox's namespace needs them too.
  pullSecrets: []

# A private certificate authority that the server, the operator and the cache agent also trust.
# Name a ConfigMap or a Secret.
ca:
  configMap: ""
  secret: ""
  key: ca.crt

server:
  # When off, the operator uses the server at inClusterURL.
  enabled: true
  # Where people reach the server. The default is the Ingress's host, else inClusterURL.
  publicURL: ""
  # Where the operator and sandboxes reach it. The default is its Service.
  inClusterURL: ""
  # A Secret with admin-token and master-key. Without one, the first install makes both.
  existingSecret: ""
  # A kubernetes.io/tls Secret. Without one, the server speaks plain HTTP inside the cluster.
  tlsSecret: ""
  # Shelves to create if they are absent, such as acme/app.
  projects: []
  # Private ranges that mirrors and webhooks may reach, such as 10.0.0.0/8.
  allowEgress: []
  # How long pushes and clones have to finish when the pod stops.
  drainSeconds: 25
  # More than one needs a database.
  replicas: 1
  # With a database and s3, the server is a Deployment that claims no volume.
  database:
    # A Secret that holds the PostgreSQL URL, password included.
    existingSecret: ""
    key: url
  # Empty spreads the replicas over nodes and zones, as far as there are any.
  topologySpreadConstraints: []
  # Unused with a database.
  volume:
    size: 20Gi
    # Empty means the cluster's default. Use a block device, not a network file system.
    storageClass: ""
    existingClaim: ""
  service:
    type: ClusterIP
    port: 7420
    annotations: {}
  ssh:
    enabled: true
    # The default names the Service, or the public host if the Service is open to the outside.
    url: ""
    service:
      type: ClusterIP
      port: 22
      annotations: {}
  oidc:
    issuer: ""
    clientID: ""
    audience: ""
    scopes: []
    groupsClaim: ""
    # Each is a verified email, sub:SUBJECT or group:NAME.
    admins: []
  s3:
    # s3://BUCKET/PREFIX. Empty keeps large files on the volume.
    url: ""
    endpoint: ""
    region: ""
    # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Without one, the pod's role is used.
    existingSecret: ""
    presignDownloads: false
  serviceAccountAnnotations: {}
  # More flags of `gitshelf serve`, such as --max-push-size=5GiB.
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

# The cache agent must run on every node where sandboxes can.
cache:
  enabled: true
  hostPath: /var/lib/gitshelf/cache
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 20m, memory: 128Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Deletes the Repos that have gone unused for ttl.
gc:
  enabled: false
  schedule: "17 3 * * *"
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
  enabled: false
  host: ""
  className: ""
  # A kubernetes.io/tls Secret. Leave it out if the controller has the certificate.
  tlsSecret: ""
  # These are added to the chart's own for ingress-nginx, and win.
  annotations: {}

# Limits what may connect to the chart's pods. Each list holds NetworkPolicy peers.
networkPolicy:
  enabled: false
  # Who may reach the server, beside the operator. Empty means anyone.
  serverFrom: []
  # Who may scrape metrics. Empty means that nobody reaches the operator or the cache agent.
  metricsFrom: []

# For the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  # How to verify the server, when it has a tlsSecret.
  tlsConfig: {}
