# CPU:   docker build -t lightning-magnet .
# CUDA:  docker build -t lightning-magnet --build-arg TORCH=cu130 .
# Light: docker build -t lightning-magnet --target light .    (solving, re-planning and the fleet, with no torch)
# Run:   docker run --rm --shm-size=8g --volume "$PWD:/work" --user "$(id -u)" lightning-magnet demo
FROM python:3.11-slim AS base

ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/source/constraints.txt
# Any user id may run the image, so none of this depends on one. Kernels are compiled for any processor.
ENV HOME=/opt/home USER=magnet NUMBA_CACHE_DIR=/opt/home/kernels NUMBA_CPU_NAME=generic

# tini passes SIGTERM on, which the first process of a container would otherwise ignore.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --no-create-home --uid 1000 magnet \
    && install -d -m 1777 /work /opt/home

COPY constraints.txt requirements-light.txt /opt/source/
RUN python -m venv /opt/venv && pip install -r /opt/source/requirements-light.txt

WORKDIR /work
ENTRYPOINT ["tini", "--", "magnet"]
CMD ["--help"]


FROM base AS light

COPY . /opt/source
RUN pip install --no-deps /opt/source
RUN magnet compile && python -c "import matplotlib.font_manager" && chmod -R a+rwX /opt/home
USER magnet


# The last stage is the one that is built where no target is named.
FROM base AS whole

# On CUDA, torch compiles some operations with Triton, which needs a C compiler.
ARG TORCH=cpu
RUN if [ "$TORCH" != cpu ]; then \
        apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*; \
    fi
RUN pip install torch --extra-index-url "https://download.pytorch.org/whl/${TORCH}"

COPY . /opt/source
RUN pip install '/opt/source[postgres,dashboards]'
RUN magnet compile && python -c "import matplotlib.font_manager" && chmod -R a+rwX /opt/home
USER magnet
