image: {pullPolicy: Always, pullSecrets: [one, two]}
ca: {configMap: authority, key: bundle.pem}
namespaces: [default]
server:
  workspaces: {configMap: definitions, namespace: default}
  publicURL: https://git.example.com:8443/
  tlsSecret: certificate
  projects: [acme/app, acme/web]
  allowEgress: [10.0.0.0/8]
  drainSeconds: 50
  volume: {size: 1Gi, storageClass: fast}
  service: {type: LoadBalancer, port: 443, annotations: {example.com/a: "1"}}
  ssh: {service: {type: LoadBalancer, port: 2022}}
  oidc:
    issuer: https://id.example.com
    clientID: cli
    audience: api
    scopes: [openid, groups]
    groupsClaim: roles
    admins: ["group:cn=ops,dc=example"]
    trustedEmailDomains: [example.com]
    callbackPort: 7421
    cockpitClientID: web
    existingSecret: clients
  s3: {url: "s3://bucket/prefix", endpoint: "https://s3.example.com", region: north, existingSecret: keys, presignDownloads: true}
  serviceAccountAnnotations: {example.com/role: git}
  extraArgs: [--max-push-size=5GiB]
  env: [{name: GOMEMLIMIT, value: 200MiB}]
  podAnnotations: {example.com/b: "2"}
  priorityClassName: high
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]
operator: {replicas: 2, extraArgs: [--one], env: [{name: A, value: "1"}]}
sandboxes:
  podTemplate: {runtimeClassName: gvisor, tolerations: [{key: agents, operator: Exists}], sizeLimit: 5Gi}
  publisherEnv: [{name: https_proxy, value: "http://proxy.example.com:3128"}]
cache:
  kubeletDir: /var/lib/k0s/kubelet
  hostPath: /mnt/fast disk/cache
  nodeSelector: {pool: agents}
  tolerations: [{key: agents, operator: Exists}]
  extraArgs: [--two]
  env: [{name: B, value: "2"}]
gc: {enabled: true, ttl: 24h, extraArgs: [--three]}
ingress:
  enabled: true
  host: git.example.com
  className: nginx
  tlsSecret: public
  annotations: {nginx.ingress.kubernetes.io/proxy-read-timeout: "60"}
httpRoute: {enabled: true, host: git.example.com, parentRefs: [{name: public, namespace: gateways}]}
networkPolicy:
  enabled: true
  serverFrom: [{namespaceSelector: {matchLabels: {agents: "true"}}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {monitoring: "true"}}}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}
alerts: {enabled: true, labels: {release: prometheus}}
dashboard: {enabled: true}
