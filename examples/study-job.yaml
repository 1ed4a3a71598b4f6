# A study shared among the pods of an indexed job: kubectl apply -f examples/study-job.yaml
# It needs a ReadWriteMany claim named study, with the videos in its folder videos.
apiVersion: batch/v1
kind: Job
metadata:
  name: mien-study
spec:
  completionMode: Indexed
  completions: 8 # the N of --shard
  parallelism: 8
  # A broken video fails its own shard and no other. A second try skips what is finished.
  backoffLimitPerIndex: 1
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: mien
          image: mien:1.1.0
          # Kubernetes counts from 0, and shards from 1. A pod sees all its node's cores, so --jobs is given.
          command:
            - sh
            - -c
            - >-
              exec mien analyze videos --out-dir results --shard $((JOB_COMPLETION_INDEX + 1))/8 --jobs 2
              --episodes .csv --summary results/summary.csv
          workingDir: /study
          volumeMounts:
            - { name: study, mountPath: /study }
          resources:
            requests: { cpu: "2", memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - name: study
          persistentVolumeClaim: { claimName: study }
