{{- define "gitshelf.serverFlags" -}}
{{- $server := .Values.server -}}
{{- $flags := list "--listen=:7420" "--log-format=json"
  (print "--public-url=" (include "gitshelf.publicURL" .)) (printf "--drain-timeout=%ds" (int $server.drainSeconds)) -}}
{{- if $server.tlsSecret -}}
{{- $flags = concat $flags (list "--tls-cert=/etc/gitshelf/tls/tls.crt" "--tls-key=/etc/gitshelf/tls/tls.key") -}}
{{- else -}}
{{- $flags = append $flags "--behind-proxy" -}}
{{- end -}}
{{- if $server.ssh.enabled -}}
{{- $flags = concat $flags (list "--ssh-listen=:2222" (print "--ssh-url=" (include "gitshelf.sshURL" .))) -}}
{{- end -}}
{{- if $server.trustCluster -}}
{{- $flags = concat $flags (list "--cluster-issuer=own" (printf "--cluster-operator=%s/%s-operator" .Release.Namespace (include "gitshelf.name" .))) -}}
{{- end -}}
{{- if $server.workspaces.configMap -}}
{{- $flags = append $flags "--workspaces=/etc/gitshelf/workspaces/gitshelf.yaml" -}}
{{- end -}}
{{- $oidc := $server.oidc -}}
{{- range $flag, $value := dict "blobs" $server.s3.url "presign-downloads" $server.s3.presignDownloads "oidc-issuer" $oidc.issuer
  "oidc-client-id" $oidc.clientID "oidc-audience" $oidc.audience "oidc-groups-claim" $oidc.groupsClaim
  "oidc-cockpit-client-id" $oidc.cockpitClientID "oidc-callback-port" (int $oidc.callbackPort) -}}
{{- if $value }}{{ $flags = append $flags (printf "--%s=%v" $flag $value) }}{{ end -}}
{{- end -}}
{{- range $flag, $values := dict "project" $server.projects "allow-egress" $server.allowEgress "oidc-scope" $oidc.scopes "oidc-admin" $oidc.admins
  "oidc-trust-email-domain" $oidc.trustedEmailDomains -}}
{{- range $value := $values -}}
{{- /* These flags are read as CSV, and a group's name may hold a comma. */ -}}
{{- if regexMatch `[,"]` $value }}{{ $value = printf `"%s"` (replace `"` `""` $value) }}{{ end -}}
{{- $flags = append $flags (printf "--%s=%s" $flag $value) -}}
{{- end -}}
{{- end -}}
{{- toYaml $flags -}}
{{- end -}}

{{- define "gitshelf.serverEnv" -}}
{{- $secret := include "gitshelf.secret" . | quote -}}
{{- /* A variable, so that the CLI in the pod finds the server. A subfolder, which can have mode 0700. */ -}}
- {name: GITSHELF_DATA, value: /data/gitshelf}
- name: GITSHELF_ADMIN_TOKEN
  valueFrom: {secretKeyRef: {name: {{ $secret }}, key: admin-token}}
- name: GITSHELF_MASTER_KEY
  valueFrom: {secretKeyRef: {name: {{ $secret }}, key: master-key}}
- name: GITSHELF_OLD_MASTER_KEY
  valueFrom: {secretKeyRef: {name: {{ $secret }}, key: old-master-key, optional: true}}
{{- with .Values.server.workspaces.namespace }}
- {name: GITSHELF_NAMESPACE, value: {{ quote . }}}
{{- end }}
{{- if .Values.server.database.existingSecret }}
{{- /* A file, which follows its Secret when the password is rotated. */}}
- {name: GITSHELF_DATABASE, value: "file:/etc/gitshelf/database/url"}
{{- end }}
{{- with .Values.server.egressProxy }}
{{- if .existingSecret }}
- name: GITSHELF_EGRESS_PROXY
  valueFrom: {secretKeyRef: {name: {{ quote .existingSecret }}, key: {{ quote .key }}}}
{{- else if .url }}
- {name: GITSHELF_EGRESS_PROXY, value: {{ quote .url }}}
{{- end }}
{{- if .resolves }}
- {name: GITSHELF_EGRESS_PROXY_RESOLVES, value: "true"}
{{- end }}
{{- end }}
{{- with .Values.server.oidc.existingSecret }}
- name: GITSHELF_OIDC_COCKPIT_SECRET
  valueFrom: {secretKeyRef: {name: {{ quote . }}, key: cockpit-secret, optional: {{ not $.Values.server.oidc.cockpitClientID }}}}
- name: GITSHELF_OIDC_PUBLISHED_SECRET
  valueFrom: {secretKeyRef: {name: {{ quote . }}, key: published-secret, optional: {{ not (empty $.Values.server.oidc.cockpitClientID) }}}}
{{- end }}
{{- if or .Values.ca.configMap .Values.ca.secret }}
- {name: GITSHELF_CA_FILE, value: /etc/gitshelf/ca/ca.crt}
{{- end }}
{{- with .Values.server.s3.endpoint }}
- {name: AWS_ENDPOINT_URL_S3, value: {{ quote . }}}
{{- end }}
{{- with .Values.server.s3.region }}
- {name: AWS_REGION, value: {{ quote . }}}
{{- end }}
{{- with .Values.server.s3.existingSecret }}
{{- range $key := list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
- name: {{ $key }}
  valueFrom: {secretKeyRef: {name: {{ quote $.Values.server.s3.existingSecret }}, key: {{ $key }}}}
{{- end }}
{{- end }}
{{- include "gitshelf.items" .Values.server.env }}
{{- end -}}

{{/* A preference, so that a small cluster still runs every replica. */}}
{{- define "gitshelf.spread" -}}
{{- $selector := dict "matchLabels" (include "gitshelf.selector" (list . "server") | fromYaml) -}}
{{- $defaults := list -}}
{{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" -}}
{{- $defaults = append $defaults (dict "topologyKey" . "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway") -}}
{{- end -}}
{{- range .Values.server.topologySpreadConstraints | default $defaults }}
- {{ merge (deepCopy .) (dict "labelSelector" $selector) | toJson }}
{{- end }}
{{- end -}}
