# A Job whose agent has the shelf of acme/app and a slot of the Repo app. See docs/own-pods.md.
apiVersion: batch/v1
kind: Job
metadata: {name: fix-login}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 21600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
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
          command: [gitshelf-sandbox, enter, my-agent]
          securityContext: *restricted
          volumeMounts: *gitshelf
---
apiVersion: gitshelf.dev/v1alpha1
kind: Sandbox
metadata: {name: fix-login}
spec:
  pod: {owner: {kind: Job, name: fix-login}}
  project: acme/app
  demand: fix-login
  person: {name: Ada, email: ada@example.com}
  branch: fix/login
  slots: [{name: app, repo: app}]
