# One proxy with a volume, for clients in the same Kubernetes cluster. They bootstrap from
# recordcache:19092. Set the image and the brokers, then: kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: Service
metadata:
  name: recordcache
spec:
  # Headless, so that clients reach each broker's port without its being listed here.
  clusterIP: None
  selector:
    app.kubernetes.io/name: recordcache
  ports:
    - name: kafka
      port: 19092
    - name: metrics
      port: 9404
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: recordcache
spec:
  serviceName: recordcache
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: recordcache
  template:
    metadata:
      labels:
        app.kubernetes.io/name: recordcache
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9404"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: recordcache
          image: recordcache:0.3.0
          args:
            - --brokers=kafka:9092
            - --advertise=$(POD_NAME).recordcache.$(POD_NAMESPACE).svc
            - --max-size=90G
            - --log-format=json
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: kafka
              containerPort: 19092
            - name: metrics
              containerPort: 9404
          # Opening a large directory on a cold disk can take minutes.
          startupProbe:
            httpGet:
              path: /health
              port: metrics
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet:
              path: /health
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /ready
              port: metrics
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: "1"
              memory: 4Gi
            limits:
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: cache
              mountPath: /var/cache/recordcache
            # The codecs and TLS unpack their native code here.
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: cache
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 100Gi
