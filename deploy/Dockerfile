# Build from the repository's root: docker build --file deploy/Dockerfile --tag checkrein .
FROM python:3.14-slim AS build
WORKDIR /source
RUN python -m venv --without-pip /opt/checkrein
COPY requirements.txt requirements-dev.txt ./
RUN pip --python /opt/checkrein install --requirement requirements.txt
COPY . .
# The extras are pinned among the development tools.
RUN pip --python /opt/checkrein install --constraint requirements.txt --constraint requirements-dev.txt ".[mcp,otel,sql]"

FROM python:3.14-slim
RUN apt-get update && apt-get install --yes --no-install-recommends bubblewrap && rm -r /var/lib/apt/lists
RUN useradd --uid 10001 checkrein && install --directory --owner checkrein /data
COPY --from=build /opt/checkrein /opt/checkrein
ENV PATH=/opt/checkrein/bin:$PATH PYTHONUNBUFFERED=1 CHECKREIN_DATA_DIR=/data
USER 10001
WORKDIR /app
EXPOSE 8080
ENTRYPOINT ["checkrein"]
CMD ["serve", "--host", "0.0.0.0"]
