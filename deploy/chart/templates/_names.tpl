{{/* Short enough to take a suffix in a StatefulSet or a CronJob. */}}
{{- define "gitshelf.name" -}}
{{- ternary .Release.Name (printf "%s-gitshelf" .Release.Name) (contains "gitshelf" .Release.Name) | trunc 44 | trimSuffix "-" -}}
{{- end -}}

{{/* These two take (list $ COMPONENT). */}}
{{- define "gitshelf.selector" -}}
app.kubernetes.io/name: gitshelf
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "gitshelf.labels" -}}
{{ include "gitshelf.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{- define "gitshelf.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag }}
{{- end -}}

{{- define "gitshelf.secret" -}}
{{ .Values.server.existingSecret | default (include "gitshelf.name" .) }}
{{- end -}}

{{- define "gitshelf.scheme" -}}
{{ if .Values.server.tlsSecret }}https{{ else }}http{{ end }}
{{- end -}}

{{- define "gitshelf.inClusterURL" -}}
{{- $service := printf "%s://%s.%s.svc:%d" (include "gitshelf.scheme" .) (include "gitshelf.name" .) .Release.Namespace (int .Values.server.service.port) -}}
{{- .Values.server.inClusterURL | default $service | trimSuffix "/" -}}
{{- end -}}

{{- define "gitshelf.publicURL" -}}
{{- if .Values.server.publicURL -}}
{{ .Values.server.publicURL | trimSuffix "/" }}
{{- else if .Values.ingress.enabled -}}
https://{{ .Values.ingress.host }}
{{- else if .Values.httpRoute.enabled -}}
https://{{ .Values.httpRoute.host }}
{{- else -}}
{{ include "gitshelf.inClusterURL" . }}
{{- end -}}
{{- end -}}

{{/* The server's own default would name the container's port. */}}
{{- define "gitshelf.sshURL" -}}
{{- $ssh := .Values.server.ssh -}}
{{- $host := printf "%s-ssh.%s.svc" (include "gitshelf.name" .) .Release.Namespace -}}
{{- if and (ne $ssh.service.type "ClusterIP") (or .Values.server.publicURL .Values.ingress.enabled .Values.httpRoute.enabled) -}}
{{- $host = regexReplaceAll ":[0-9]+$" (urlParse (include "gitshelf.publicURL" .)).host "" -}}
{{- end -}}
{{- $ssh.url | default (printf "ssh://git@%s:%d" $host (int $ssh.service.port) | trimSuffix ":22") -}}
{{- end -}}
