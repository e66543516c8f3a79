# Starts PostgreSQL and an S3 server on loopback, until the shell exits. Sourced after tools.sh.
SERVERS=$(mktemp -d)
chmod 755 "$SERVERS"
# Five ports from here, and for SeaweedFS as many again 10,000 higher: all below the ephemeral range.
PORT=$((12000 + RANDOM % 1000 * 10))
TURNKEEP_TEST_POSTGRES_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

# PostgreSQL refuses to run as root.
as_postgres() { (cd / && if [ "$(id -u)" = 0 ]; then runuser -u postgres -- "$@"; else "$@"; fi); }

stop_servers() {
  as_postgres "$TURNKEEP_TEST_POSTGRES_BIN/pg_ctl" -s -D "$SERVERS/postgres" -m immediate stop || true
  kill -9 "${S3_PID:-}" 2>/dev/null || true
  rm -rf "$SERVERS"
}
trap stop_servers EXIT

mkdir "$SERVERS/postgres" "$SERVERS/s3"
[ "$(id -u)" != 0 ] || chown postgres "$SERVERS/postgres"
as_postgres "$TURNKEEP_TEST_POSTGRES_BIN/initdb" -D "$SERVERS/postgres" -U turnkeep -A trust -E UTF8 >/dev/null
as_postgres "$TURNKEEP_TEST_POSTGRES_BIN/pg_ctl" -s -w -D "$SERVERS/postgres" -l "$SERVERS/postgres/log" \
  -o "-h 127.0.0.1 -p $PORT -k '' -c max_connections=200" start

echo '{"identities":[{"name":"test","credentials":[{"accessKey":"test","secretKey":"test-secret"}],"actions":["Admin"]}]}' \
  >"$SERVERS/s3.json"
"$TOOLS/servers/bin/weed" server -dir="$SERVERS/s3" -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
  -master.port=$((PORT + 1)) -volume.port=$((PORT + 2)) -filer.port=$((PORT + 3)) -master.volumeSizeLimitMB=1024 -volume.max=200 \
  -s3 -s3.port=$((PORT + 4)) -s3.port.iceberg=0 -s3.config="$SERVERS/s3.json" >"$SERVERS/s3.log" 2>&1 &
S3_PID=$!
disown
curl -s -o /dev/null --retry 90 --retry-delay 1 --retry-connrefused "http://127.0.0.1:$((PORT + 4))/"

export TURNKEEP_TEST_POSTGRES_BIN
export TURNKEEP_TEST_POSTGRES=postgres://turnkeep@127.0.0.1:$PORT/postgres
export TURNKEEP_TEST_S3=http://test:test-secret@127.0.0.1:$((PORT + 4))
