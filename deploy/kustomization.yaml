# kubectl apply -k deploy. It needs the Secrets that docs/deployment.md describes.
# Scrape /metrics on each pod, not on the Service.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/deployment.yaml
  - kubernetes/disruption-budget.yaml
  - kubernetes/service.yaml
  - kubernetes/ingress.yaml
images:
  - name: riskcards
    newName: registry.example.org/riskcards
    newTag: 0.2.0
# The generated name changes with the files, so an edit rolls the pods. A ConfigMap holds 1 MiB,
# so a Townsend table by postcode needs a volume.
configMapGenerator:
  - name: riskcards-settings
    files:
      - settings/riskcards.toml # and each file that it names
