# [[ heading ]]
# These jobs are one night's. Plan again for each night, and give that to `kubectl apply -f -`.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: cusweep-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cusweep-matrix-[[ night ]]
  labels:
    cusweep/night: "[[ night ]]"
immutable: true
data:
  matrix.toml: [[ matrix_text ]]
<%- for pod in pods %>
---
apiVersion: batch/v1
kind: Job
metadata:
  name: [[ pod.name ]]
  labels:
    cusweep/night: "[[ night ]]"
spec:
  <%- if let Some(shards) = pod.shards %>
  completionMode: Indexed
  completions: [[ shards ]]
  parallelism: [[ shards ]]
  backoffLimitPerIndex: 3
  <%- else %>
  backoffLimit: 3
  <%- endif %>
  podFailurePolicy:
    rules:
      # An eviction is no failure.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # These are results, which another try would only repeat.
      - action: <% if pod.shards.is_some() %>FailIndex<% else %>FailJob<% endif %>
        onExitCodes:
          operator: In
          values: [1, 2, 3, 124]
  template:
    metadata:
      labels:
        cusweep/night: "[[ night ]]"
    spec:
      restartPolicy: Never
      activeDeadlineSeconds: [[ pod.seconds ]]
      automountServiceAccountToken: false
      enableServiceLinks: false
      <%- if !pod.selector.is_empty() %>
      nodeSelector:
        <%- for (key, value) in pod.selector %>
        "[[ key ]]": "[[ value ]]"
        <%- endfor %>
      <%- endif %>
      <%- if pod.has_gpu %>
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      <%- endif %>
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: cusweep
          image: [[ image ]]
          workingDir: [[ self::WORK ]]
          env:
            - { name: HOME, value: /tmp }
            - { name: CUSWEEP_CACHE, value: /cache }
            - { name: CUSWEEP_RESULTS, value: /results }
          command:
            - bash
            - -c
            - |
              set -eo pipefail
              [[ pod.script|indent(14) ]]
          resources:
            <%- if pod.shards.is_some() %>
            requests: { cpu: "1", memory: 2Gi }
            limits:
              cpu: "4"
              <%- if pod.has_gpu %>
              nvidia.com/gpu: 1
              <%- endif %>
            <%- else %>
            requests: { cpu: 100m, memory: 512Mi }
            <%- endif %>
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: results, mountPath: /results }
            - { name: cache, mountPath: /cache }
            - { name: matrix, mountPath: [[ matrix_path ]], subPath: matrix.toml }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: cusweep-results }
        - name: cache
          emptyDir: {}
        - name: matrix
          configMap: { name: cusweep-matrix-[[ night ]] }
<%- endfor %>
