# Build from the repository's root: docker build -f docker/Dockerfile -t vanet-bridge .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS system
# SUMO's programs link to the X and GL libraries even when headless.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    ca-certificates python3 tini libatomic1 libexpat1 libgl1 libx11-6 libxext6 libxrender1 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --home-dir /tmp bridge \
 && install -d -m 1777 /cache /work
# Any user id will do, so that results can belong to the host's user.
ENV PATH=/opt/venv/bin:$PATH \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/opt/kernels \
    VANET_BRIDGE_CACHE=/cache \
    VANET_BRIDGE_MAPS=/maps

FROM system AS libraries
COPY pyproject.toml constraints.txt /source/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-venv \
 && python3 -m venv /opt/venv \
 && python -c "import tomllib; p = tomllib.load(open('/source/pyproject.toml', 'rb'))['project']; \
print(*p['dependencies'], *p['optional-dependencies']['dask'], sep='\n')" > /tmp/requirements.txt \
 && pip install --no-cache-dir -c /source/constraints.txt -r /tmp/requirements.txt

FROM libraries AS build
COPY . /source
# numba may know a source file by its time, of which an image keeps only whole seconds.
RUN pip install --no-cache-dir -c /source/constraints.txt /source \
 && find /opt/venv/lib/*/site-packages/bridge /opt/venv/lib/*/site-packages/clustering -name '*.py' \
    -exec sh -c 'for file; do touch -d "@$(stat -c %Y "$file")" "$file"; done' sh {} + \
 && python /source/docker/compile_kernels.py \
 && chmod -R a+rwX /opt/kernels

FROM system AS installed
COPY --from=build /opt /opt
WORKDIR /work

FROM installed AS gui
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    fonts-dejavu-core libgl1-mesa-dri novnc tigervnc-standalone-server tigervnc-tools \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -m 1777 /tmp/.X11-unix
COPY docker/in-browser.sh /usr/local/bin/in-browser.sh
USER 1000
ENTRYPOINT ["tini", "--", "sh", "/usr/local/bin/in-browser.sh"]
CMD ["vanet-bridge", "run", "--gui"]

FROM installed AS headless
USER 1000
ENTRYPOINT ["tini", "--"]
CMD ["vanet-bridge", "--help"]
