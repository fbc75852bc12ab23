# shellcheck shell=bash
# For scripts/lint-web and scripts/test-web: gets the tools that they need. Run from the project's root.

# Installs the Debian package $2 unless the program $1 is there, and fails if it still is not.
have_program() {
  command -v "$1" >/dev/null && return
  command -v apt-get >/dev/null || return
  local as_root=()
  ((EUID == 0)) || as_root=(sudo --non-interactive)
  echo "Installing: $2"
  "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
      -o DPkg::Lock::Timeout=300 "$2" >/dev/null &&
    command -v "$1" >/dev/null
}

# Installs the packages of package-lock.json unless they are there. The lint and the tests may run at once.
have_node_packages() {
  have_program npm npm || return
  flock package.json bash -c 'cmp -s package-lock.json node_modules/.installed-lock ||
    { npm ci --ignore-scripts --no-audit --no-fund --loglevel=error && cp package-lock.json node_modules/.installed-lock; }'
}
