{{- define "checkrein.deployment" -}}
{{- $values := .chart.Values }}
{{- $sandbox := and .sandbox (eq .name "executor") }}
{{- $env := dict }}
{{- if .isGateway }}
{{- range $other := list "planner" "executor" "approval" "audit" }}
{{- $_ := set $env (printf "CHECKREIN_%s_URL" (upper $other)) (printf "http://%s-%s:8080" $.chart.Release.Name $other) }}
{{- end }}
{{- else }}
{{- $_ := set $env "CHECKREIN_KAFKA" (required "Name your brokers: --set kafka.servers=HOST:PORT" $values.kafka.servers) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "checkrein.metadata" . }}
spec:
  {{- if not .isScaled }}
  replicas: {{ .replicas }}
  {{- end }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector: {matchLabels: {{ toJson .labels }}}
  template:
    metadata:
      labels: {{ toJson .labels }}
      annotations: {{ merge (dict "checksum/config" (list $values.config $values.files | toJson | sha256sum)) .podAnnotations | toJson }}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would set variables that begin with CHECKREIN_ too.
      enableServiceLinks: false
      # 5 s to leave the Service, then 35 s for the calls under way, and time to close.
      terminationGracePeriodSeconds: 65
      imagePullSecrets: {{ toJson $values.imagePullSecrets }}
      nodeSelector: {{ toJson .nodeSelector }}
      tolerations: {{ toJson .tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {{ toJson .labels }}}
      {{- if $sandbox }}
      hostUsers: false
      # The pod's first process then collects those that sandboxes leave behind.
      shareProcessNamespace: true
      {{- end }}
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: {{ .name }}
          image: {{ required "Name your image: --set image=REGISTRY/checkrein:TAG" $values.image | quote }}
          args: [serve, {{ .name }}, --config, /etc/checkrein/checkrein.yaml, --host, 0.0.0.0, --port, "8080"]
          ports: [{name: http, containerPort: 8080}]
          env:
            {{- range $name, $value := mergeOverwrite $env $values.env .env }}
            - {name: {{ $name | quote }}, value: {{ $value | toJson }}}
            {{- end }}
          envFrom:
            {{- range compact (list (ternary "" $values.sharedSecret .isGateway) .secret) }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          {{- /* The gateway's /readyz fails while any one service is away, and the other three must stay in reach. */}}
          readinessProbe: {httpGet: {path: {{ ternary "/healthz" "/readyz" .isGateway }}, port: http}, periodSeconds: 5, timeoutSeconds: 3}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources: {{ toJson .resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            {{- if $sandbox }}
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/checkrein, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range .volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ .chart.Release.Name }}-config}}
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
        {{- range .volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
