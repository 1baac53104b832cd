#!/bin/bash
# An S3 server (SeaweedFS) on 127.0.0.1. tests/harness/servers/s3.rs drives it.
#
#   s3-local.sh WEED DIR PORT
#
# It prints "ready", and serves until its standard input ends, so it cannot outlive a test that was
# killed. Then it deletes DIR. Anyone may read the bucket "repo", and nobody "private". Anyone may also
# write to "open", so that a proxy can change requests. It takes the ports PORT to PORT+7. S3 is on the first; the
# others check no credentials.
set -euo pipefail

weed=$1 dir=$2 port=$3
key=test-key secret=test-secret

# await SECONDS COMMAND...: polls until COMMAND succeeds, for as long as the server lives.
await() {
    local end=$((SECONDS + $1))
    shift
    until "$@"; do
        if [ $SECONDS -ge $end ] || ! kill -0 "$server" 2>/dev/null; then return 1; fi
        sleep 0.2
    done
}

# s3 METHOD PATH [CURL ARGUMENTS]: a signed request.
s3() {
    curl -q -fs -o /dev/null -m 20 --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 -u "$key:$secret" \
        -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' -X "$1" "http://127.0.0.1:$port/$2" "${@:3}"
}

bucket() {
    s3 GET "$1" || s3 PUT "$1"
}

# Ready means that a write succeeds, not merely that the port is open.
is_ready() {
    bucket repo && bucket private && bucket open && s3 PUT repo/.ready --data-binary ok && s3 DELETE repo/.ready
}

stop() {
    # Its graceful stop is slow, and the data is of no value.
    kill -KILL "$server" 2>/dev/null || true
    wait "$server" 2>/dev/null || true
    # It has no flag to move these sockets.
    rm -f /tmp/seaweedfs-{s3-grpc-$((port + 1)),filer-grpc-$((port + 3)),master-grpc-$((port + 5))}.sock \
        "/tmp/seaweedfs-volume-grpc-$((port + 7)).sock"
    rm -rf "$dir"
}

mkdir -p "$dir/data"
cd "$dir"
cat >s3.json <<JSON
{"identities": [
  {"name": "test", "credentials": [{"accessKey": "$key", "secretKey": "$secret"}],
   "actions": ["Admin", "Read", "Write", "List", "Tagging"]},
  {"name": "reader", "credentials": [{"accessKey": "reader-key", "secretKey": "$secret"}],
   "actions": ["Read:private"]},
  {"name": "releaser", "credentials": [{"accessKey": "releaser-key", "secretKey": "$secret"}],
   "actions": ["Read:private", "Read:repo", "Write:repo", "List:repo"]},
  {"name": "anonymous", "actions": ["Read:repo", "Read:open", "Write:open", "List:open"]}
]}
JSON
# An empty environment keeps the caller's AWS_* and WEED_* settings out. By default, a bucket's
# first write would wait for seven volumes. With an idle timeout, it may close a connection only after that.
env -i HOME="$dir" TMPDIR="$dir" AWS_EC2_METADATA_DISABLED=true WEED_MASTER_VOLUME_GROWTH_COPY_1=1 "$weed" server \
    -dir="$dir/data" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
    -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=256 -volume.max=100 \
    -s3 -s3.config="$dir/s3.json" -s3.iam=false -s3.idleTimeout=0 -s3.port.iceberg=0 \
    -s3.port="$port" -s3.port.grpc=$((port + 1)) -s3.localSocket="$dir/s3.sock" \
    -filer.port=$((port + 2)) -filer.port.grpc=$((port + 3)) -filer.localSocket="$dir/filer.sock" \
    -master.port=$((port + 4)) -master.port.grpc=$((port + 5)) \
    -volume.port=$((port + 6)) -volume.port.grpc=$((port + 7)) \
    </dev/null >weed.log 2>&1 &
server=$!
trap stop EXIT

if ! await 120 is_ready; then
    tail -n 20 weed.log
    exit 1
fi
echo ready
read -r _ || true
