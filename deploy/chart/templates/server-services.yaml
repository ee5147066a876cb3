{{- if .Values.server.enabled }}
{{- $services := dict "http" .Values.server.service }}
{{- if .Values.server.ssh.enabled }}
{{- $_ := set $services "ssh" .Values.server.ssh.service }}
{{- end }}
{{- range $port, $service := $services }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "gitshelf.name" $ }}{{ if eq $port "ssh" }}-ssh{{ end }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "gitshelf.labels" (list $ "server") | nindent 4 }}
  {{- with $service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type }}
  selector: {{- include "gitshelf.selector" (list $ "server") | nindent 4 }}
  ports:
    - name: {{ $port }}
      port: {{ $service.port }}
      targetPort: {{ $port }}
      {{- if and (eq $port "http") $.Values.server.tlsSecret }}
      appProtocol: https
      {{- end }}
{{- end }}
{{- end }}
