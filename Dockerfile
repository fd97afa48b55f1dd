FROM python:3.11-slim

WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY core core
COPY workers workers
COPY service service
COPY migrations migrations
COPY examples examples
RUN pip install --no-cache-dir --constraint constraints.txt ".[cluster]" \
    && useradd --create-home --uid 1000 resweep \
    && install --directory --owner resweep /var/cache/resweep

USER resweep
WORKDIR /home/resweep
# The installed code is read-only, so compiled kernels are kept apart from it.
ENV NUMBA_CACHE_DIR=/var/cache/resweep
EXPOSE 8642
CMD ["resweep", "serve", "--host", "0.0.0.0"]
