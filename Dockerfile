# CPU:  docker build -t lightning-magnet .
# CUDA: docker build -t lightning-magnet --build-arg TORCH=cu130 .
FROM python:3.11-slim

ARG TORCH=cpu
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/source/constraints.txt

COPY constraints.txt /opt/source/
RUN python -m venv /opt/venv \
    && pip install torch --extra-index-url "https://download.pytorch.org/whl/${TORCH}"

COPY . /opt/source
RUN pip install '/opt/source[postgres,dashboards]' \
    && useradd --create-home --uid 1000 magnet \
    && install -d -o magnet /work

USER magnet
WORKDIR /work
ENTRYPOINT ["magnet"]
CMD ["--help"]
