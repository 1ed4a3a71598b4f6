apiVersion: apps/v1
kind: Deployment
metadata:
  name: mien
spec:
  selector:
    matchLabels: { app: mien }
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: mien }
    spec:
      automountServiceAccountToken: false
      # A Service named mien would otherwise set MIEN_PORT to a URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: mien }
      containers:
        - name: mien
          image: mien:1.1.0
          ports:
            - { name: http, containerPort: 8000 }
          env:
            - name: MIEN_STORE
              value: valkey://mien-store:6379
            - name: MIEN_TOKEN
              valueFrom:
                secretKeyRef: { name: mien, key: token }
          resources:
            # No limit on CPU: being throttled would add up to 100 ms to a frame.
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 4Gi }
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          lifecycle:
            # Until the Service has stopped sending it new clients.
            preStop:
              sleep: { seconds: 5 }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: mien
spec:
  selector: { app: mien }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mien
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: mien }
  minReplicas: 2
  maxReplicas: 50
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
  behavior:
    # Slowly, because a replica that goes makes its streams reconnect.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - { type: Percent, value: 10, periodSeconds: 120 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mien
spec:
  maxUnavailable: 10%
  selector:
    matchLabels: { app: mien }
