#!/usr/bin/env bash
# Try a built domcon away from the checkout: run an audit, then open the window under Xvfb.
#   packaging/try.sh dist/domcon/domcon     a program, such as the one-folder build
#   packaging/try.sh dist/domcon-*.whl      a wheel, an sdist or a git+file:// URL
# A package goes into a new environment, which borrows its dependencies from the active one.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [[ -x $1 ]]; then
    domcon=$(realpath "$1")
else
    site='import sysconfig; print(sysconfig.get_path("purelib"))'
    python -m venv --without-pip "$scratch/env"
    python -m pip --python "$scratch/env/bin/python" install --quiet --no-deps "$1"
    python -c "$site" > "$("$scratch/env/bin/python" -c "$site")/dependencies.pth"
    domcon=$scratch/env/bin/domcon
fi

cd "$scratch"
export XDG_CONFIG_HOME=$scratch XDG_DATA_HOME=$scratch XDG_STATE_HOME=$scratch
"$domcon" audit breast-cancer --rows 20 --prove --proof-seconds 5 -o audit
"$domcon" check audit/theory.json audit/adversarial.csv
"$domcon" export audit/theory.json --format sql -o guard.sql
"$domcon" audit breast-cancer --model audit/model.onnx --test breast-cancer --theory audit/theory.json \
    --rows 5 --attack pgd --no-pdf -o own

# The title names the table only once the window has read it.
QT_QPA_PLATFORM=xcb xvfb-run --auto-servernum bash -c '
    "$0" flows & trap "kill $!" EXIT
    timeout 60 xdotool search --sync --name "flows.*domcon" > /dev/null' "$domcon"
echo "The window opened."
