#!/usr/bin/env bash
# Install into a new environment outside the checkout, and use the command there as a researcher would.
#     tools/check_install.sh wheel    from a wheel, built from the source distribution
#     tools/check_install.sh git      from the checkout's last commit, by its git URL
#     tools/check_install.sh lowest   with the lowest version of each dependency that pyproject.toml allows
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH PERSONA_DATA

"${PYTHON:-python3}" -m venv env
case "${1:-wheel}" in
wheel)
    env/bin/pip install --quiet build
    env/bin/python -m build --outdir dist "$checkout" >/dev/null
    env/bin/pip install --quiet --no-compile dist/*.whl
    ;;
git) env/bin/pip install --quiet --no-compile "git+file://$checkout" ;;
lowest)
    env/bin/python - "$checkout/pyproject.toml" >lowest.txt <<'END'
import sys, tomllib
print(*tomllib.load(open(sys.argv[1], "rb"))["project"]["dependencies"], sep="\n")
END
    sed -i 's/>=/==/' lowest.txt
    env/bin/pip install --quiet --no-compile --requirement lowest.txt "$checkout"
    ;;
*) echo "Choose wheel, git or lowest." >&2 && exit 2 ;;
esac

env/bin/persona init class
example=class/data/example
env/bin/persona study $example/likes.csv --traits $example/traits.csv --out study
env/bin/persona recommend study/model.npz $example/newcomers.csv --out lists.csv
test -s study/report.html
test -s study/figures/10_verdict.pdf
echo "notebooks: [01_data]" >one.yml
env/bin/persona run one.yml --out one
grep -q "<math" one/runs/01_data-*/report.html
test -s one/pages/docs/inputs.md.html
test "$(wc -l <lists.csv)" -gt 10
diff <(cd "$checkout" && ls notebooks/*.ipynb) <(cd class && ls notebooks/*.ipynb)
echo "The installed package works (${1:-wheel})."
