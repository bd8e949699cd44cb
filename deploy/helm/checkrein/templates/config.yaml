apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  labels: {app.kubernetes.io/name: checkrein, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
data:
  checkrein.yaml: {{ required "Give your config: --set-file config=checkrein.yaml" .Values.config | toJson }}
  {{- range $name, $text := .Values.files }}
  {{ $name | quote }}: {{ $text | toJson }}
  {{- end }}
