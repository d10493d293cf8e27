# CPU:  docker build -t lightning-magnet .
# CUDA: docker build -t lightning-magnet --build-arg TORCH=cu130 .
# Run:  docker run --rm --shm-size=8g --volume "$PWD:/work" --user "$(id -u)" lightning-magnet demo
FROM python:3.11-slim

ARG TORCH=cpu
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/source/constraints.txt

# tini passes SIGTERM on, which the first process of a container would otherwise ignore. On CUDA, torch compiles some
# operations with Triton, which needs a C compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini $([ "$TORCH" = cpu ] || echo gcc libc6-dev) \
    && rm -rf /var/lib/apt/lists/*

COPY constraints.txt /opt/source/
RUN python -m venv /opt/venv \
    && pip install torch --extra-index-url "https://download.pytorch.org/whl/${TORCH}"

COPY . /opt/source
RUN pip install '/opt/source[postgres,dashboards]' \
    && useradd --no-create-home --uid 1000 magnet \
    && install -d -m 1777 /work /opt/home

# Any user id may run the image, so none of this depends on one. Kernels are compiled for any processor.
ENV HOME=/opt/home USER=magnet NUMBA_CACHE_DIR=/opt/home/kernels NUMBA_CPU_NAME=generic
RUN magnet compile && python -c "import matplotlib.font_manager" && chmod -R a+rwX /opt/home

USER magnet
WORKDIR /work
ENTRYPOINT ["tini", "--", "magnet"]
CMD ["--help"]
