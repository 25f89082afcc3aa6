# Set your host name in both places. Have your controller allow bodies of 32 MB, refuse plain HTTP
# and leave query strings out of its logs.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: riskcards
spec:
  tls:
    - hosts: [cds.example.org]
      secretName: riskcards-tls
  rules:
    - host: cds.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: riskcards
                port:
                  name: http
