#!/usr/bin/env bash
# Install zorbi with pip into a clean, read-only environment, and use it outside the checkout.
# Usage, after `make install`: tests/install.sh wheel|git
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
temp_directory=$(mktemp -d)
viewer_pid=
trap '[ -z "$viewer_pid" ] || kill "$viewer_pid"; chmod -R u+w "$temp_directory"; rm -rf "$temp_directory"' EXIT
cd "$temp_directory"
unset PYTHONPATH
export ZORBI_CACHE_DIR=$temp_directory/cache PATH=$temp_directory/env/bin:$PATH

"$checkout/.venv/bin/python" -m venv --without-pip env
run_pip() { "$checkout/.venv/bin/pip" --python env "$@"; }
if [ "$1" = wheel ]; then
  run_pip wheel --quiet --no-deps "$checkout"
  run_pip install --quiet --constraint "$checkout/constraints.txt" zorbi-*.whl
else
  run_pip install --quiet "git+file://$checkout"
fi
cp -r "$checkout/examples" .
chmod -R a-w env
touch installed

zorbi run rooms:64x64 --robots 400 --actors 2 --out rooms
zorbi run examples/warehouse/shift.toml --actors 2 --paths --out shift
test -s shift/report.html

port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
zorbi gaea shift --port "$port" --no-browser &
viewer_pid=$!
curl --silent --show-error --fail --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused \
  --output page.html "http://127.0.0.1:$port/"
grep -q Gaea page.html

# Permissions do not restrict root, so check that no file in the environment has changed.
test -z "$(find env -newer installed)"
echo "The $1 install works."
