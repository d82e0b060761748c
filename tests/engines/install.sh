#!/usr/bin/env bash
# Installs what the named engines need beyond their Python drivers: install.sh postgres spark trino
set -euo pipefail
cd "$(dirname "$0")/../.."

debian() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@"
}

for name in "$@"; do
  case $name in
    postgres) compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || command -v initdb >/dev/null || debian postgresql ;;
    spark) command -v java >/dev/null || debian default-jre-headless ;;
    chromium) command -v chromium >/dev/null || debian chromium ;;
    trino) [ -d .servers/trino ] || micromamba create -y -q -p "$PWD/.servers/trino" -c conda-forge trino-server=434 ;;
    clickhouse) ;; # chDB is the engine as a Python package
    *) echo "Unknown engine: $name" >&2; exit 2 ;;
  esac
done
