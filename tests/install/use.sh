#!/bin/sh
# Uses the kernlens on PATH as a new user would, in the current folder, which holds a copy of `examples`.
set -eux

expect() {
  wanted=$1 words=$2 status=0
  shift 2
  "$@" >said 2>&1 || status=$?
  if [ "$status" != "$wanted" ] || ! grep -qF -- "$words" said; then
    cat said
    exit 1
  fi
}

expect 0 'test build    ok' kernlens doctor
expect 1 'error[data-race]' kernlens sim examples/blur/blur.sim
expect 0 'dst[7] = 70' kernlens sim examples/blur/blur.sim --build-options -DFIXED
expect 0 'no findings' kernlens check examples/ci/kernels
expect 0 sm_90 kernlens compile -ta=tesla:cc90 -S examples/blur/blur.cl

cat >double.c <<'END'
#include <openacc.h>
int main(void) {
  int x[64] = {0};
#pragma acc parallel loop copy(x[0:COUNT])
  for (int i = 0; i < 64; i++) x[i] = 2 * i;
  return COUNT == 64 && (x[63] != 126 || acc_get_num_devices(acc_device_host) != 1);
}
END
kernlens cc -acc -DCOUNT=64 double.c -o right
./right
expect 0 'no findings in 1 launch' kernlens run ./right

kernlens links 'drop-in names'
PATH=$PWD/'drop-in names':$PATH
pgcc -acc -DCOUNT=60 double.c -o wrong
expect 1 'error[out-of-bounds]' kernlens run ./wrong
expect 0 'Read-write data race' oclgrind-kernel --data-races examples/blur/blur.sim
expect 0 Mali-G76 malioc -c Mali-G76 -cl-std=CL2.0 examples/mali/kernels.cl
