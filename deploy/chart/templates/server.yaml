{{- if .Values.server.enabled }}
{{- $name := include "gitshelf.name" . }}
{{- $this := list . "server" }}
{{- $server := .Values.server }}
{{- $scaledOut := $server.database.existingSecret }}
{{- $unlistSeconds := ternary 5 0 (not (empty $scaledOut)) }}
{{- $scheme := include "gitshelf.scheme" . | upper }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-server
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
  {{- with $server.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
# With it the server fetches the cluster's public keys, which any account may.
automountServiceAccountToken: {{ or $server.trustCluster (not (empty $server.workspaces.configMap)) }}
---
{{- with $server.workspaces.namespace }}
{{ include "gitshelf.binding" (dict "this" $this "name" (print $name "-server") "role" (print $name "-workspaces") "namespace" .) }}
---
{{- end }}
{{- if $scaledOut }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
spec:
  maxUnavailable: 1
  # In a database outage no pod is ready, which must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "gitshelf.selector" $this | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
{{- else }}
# Unlike a Deployment, this never starts a second server while the first holds the volume.
apiVersion: apps/v1
kind: StatefulSet
{{- end }}
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" $this | nindent 4 }}
spec:
  replicas: {{ $server.replicas }}
  {{- if $scaledOut }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- else }}
  serviceName: {{ $name }}
  # OrderedReady would not replace a pod that bad settings keep from starting.
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels: {{- include "gitshelf.selector" $this | nindent 6 }}
  template:
    metadata: {{- include "gitshelf.podMetadata" $this | nindent 6 }}
    spec:
      {{- include "gitshelf.pod" $this | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $server.drainSeconds $unlistSeconds 10 }}
      {{- if $scaledOut }}
      topologySpreadConstraints: {{- include "gitshelf.spread" . | indent 8 }}
      {{- end }}
      securityContext:
        {{- include "gitshelf.nonRoot" . | nindent 8 }}
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - {{- include "gitshelf.container" $this | nindent 10 }}
          command: [gitshelf, serve]
          args:
            {{- include "gitshelf.serverFlags" . | nindent 12 }}
            {{- include "gitshelf.items" $server.extraArgs | indent 12 }}
          env: {{- include "gitshelf.serverEnv" . | nindent 12 }}
          ports:
            - {name: http, containerPort: 7420}
            {{- if $server.ssh.enabled }}
            - {name: ssh, containerPort: 2222}
            {{- end }}
          {{- if $scaledOut }}
          # Requests still arrive until every node has heard that the pod is going.
          lifecycle:
            preStop: {exec: {command: [sleep, {{ quote $unlistSeconds }}]}}
          {{- end }}
          # A start may migrate the journal or seal it anew.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 1
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 3
            timeoutSeconds: 5
          # /healthz asks neither the database nor the store, so their outage restarts nothing.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: data, mountPath: /data}
            {{- if $scaledOut }}
            - {name: database, mountPath: /etc/gitshelf/database, readOnly: true}
            {{- end }}
            {{- if $server.tlsSecret }}
            - {name: tls, mountPath: /etc/gitshelf/tls, readOnly: true}
            {{- end }}
            {{- if $server.workspaces.configMap }}
            - {name: workspaces, mountPath: /etc/gitshelf/workspaces, readOnly: true}
            {{- end }}
            {{- include "gitshelf.mounts" . | nindent 12 }}
      volumes:
        - name: data
          {{- if $scaledOut }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: {claimName: {{ $server.volume.existingClaim | default $name | quote }}}
          {{- end }}
        {{- with $server.database.existingSecret }}
        - name: database
          secret: {secretName: {{ quote . }}, items: [{key: {{ quote $server.database.key }}, path: url}], defaultMode: 0440}
        {{- end }}
        {{- with $server.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with $server.workspaces.configMap }}
        - name: workspaces
          configMap: {name: {{ quote . }}}
        {{- end }}
        {{- include "gitshelf.volumes" . | nindent 8 }}
{{- end }}
