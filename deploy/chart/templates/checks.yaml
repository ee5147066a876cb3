{{- /* Values that the schema accepts one by one, but that cannot work. This renders nothing. */ -}}
{{- $server := .Values.server }}

{{- if not (and .Values.image.repository .Values.image.tag) }}
{{- fail "no image is named, and none is published\nfix: docker build --file deploy/Dockerfile --tag REGISTRY/gitshelf:TAG . && docker push REGISTRY/gitshelf:TAG, and pass --set image.repository=REGISTRY/gitshelf --set-string image.tag=TAG" }}
{{- end }}
{{- if regexMatch "[:@][^/]*$" .Values.image.repository }}
{{- fail "image.repository holds a tag or a digest\nfix: move it to image.tag, as TAG or TAG@sha256:DIGEST" }}
{{- end }}
{{- if and .Values.ca.configMap .Values.ca.secret }}
{{- fail "both ca.configMap and ca.secret are set\nfix: put all the certificates in one, and clear the other" }}
{{- end }}
{{- if and .Values.operator.enabled (not $server.enabled) (not $server.inClusterURL) }}
{{- fail "the server is off, so the operator has none\nfix: set server.inClusterURL to the URL at which pods reach your server" }}
{{- end }}
{{- if and .Values.operator.enabled (not .Values.cache.enabled) }}
{{- fail "no sandbox can start without the cache agent, which gives each pod its volumes\nfix: set cache.enabled=true or operator.enabled=false" }}
{{- end }}
{{- with $server.egressProxy }}
{{- if or (contains "@" .url) (contains ":" .existingSecret) }}
{{- fail "the egress proxy's login would be in the pod's spec\nfix: put its URL in a Secret, and set only server.egressProxy.existingSecret, to that Secret's name" }}
{{- end }}
{{- if and .url .existingSecret }}
{{- fail "server.egressProxy has both a url and an existingSecret\nfix: clear one" }}
{{- end }}
{{- if or (and .resolves (not .url) (not .existingSecret)) (and .url (not (regexMatch "^https?://[^/?#]+/?$" .url))) }}
{{- fail "server.egressProxy names no HTTP proxy\nfix: set server.egressProxy.url, such as http://proxy.example.com:3128" }}
{{- end }}
{{- end }}
{{- with $server.workspaces }}
{{- if ne (empty .configMap) (empty .namespace) }}
{{- fail "server.workspaces is half set\nfix: set both its configMap and its namespace, or neither" }}
{{- end }}
{{- if and .namespace (or (not $.Values.operator.enabled) (and $.Values.namespaces (not (has .namespace $.Values.namespaces)))) }}
{{- fail "no operator serves server.workspaces.namespace\nfix: set operator.enabled=true, and add it to namespaces if that is set" }}
{{- end }}
{{- end }}

{{- if .Values.httpRoute.enabled }}
{{- if not (and $server.enabled .Values.httpRoute.host .Values.httpRoute.parentRefs) }}
{{- fail "the HTTPRoute needs a server, a host and a Gateway\nfix: set httpRoute.host, such as git.example.com, and httpRoute.parentRefs, such as [{name: public, namespace: gateways}]" }}
{{- end }}
{{- if (urlParse (include "gitshelf.publicURL" .)).path }}
{{- fail "server.publicURL has a path, which the HTTPRoute would not strip\nfix: give the server a host of its own" }}
{{- end }}
{{- end }}

{{- if .Values.ingress.enabled }}
{{- if not $server.enabled }}
{{- fail "the Ingress has no server to lead to\nfix: set ingress.enabled=false or server.enabled=true" }}
{{- end }}
{{- if not .Values.ingress.host }}
{{- fail "the Ingress has no host\nfix: set ingress.host, such as git.example.com" }}
{{- end }}
{{- if (urlParse (include "gitshelf.publicURL" .)).path }}
{{- fail "server.publicURL has a path, which the Ingress would not strip\nfix: give the server a host of its own" }}
{{- end }}
{{- end }}

{{- if and (ne $server.service.type "ClusterIP") (not $server.tlsSecret) (not (hasPrefix "https://" (include "gitshelf.publicURL" .))) }}
{{- fail "server.service.type would take tokens out of the cluster in the clear\nfix: set server.tlsSecret, or an https server.publicURL if a load balancer ends TLS" }}
{{- end }}
{{- with $server.oidc }}
{{- if and .issuer (not (or .clientID .audience)) }}
{{- fail "server.oidc.issuer needs to know whom tokens are for\nfix: set server.oidc.clientID or server.oidc.audience" }}
{{- end }}
{{- if and (not .issuer) (or .clientID .audience .scopes .groupsClaim .admins .trustedEmailDomains .callbackPort .cockpitClientID .existingSecret) }}
{{- fail "server.oidc has settings but no issuer\nfix: set server.oidc.issuer" }}
{{- end }}
{{- end }}
{{- with $server.s3 }}
{{- if and (not .url) (or .endpoint .region .existingSecret .presignDownloads) }}
{{- fail "server.s3 has settings but no bucket\nfix: set server.s3.url to s3://BUCKET/PREFIX" }}
{{- end }}
{{- end }}

{{- with $server.database.existingSecret }}
{{- if not (regexMatch "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$" .) }}
{{- /* It is not quoted, since it may be the URL. */}}
{{- fail "server.database.existingSecret is no Secret's name\nfix: put the URL in a file, run kubectl create secret generic gitshelf-database --from-file=url=FILE, and set server.database.existingSecret=gitshelf-database" }}
{{- end }}
{{- if not $server.s3.url }}
{{- fail "replicas that share a database must share their blobs too\nfix: set server.s3.url to s3://BUCKET/PREFIX" }}
{{- end }}
{{- if or $server.volume.existingClaim $server.volume.storageClass }}
{{- fail "a server with a database claims no volume\nfix: clear server.volume.existingClaim and server.volume.storageClass; gitshelf backup and gitshelf restore move a volume's data" }}
{{- end }}
{{- else }}
{{- if or (gt (int $server.replicas) 1) $server.topologySpreadConstraints }}
{{- fail "only one server can use a volume\nfix: set server.database.existingSecret and server.s3.url, or leave server.replicas and server.topologySpreadConstraints out" }}
{{- end }}
{{- end }}
{{- $settings := $server.extraArgs }}
{{- range $server.env }}{{ $settings = append $settings (toString .name) }}{{ end }}
{{- range $settings }}
{{- if regexMatch "^(--database(=.*)?|GITSHELF_DATABASE)$" . }}
{{- fail "server.extraArgs or server.env names a database, of which the chart would know nothing\nfix: put its URL in a Secret, and name that in server.database.existingSecret" }}
{{- end }}
{{- end }}
