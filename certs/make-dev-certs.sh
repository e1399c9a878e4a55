#!/usr/bin/env bash
# Makes a CA and a serving certificate for development: ca.crt, tls.crt and tls.key.
#
#   make-dev-certs.sh [DIR [DNS_NAME...]]
#
# The certificate is always valid for localhost and 127.0.0.1. DIR defaults to certs/dev.
set -euo pipefail
dir=${1:-$(dirname "$0")/dev}
names=DNS:localhost,IP:127.0.0.1
for name in "${@:2}"; do names+=",DNS:$name"; done
umask 077
mkdir -p "$dir"
cd "$dir"
trap 'rm -f ca.key' EXIT

new_key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes)
openssl req -x509 "${new_key[@]}" -keyout ca.key -out ca.crt -days 90 -subj "/CN=placement-guard development CA" \
  -addext keyUsage=critical,keyCertSign
openssl req -new "${new_key[@]}" -keyout tls.key -subj /CN=placement-guard |
  openssl x509 -req -CA ca.crt -CAkey ca.key -set_serial 1 -days 90 -out tls.crt \
    -extfile <(printf '%s\n' "subjectAltName=$names" extendedKeyUsage=serverAuth authorityKeyIdentifier=keyid)
echo "Wrote ca.crt, tls.crt and tls.key to $dir"
