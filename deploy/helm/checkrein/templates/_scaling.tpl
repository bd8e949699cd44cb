{{- define "checkrein.scaling" -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
{{ include "checkrein.metadata" . }}
spec:
  scaleTargetRef: {name: {{ .fullName }}}
  {{- /* Never none: deadlines and HTTP need a replica, although the inbox is empty. */}}
  minReplicaCount: {{ max 1 .replicas }}
  maxReplicaCount: {{ .scaling.maxReplicas }}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ .chart.Values.kafka.servers | quote }}
        topic: checkrein.inbox.{{ .name }}
        consumerGroup: checkrein.inbox.{{ .name }}
        lagThreshold: {{ .scaling.lag | int | quote }}
        offsetResetPolicy: earliest
      {{- with .chart.Values.keda.authentication }}
      authenticationRef: {name: {{ quote . }}}
      {{- end }}
{{- end }}
