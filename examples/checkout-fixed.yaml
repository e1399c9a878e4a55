apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      nodeSelector:
        disk: ssd
      containers:
      - name: checkout
        image: example.com/checkout:1.0
        resources: {requests: {cpu: 250m, memory: 256Mi}}
