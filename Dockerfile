# CPU:  docker build -t lightning-magnet .
# CUDA: docker build -t lightning-magnet --build-arg TORCH=cu130 .
FROM python:3.11-slim

ARG TORCH=cpu
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/source/constraints.txt

COPY constraints.txt /opt/source/
RUN python -m venv /opt/venv \
    && pip install torch --extra-index-url "https://download.pytorch.org/whl/${TORCH}"

COPY . /opt/source
# Numba's cache goes by each source file's time, of which an image keeps only whole seconds.
RUN pip install '/opt/source[postgres,dashboards]' \
    && find /opt/venv/lib/*/site-packages/lightning_magnet -name '*.py' -exec touch -d 2027-01-01 {} + \
    && useradd --no-create-home --uid 1000 magnet \
    && install -d -m 1777 /work /opt/home

# Any user id may run the image, so none of this depends on one. Kernels are compiled for any processor.
ENV HOME=/opt/home USER=magnet NUMBA_CACHE_DIR=/opt/home/kernels NUMBA_CPU_NAME=generic
RUN magnet compile && python -c "import matplotlib.font_manager" && chmod -R a+rwX /opt/home

USER magnet
WORKDIR /work
ENTRYPOINT ["magnet"]
CMD ["--help"]
