#!/bin/sh
# Starts Oddsboard on macOS or Linux. The first run fetches uv, Python and the libraries; later ones need no network.
cd "$(dirname "$0")/.." || exit 1
own="$PWD/.launcher"
PATH="$PATH:$own/uv"

stop() {
  echo "Oddsboard could not be set up. Check the internet connection, and start it again. Press Return to close."
  read -r _
  exit 1
}

if ! command -v uv >/dev/null; then
  echo "Fetching uv, which installs Python for Oddsboard alone."
  curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL="$own/uv" sh
  command -v uv >/dev/null || stop
fi
[ -x "$own/python/bin/python" ] || uv venv --quiet --clear --no-project --python "3.14" "$own/python" || stop
uv pip install --compile-bytecode --python "$own/python" -r requirements.txt || stop
echo "Oddsboard opens in your browser. Keep this window open while you work."
exec "$own/python/bin/python" -m streamlit run app.py "$@"
