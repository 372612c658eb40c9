#!/usr/bin/env bash
# usage: record.sh KERNLENS
# Has a release write one file of each stored format, into a folder named after its version. Run it once for each
# release, and never change the result: tests/cli/stored.rs holds all later releases to it.
set -euo pipefail
kernlens=$(realpath "$1")
cd "$(dirname "$0")"
release=$("$kernlens" --version | cut -d' ' -f2)
mkdir "$release"
cp inputs/* ../../../../include/kernlens_plugin.h ../../../../examples/plugins/trace.c "$release"
cd "$release"

ends_with() {
  local status=0
  "$kernlens" "${@:2}" >/dev/null 2>&1 || status=$?
  [ "$status" = "$1" ] || { echo "status $status from: kernlens ${*:2}" >&2; exit 1; }
}

launches=(shift.sim missing.sim sum.sim)
ends_with 2 sim --suppressions rules.txt --report sim.json "${launches[@]}"
ends_with 2 sim --suppressions rules.txt --shard 1/2 --report shard-1.json "${launches[@]}"
ends_with 1 sim --suppressions rules.txt --shard 2/2 --report shard-2.json "${launches[@]}"
ends_with 1 sim --write-suppressions known.txt shift.sim sum.sim
ends_with 1 check --report check.json kernels.cl
ends_with 0 profile --report profile.json sum.sim
ends_with 0 sim -Mpfi sum.sim
ends_with 0 compile kernels.cl -ta=radeon:gfx1100 -tp haswell --core Mali-G76 --report compile.json

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
"$kernlens" links "$scratch" >/dev/null
"$scratch/malioc" --core Mali-G78 tint.frag --format json -o malioc.json

cc host.c -lOpenCL -o "$scratch/host"
ends_with 1 run --profile --report run.json "$scratch/host" save
ends_with 1 run --capture "$scratch/captures" "$scratch/host"
mv "$scratch"/captures/* capture

# The checker's own test kernels, right and wrong, hold nearly all that a program can.
mkdir "$scratch/programs"
for source in ../../kernels/*.cl; do
  name=$(basename "$source" .cl)
  for bug in 0 1; do
    (cd ../../kernels && ends_with 0 compile -ta=klp "$name.cl" -o "$scratch/programs/$name-$bug.klp" \
      --build-options "-w -DBUG=$bug $(sed -n 's,^// options: ,,p' "$name.cl")")
  done
done
tar -C "$scratch" --sort=name --owner=0 --group=0 --mtime=@0 -cJf programs.tar.xz programs

ends_with 0 cc -acc=gpu -Mflushz -c main.c routine.c
