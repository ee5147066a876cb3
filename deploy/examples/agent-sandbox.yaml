# A warm pool of kubernetes-sigs/agent-sandbox whose pods can be bound to any demand. See docs/own-pods.md.
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata: {name: gitshelf}
spec:
  # The default policy blocks the cluster's DNS and all private addresses, so the server too. A policy
  # of your own replaces all of it: add the ingress from its router, if you use that.
  networkPolicy:
    egress:
      - to:
          - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gitshelf}}
            podSelector: {matchLabels: {app.kubernetes.io/name: gitshelf, app.kubernetes.io/component: server}}
        ports: [{port: 7420}]
      - to:
          - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
            podSelector: {matchLabels: {k8s-app: kube-dns}}
        ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
      - to:
          - ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 169.254.0.0/16]}
  podTemplate:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      terminationGracePeriodSeconds: 60
      initContainers:
        - name: gitshelf
          image: registry.example/gitshelf:1
          command: [gitshelf-sandbox, pod]
          restartPolicy: Always
          securityContext: &restricted {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: &gitshelf
            - {name: project, mountPath: /project}
            - {name: files, mountPath: /work, subPath: work}
            - {name: files, mountPath: /home/sandbox, subPath: home}
            - {name: files, mountPath: /var/lib/gitshelf, subPath: state}
            - {name: token, mountPath: /var/run/gitshelf-token}
            - {name: mailbox, mountPath: /var/run/gitshelf-mailbox}
            - {name: node, mountPath: /var/run/gitshelf}
            - {name: node, mountPath: /usr/local/bin/gitshelf-sandbox, subPath: gitshelf-sandbox}
            - {name: app, mountPath: /repos/app}
      volumes:
        - {name: project, emptyDir: {sizeLimit: 10Gi}}
        - {name: files, emptyDir: {sizeLimit: 50Gi}}
        - {name: token, projected: {sources: [{serviceAccountToken: {audience: gitshelf, expirationSeconds: 600, path: token}}]}}
        - {name: mailbox, csi: {driver: cache.gitshelf.dev, volumeAttributes: {part: mailbox}}}
        - {name: node, csi: {driver: cache.gitshelf.dev, readOnly: true, volumeAttributes: {part: node}}}
        - {name: app, csi: {driver: cache.gitshelf.dev, readOnly: true, volumeAttributes: {repo: app}}}
      containers:
        - name: agent
          image: registry.example/devbox:1
          command: [gitshelf-sandbox, idle]
          securityContext: *restricted
          volumeMounts: *gitshelf
---
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxWarmPool
metadata: {name: gitshelf}
spec:
  replicas: 1
  sandboxTemplateRef: {name: gitshelf}
