# From the repository's root: docker build -f docker/Dockerfile -t mien .
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS python
RUN apt-get update && apt-get install -y --no-install-recommends python3 \
    && apt-get clean && rm -rf /var/lib/apt/lists/*

FROM python AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
# For a package mirror.
ARG PIP_INDEX_URL PIP_CERT
# With --build-arg EXTRAS= the image has no numba, and so only the default tracker.
ARG EXTRAS=classic
COPY pyproject.toml requirements.lock README.md LICENSE /source/
COPY service /source/service
COPY models /source/models
RUN python3 -m venv --without-pip /opt/mien \
    && python3 -m pip --python /opt/mien/bin/python install --no-cache-dir -c /source/requirements.lock \
        "/source${EXTRAS:+[$EXTRAS]}"
# What nothing loads: the libraries' tests, and ONNX Runtime's tools and its second copy, for C programs.
RUN cd /opt/mien/lib/python3*/site-packages \
    && find . -type d -name tests -prune -exec rm -r {} + \
    && rm -r onnxruntime/capi/libonnxruntime.so.* onnxruntime/quantization onnxruntime/tools onnxruntime/transformers

FROM python
COPY --from=build /opt/mien /opt/mien
# Several workers share a temporary folder, and /dev/shm is writable even in a read-only container.
# It is small, so `mien analyze` keeps its work in /var/tmp or beside its output.
ENV PATH=/opt/mien/bin:$PATH MIEN_HOST=0.0.0.0 MIEN_PORT=8000 TMPDIR=/dev/shm
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=30s CMD ["python", "-c", "import http.client, os; \
c = http.client.HTTPConnection('127.0.0.1', int(os.environ['MIEN_PORT'])); c.request('GET', '/readyz'); \
exit(c.getresponse().status != 200)"]
ENTRYPOINT ["mien"]
CMD ["serve"]
