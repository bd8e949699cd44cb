{{- /* The same objects for each service. Its templates see its own values, with `name`, `fullName`, `labels` and `chart`. */}}
{{- range $name, $own := .Values.services }}
{{- $labels := dict "app.kubernetes.io/name" "checkrein" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/component" $name }}
{{- $facts := dict "name" $name "fullName" (printf "%s-%s" $.Release.Name $name) "labels" $labels "isGateway" (eq $name "gateway") }}
{{- $service := mergeOverwrite (deepCopy $.Values.defaults) $own $facts }}
{{- $_ := set $service "chart" $ }}
{{- $_ := set $service "isScaled" (and $service.scaling.enabled (not $service.isGateway)) }}
---
{{ include "checkrein.deployment" $service }}
---
apiVersion: v1
kind: Service
{{ include "checkrein.metadata" $service }}
spec:
  selector: {{ toJson $labels }}
  ports: [{name: http, port: 8080, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "checkrein.metadata" $service }}
spec:
  selector: {matchLabels: {{ toJson $labels }}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
{{- if $.Values.networkPolicy.enabled }}
---
{{ include "checkrein.networkPolicy" $service }}
{{- end }}
{{- if $service.isScaled }}
---
{{ include "checkrein.scaling" $service }}
{{- end }}
{{- end }}

{{- define "checkrein.metadata" -}}
metadata:
  name: {{ .fullName }}
  labels: {{ toJson .labels }}
{{- end }}
