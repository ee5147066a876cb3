{{- if .Values.ingress.enabled }}
{{- $name := include "gitshelf.name" . }}
{{- $ingress := .Values.ingress }}
{{- /* A push is one long request of any size, and a clone or an event stream one long answer. */}}
{{- $annotations := dict }}
{{- range $key, $value := dict "proxy-body-size" "0" "proxy-request-buffering" "off" "proxy-buffering" "off" "proxy-http-version" "1.1"
  "proxy-read-timeout" "3600" "proxy-send-timeout" "3600" "backend-protocol" (include "gitshelf.scheme" . | upper) }}
{{- $_ := set $annotations (print "nginx.ingress.kubernetes.io/" $key) $value }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" (list . "server") | nindent 4 }}
  annotations: {{- mergeOverwrite $annotations $ingress.annotations | toYaml | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: /metrics
            pathType: Exact
            backend: {service: {name: {{ $name }}-front, port: {name: closed}}}
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ $name }}-front, port: {name: open}}}
---
# An Ingress cannot deny a path, so /metrics leads to a port on which nothing listens. Some
# controllers drop a rule while its Service has no endpoints, and "/" would then match. With one
# Service for both, the rules come and go together.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-front
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "gitshelf.labels" (list . "server") | nindent 4 }}
  {{- with .Values.server.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector: {{- include "gitshelf.selector" (list . "server") | nindent 4 }}
  ports:
    - name: open
      port: {{ .Values.server.service.port }}
      targetPort: http
      {{- if .Values.server.tlsSecret }}
      appProtocol: https
      {{- end }}
    - {name: closed, port: 9}
{{- end }}
