apiVersion: v1
kind: Service
metadata:
  name: riskcards
spec:
  selector:
    app.kubernetes.io/name: riskcards
  ports:
    - name: http
      port: 80
      targetPort: http
