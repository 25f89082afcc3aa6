# From the top of the repository: docker build -f deploy/Dockerfile -t riskcards:0.2.0 .
FROM python:3.11-slim AS build
# For a mirror: --build-arg PIP_INDEX_URL=URL
ARG PIP_INDEX_URL
WORKDIR /src
COPY . .
RUN python -m venv /opt/riskcards \
    && /opt/riskcards/bin/pip install --no-deps --require-hashes -r requirements/postgres.txt \
    && /opt/riskcards/bin/pip install --no-deps .

FROM python:3.11-slim
RUN groupadd --gid 10001 riskcards \
    && useradd --uid 10001 --gid 10001 --no-log-init --home-dir /var/lib/riskcards riskcards \
    && install -d -m 700 -o riskcards -g riskcards /var/lib/riskcards
COPY --from=build /opt/riskcards /opt/riskcards
ENV PATH=/opt/riskcards/bin:$PATH \
    RISKCARDS_CONFIG=/etc/riskcards/riskcards.toml \
    XDG_DATA_HOME=/var/lib
USER 10001:10001
VOLUME /var/lib/riskcards
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["riskcards"]
# The service refuses this address until the settings list an issuer.
CMD ["serve", "--host", "0.0.0.0", "--port", "8080", "--workers", "2"]
