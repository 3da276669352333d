# From the checkout's root:
#   docker build -f k8s/Dockerfile --target cpu -t REGISTRY/ratecast:0.1.0-cpu .
#   docker build -f k8s/Dockerfile --target cuda -t REGISTRY/ratecast:0.1.0-cuda .

# Spark's own S3 client, for tables and queries. Its version must be that of the Hadoop inside PySpark.
FROM maven:3.9.9-eclipse-temurin-17 AS jars
WORKDIR /build
COPY k8s/pom.xml pom.xml
RUN mvn --batch-mode --quiet --strict-checksums dependency:copy-dependencies \
    -Dhadoop.version=3.5.0 -DincludeScope=runtime -DoutputDirectory=/jars

# The full image has the compiler that gensim needs.
FROM python:3.14.8-bookworm AS gensim
COPY ratecast/build_gensim.py /opt/ratecast/build_gensim.py
RUN python3 /opt/ratecast/build_gensim.py /opt/ratecast/wheels

FROM python:3.14.8-slim-bookworm AS base
# Debian drops old versions from its archive, so its packages cannot be pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /tmp --no-create-home ratecast
ENV PATH=/opt/ratecast/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    SPARK_HOME=/opt/ratecast/venv/lib/python3.14/site-packages/pyspark
RUN python3 -m venv /opt/ratecast/venv
COPY --chmod=755 k8s/entrypoint.sh /opt/ratecast/entrypoint.sh
COPY ratecast/__main__.py /opt/ratecast/main.py
COPY constraints.txt /opt/ratecast/constraints.txt
COPY --from=gensim /opt/ratecast/wheels /opt/ratecast/wheels
WORKDIR /tmp
ENTRYPOINT ["tini", "-s", "--", "/opt/ratecast/entrypoint.sh"]
CMD ["ratecast", "--help"]

# PyPI's torch brings CUDA with it, and the node's container toolkit brings the driver.
FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    PATH=$PATH:/usr/local/nvidia/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
# hadolint ignore=DL3013,DL3042
RUN --mount=type=cache,target=/root/.cache/pip --mount=type=bind,target=/source,rw \
    pip install --constraint /opt/ratecast/constraints.txt --find-links /opt/ratecast/wheels "/source[lsi,ray,spark,serve]"
COPY --from=jars /jars/ $SPARK_HOME/jars/
USER 10001:10001

FROM base AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
# hadolint ignore=DL3013,DL3042
RUN --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /opt/ratecast/constraints.txt --no-deps ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch
# hadolint ignore=DL3013,DL3042
RUN --mount=type=cache,target=/root/.cache/pip --mount=type=bind,target=/source,rw \
    pip install --constraint /opt/ratecast/constraints.txt --find-links /opt/ratecast/wheels "/source[lsi,ray,spark,serve]"
COPY --from=jars /jars/ $SPARK_HOME/jars/
USER 10001:10001
