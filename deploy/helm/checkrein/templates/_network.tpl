{{- define "checkrein.networkPolicy" -}}
{{- $policy := .chart.Values.networkPolicy }}
{{- $release := omit .labels "app.kubernetes.io/component" }}
{{- $gateway := dict "podSelector" (dict "matchLabels" (merge (dict "app.kubernetes.io/component" "gateway") $release)) }}
{{- $callers := concat (ternary $policy.gatewayFrom (list $gateway) .isGateway) $policy.monitoringFrom }}
{{- $egress := concat (ternary (list) $policy.egress .isGateway) .egress -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "checkrein.metadata" . }}
spec:
  podSelector: {matchLabels: {{ toJson .labels }}}
  policyTypes: [Ingress{{ if $egress }}, Egress{{ end }}]
  {{- /* A rule with an empty `from` would let everyone in. */}}
  {{- if $callers }}
  ingress:
    - {from: {{ toJson $callers }}, ports: [{port: 8080}]}
  {{- end }}
  {{- if $egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if .isGateway }}
    - {to: [{podSelector: {matchLabels: {{ toJson $release }}}}], ports: [{port: 8080}]}
    {{- end }}
    {{- range $egress }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
