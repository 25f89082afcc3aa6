apiVersion: apps/v1
kind: Deployment
metadata:
  name: riskcards
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: riskcards
  template:
    metadata:
      labels:
        app.kubernetes.io/name: riskcards
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: riskcards
      containers:
        - name: riskcards
          image: riskcards
          ports:
            - name: http
              containerPort: 8080
          # Named one by one so that a missing key stops the pod. Without the database URL, each
          # pod would keep a store of its own.
          env:
            - name: RISKCARDS_PUBLIC_URL
              valueFrom:
                secretKeyRef: {name: riskcards, key: public-url}
            - name: RISKCARDS_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: riskcards, key: database-url}
            - name: RISKCARDS_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: riskcards, key: secret-key}
            - name: RISKCARDS_METRICS_TOKEN
              valueFrom:
                secretKeyRef: {name: riskcards, key: metrics-token, optional: true}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          lifecycle:
            # Keep answering until the ingress has heard that this pod is leaving.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: settings, mountPath: /etc/riskcards, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap:
            name: riskcards-settings
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
