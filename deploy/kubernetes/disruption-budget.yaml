apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: riskcards
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: riskcards
