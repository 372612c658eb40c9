#!/usr/bin/env bash
# The project's chores. Each installs what it needs.
set -euo pipefail
cd "$(dirname "$0")"

usage() {
  cat <<'END'
usage: ./x COMMAND
  demo     build kernlens, and show it finding a bug and passing the fix
  build    build target/release/kernlens, and install the back ends of `kernlens compile`
  test     check formatting and lints, and run the tests
  package  build a .deb and a tarball in target/package; see docs/install.md
  routes   try the .deb, the tarball and `cargo install` as a new user
  survive  try every limit and every fault; see docs/faults.md
  bare     score `kernlens check` on the sources of the shared cases; see docs/check.md
  soak     compare 5,000 random kernels with PoCL, and test the built-ins on many more values
  fuzz     fuzz each parser for ten minutes; see docs/robustness.md
  mutants  run 5,000 wrong kernels, made from valid ones; see docs/robustness.md
  inputs   run the shared cases from each producer's SPIR-V and bitcode; see docs/inputs.md
  targets  compile the workloads for every target, run their x86 objects and time the compiler
  nvidia   check and time their PTX beside NVIDIA's own compiler; needs a GPU and its OpenCL driver
  clients  run other people's OpenCL test suites, beside Oclgrind and PoCL; see docs/clients.md
  oclgrind compare the shared cases and workloads with the real Oclgrind; see docs/oclgrind.md
  mali     score the Mali estimates against a checkout of malioc's reports; see docs/mali-model.md
  openacc  run a checkout of the OpenACC V&V suite, beside gcc; see docs/openacc.md
  cuda     time the OpenACC examples beside plain CUDA; needs a GPU and nvcc
  bench    measure speed and memory beside Oclgrind and PoCL; see docs/performance.md
END
}

KERNLENS=target/release/kernlens
SHARED=../shared
PYTHON_TOOLS=target/python-tools
# Debian's PyOpenCL belongs to Debian's Python.
SYSTEM_PYTHON=/usr/bin/python3

has() { command -v "$1" >/dev/null; }
say() { printf '\n== %s\n' "$*" >&2; }

# Fails, so that the caller can try another way, if this is not Debian or we may not install.
apt_install() {
  local as_root=()
  has apt-get || return 1
  if [ "$(id -u)" != 0 ]; then
    has sudo || return 1
    as_root=(sudo)
  fi
  say "installing $*"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

need_packages() {
  local package missing=()
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} = 0 ] || apt_install "${missing[@]}"
}

conda_install_llvm() {
  local tool
  for tool in micromamba mamba conda; do
    if has "$tool"; then
      say "installing LLVM 22 from conda-forge"
      "$tool" create -y -q -p "$HOME/.local/share/kernlens/llvm" -c conda-forge clang=22 libllvm22 >/dev/null
      return
    fi
  done
  return 1
}

# What `kernlens compile` runs. Without ptxas it only lacks NVIDIA's registers, so that one may fail.
need_compilers() {
  need_packages clang-22 llvm-22 lld-22 libclc-22 spirv-tools glslang-tools
  if "$KERNLENS" doctor | grep -q '^ptxas  *missing'; then
    need_python_tools
    say "installing NVIDIA's ptxas"
    "$PYTHON_TOOLS/bin/pip" install -q --disable-pip-version-check --target "$HOME/.local/share/kernlens/cuda" \
      'nvidia-cuda-nvcc-cu12==12.9.*' || say "going on without ptxas"
  fi
}

build() {
  has cargo || PATH="$PATH:$HOME/.cargo/bin"
  if ! has cargo; then
    echo "kernlens needs Rust 1.95 or later; install it with rustup and try again." >&2
    exit 2
  fi
  has cc || apt_install gcc libc6-dev
  say "building kernlens"
  cargo build --release --locked
  if ! "$KERNLENS" doctor >/dev/null; then
    apt_install clang-22 libllvm22 || conda_install_llvm || say "LLVM 22 could not be installed"
    "$KERNLENS" doctor
  fi
}

demo() {
  build
  say "a kernel that lacks a barrier"
  local status=0
  "$KERNLENS" sim examples/blur/blur.sim >/dev/null || status=$?
  [ "$status" = 1 ] || { echo "expected exit status 1, got $status" >&2; exit 1; }
  say "the same kernel with the barrier"
  "$KERNLENS" sim examples/blur/blur.sim --build-options -DFIXED
}

need_python_tools() {
  if [ ! -x "$PYTHON_TOOLS/bin/mypy" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    python3 -m venv "$PYTHON_TOOLS"
  fi
  "$PYTHON_TOOLS/bin/pip" install -q --disable-pip-version-check 'ruff==0.14.*' 'mypy==1.18.*' 'numpy==2.2.*' \
    'pytest==8.4.*' 'pyyaml==6.*'
}

lint_python() {
  need_python_tools
  "$PYTHON_TOOLS/bin/ruff" check -q .
  "$PYTHON_TOOLS/bin/ruff" format -q --check .
  "$PYTHON_TOOLS/bin/mypy" --no-error-summary
}

compare_with_pocl() {
  need_packages pocl-opencl-icd python3-pyopencl
  say "$1 random kernels, beside PoCL"
  "$SYSTEM_PYTHON" -B tests/random_kernels/compare.py "$KERNLENS" --count "$1"
}

soak() {
  build
  need_packages libmpfr6
  say "the built-ins, beside MPFR and exact arithmetic"
  KERNLENS_SAMPLES=20000 cargo test --locked -p kernlens --test cli numbers::
  compare_with_pocl 5000
}

fuzz() {
  build
  need_compilers
  need_packages g++ clang-15 llvm-spirv-15
  has cargo-fuzz || cargo install --locked cargo-fuzz --version '^0.13'
  python3 -B tests/robustness/fuzz.py "$KERNLENS" "$@"
}

run_mutants() {
  build
  need_packages valgrind
  [ ! -d "$SHARED/cases" ] || set -- "$SHARED/cases" "$@"
  python3 -B tests/robustness/mutants.py "$KERNLENS" --valgrind 10 "$@"
}

test_protocols() {
  has npm || apt_install nodejs npm
  say "the debug adapter and SARIF, with other people's clients"
  npm ci --prefix tests/protocols --silent --ignore-scripts
  KERNLENS=$KERNLENS node --test tests/protocols/*.test.js
}

run_pytest() {
  need_compilers
  need_packages ocl-icd-opencl-dev opencl-headers make cmake
  need_python_tools
  "$PYTHON_TOOLS/bin/python" -B -m pytest -q "$@"
}

package() {
  build
  ! has dpkg || need_packages dpkg-dev
  packaging/build.sh "$KERNLENS" target/package
}

try_routes() {
  build
  need_packages dpkg-dev man-db
  KERNLENS_CARGO=--locked run_pytest tests/install
}

run_tests() {
  build
  need_compilers
  [ "$(uname -m)" != x86_64 ] || need_packages gcc-multilib
  need_packages pocl-opencl-icd libomp-22-dev libclang-rt-22-dev python3-pyopencl g++ make cmake xz-utils
  need_packages libmpfr6 chromium clang-15 llvm-spirv-15 spirv-tools ocl-icd-opencl-dev opencl-headers parallel
  need_packages dpkg-dev man-db
  say "formatting and lints"
  cargo fmt --all --check
  cargo clippy --workspace --all-targets --locked -- -D warnings
  lint_python
  say "tests"
  cargo test --workspace --locked
  say "installing, the examples for CI, faults and limits"
  run_pytest -m 'not slow'
  test_protocols
  compare_with_pocl 40
  say "a few wrong kernels"
  python3 -B tests/robustness/mutants.py "$KERNLENS" --count 50
  if [ -d "$SHARED/cases" ]; then
    say "the shared cases"
    python3 -B "$SHARED/tools/score_cases.py" "$KERNLENS"
  fi
}

compare_inputs() {
  build
  need_packages clang-22 clang-15 llvm-spirv-15 spirv-tools
  python3 -B bench/inputs.py "$KERNLENS" "${1:-$SHARED/cases}"
}

# Any words after the command name folders of workloads.
on_workloads() {
  build
  need_compilers
  need_python_tools
  local folders=(crates/kernlens/tests/compiled "${@:2}")
  [ $# -gt 1 ] || [ ! -d "$SHARED/bench" ] || folders+=("$SHARED/bench/kernels")
  if [ "$1" = targets ]; then
    "$PYTHON_TOOLS/bin/python" -B bench/targets.py "$KERNLENS" "${folders[@]}"
  else
    "$PYTHON_TOOLS/bin/python" -B bench/nvidia.py build target/ptx "${folders[@]}"
    "$PYTHON_TOOLS/bin/python" -B bench/nvidia.py run target/ptx "${folders[@]}"
  fi
}

compare_clients() {
  build
  need_packages oclgrind pocl-opencl-icd piglit clblast-tests python3-pyopencl python3-pytest python3-mako
  "$SYSTEM_PYTHON" -B bench/clients/results.py "$KERNLENS" "$@"
}

compare_with_oclgrind() {
  build
  need_packages oclgrind
  python3 -B tests/oclgrind/differential.py "$KERNLENS" "${1:-$SHARED/cases}"
  [ -n "$1" ] || python3 -B tests/oclgrind/differential.py --quick "$KERNLENS" "$SHARED/bench/kernels"
}

score_mali() {
  build
  need_packages glslang-tools
  python3 -B bench/mali_accuracy.py "$KERNLENS" "$@"
}

validate_openacc() {
  build
  need_compilers
  need_packages pocl-opencl-icd gcc-12
  python3 -B bench/openacc/validation.py "$KERNLENS" "$@"
  python3 -B bench/openacc/validation.py "$KERNLENS" "$1" --device gcc
}

compare_with_cuda() {
  build
  need_compilers
  need_packages gcc-12-offload-nvptx
  python3 -B bench/openacc/speed.py build target/openacc --kernlens "$KERNLENS"
  python3 -B bench/openacc/speed.py run target/openacc
}

# Any words after the command go to the timing of whole programs.
bench() {
  build
  need_packages oclgrind pocl-opencl-icd python3-pyopencl ocl-icd-opencl-dev opencl-headers
  need_packages clblast-tests python3-pytest python3-mako python3-matplotlib
  if [ -d "$SHARED/bench" ]; then
    say "speed"
    python3 -B "$SHARED/tools/compare_speed.py" "$KERNLENS" | tee target/speed.txt
    "$SYSTEM_PYTHON" -B bench/plot.py target/speed.png <target/speed.txt
    say "larger launches, and more threads"
    python3 -B bench/scale.py "$KERNLENS" "$SHARED/bench"
  fi
  say "small launches and builds"
  python3 -B bench/clients/overheads.py "$KERNLENS"
  say "hard shapes"
  python3 -B bench/shapes.py "$KERNLENS"
  say "memory"
  python3 -B bench/memory.py "$KERNLENS"
  say "whole programs"
  rm -rf target/client-times
  "$SYSTEM_PYTHON" -B bench/clients/times.py "$KERNLENS" "$@"
}

case "${1:-}" in
  demo) demo ;;
  build) build; need_compilers ;;
  test) run_tests ;;
  package) package ;;
  routes) try_routes ;;
  survive) build; KERNLENS_SAMPLES=40 run_pytest tests/survival ;;
  bare) build; python3 -B bench/check_cases.py "$KERNLENS" "${2:-$SHARED/cases}" ;;
  soak) soak ;;
  fuzz) fuzz "${@:2}" ;;
  mutants) run_mutants "${@:2}" ;;
  inputs) compare_inputs "${2:-}" ;;
  targets | nvidia) on_workloads "$@" ;;
  clients) compare_clients "${@:2}" ;;
  oclgrind) compare_with_oclgrind "${2:-}" ;;
  mali) score_mali "${@:2}" ;;
  openacc) validate_openacc "${@:2}" ;;
  cuda) compare_with_cuda ;;
  bench) bench "${@:2}" ;;
  -h | --help | help) usage ;;
  *) usage >&2; exit 2 ;;
esac
