// What each flag does to the code. A blank line ends a program, and each comment above one is a case:
//   FLAGS + MORE FLAGS: gains, loses, more or fewer, and a pattern to count in the assembly [: what -Minfo or -Mneginfo says]
// The target is -tp=haswell unless the flags name one. other.cl is at hand.

// -O1 + -O0: more \(%r[bs]p\)
// -O0 + -O1: fewer call
// -O2 + -O: loses ymm
// -O + -O2: gains ymm : Generated vector simd code for the loop
// -O2 + -Mnovect: loses ymm
// -O1 + -Mvect: gains ymm
// -O2 + -Mvect=nosse: loses ymm
// -Mvect=nosse + -Mvect=sse: gains ymm
// -O2 + -Mvect=simd:128: loses ymm
// -tp=skylake + -Mvect=simd:512: gains zmm
// -O2 + -Mvect=noaltcode: loses ymm : Loop not vectorized: data dependency
// -Mvect=noaltcode + -Mnodepchk: gains ymm
// -Mvect=noaltcode + -Msafeptr: gains ymm
// -Mvect=noaltcode + -Msafeptr=arg: gains ymm
// -Mvect=noaltcode + -Msafeptr=dummy: gains ymm
// -Mvect=noaltcode + -Msafeptr=all: gains ymm
// -Mnovect -Mnounroll + -Munroll=n:8: more vfmadd : Loop unrolled 8 times
// -O + -Mnounroll: fewer vfmadd
// -O1 -Mnovect + -Munroll: more vfmadd : Loop unrolled 4 times
// -O2 + -Mprefetch: gains prefetcht0\s+\d+\( : Generated 2 prefetch instructions for the loop
// -O2 + -Mvect=prefetch: gains prefetcht0
// -O + -Mprefetch=distance:100: gains prefetcht0\s+6400\(
// -O + -Mprefetch=d:100: gains prefetcht0\s+6400\(
// -Mprefetch + -Mprefetch=n:1: fewer prefetcht0
// -Mprefetch + -Mprefetch=nta: gains prefetchnta
// -Mprefetch=nta + -Mprefetch=t0: gains prefetcht0
// -Mprefetch=nta + -Mprefetch=plain: gains prefetcht0
// -Mprefetch + -Mprefetch=w: gains prefetchw
// -O2 + -Mloop32: gains p2align\s+5
// -O2 + -Mframe: gains movq\s+%rsp, %rbp
// -O2 + -fast: gains ldmxcsr
// -O2 + -fastsse: gains ldmxcsr
// -O2 + -Mflushz: gains orl\s+\$32768|movl\s+\$32768
// -O2 + -Mdaz: gains orl\s+\$64,
// -ta=tesla + -Mflushz: gains fma\.rn\.ftz
// -ta=tesla + -Mdaz: gains fma\.rn\.ftz
// -ta=radeon + -Mflushz -Mdaz: gains float_denorm_mode_32 0
// -O2 + -Ktrap: gains \$-1665
// -O2 + -Ktrap=fp: gains \$-1665
// -O2 + -Ktrap=inv: gains \$-129
// -O2 + -Ktrap=denorm: gains \$-257
// -O2 + -Ktrap=divz: gains \$-513
// -O2 + -Ktrap=ovf: gains \$-1025
// -O2 + -Ktrap=unf: gains \$-2049
// -O2 + -Ktrap=inexact: gains \$-4097
// -Ktrap=fp + -Ktrap=none: loses ldmxcsr
// -ta=tesla -o - + -g: gains \.file\s
// -tp=nehalem + -tp=haswell: gains vfmadd : FMA (fused multiply-add) instruction(s) generated
// -O2 + -ta=tesla: gains \.target sm_80 : Generating Tesla code
// -O2 + -ta=nvidia: gains \.target sm_80
// -ta=tesla + -ta=tesla:cudadriver: loses %envreg
// -ta=tesla + -ta=cc90: gains \.target sm_90
// -ta=tesla + -gpu=cc70: gains \.target sm_70
// -ta=tesla + -ta=tesla:cuda12.4: gains \.version 8\.4
// -ta=tesla + -ta=tesla:maxregcount:40: gains \.maxnreg 40
// -O2 + -ta=radeon:tahiti: gains amdhsa--gfx600 : Generating Radeon code
// -O2 + -ta=gfx90a: gains amdhsa--gfx90a
// -ta=tesla + -ta=host: gains k_launch
// -ta=tesla + -ta=multicore: gains k_launch
// -O2 + -ta=spirv: gains OpEntryPoint Kernel
// -Minfo + -ta=klp: gains block0
// -O2 + -m32: gains %esp
// -O2 + -tp=k8-32: gains %esp
// -ta=spirv + -m32: gains Physical32
// -ta=spirv -m32 + -m64: gains Physical64
kernel void k(global float *a, global float *b, int n) {
  for (int i = 0; i < n; i++) a[i] += 3 * b[i + get_global_id(0)];
}

// -O2 -Mnovect -Mnounroll + -O3: more Inner Loop Header
// -O2 -Mnovect -Mnounroll + -O4: more Inner Loop Header
// -Mnovect -Munroll=n:1 + -Munroll=m:6: more vmulss : Loop unrolled 6 times
kernel void k(global float *a, global float *b, int n, int mode) {
  for (int i = 0; i < n; i++) {
    if (mode) a[i] *= 3; else b[i] += a[i] / 7;
  }
}

// -Mnovect -Munroll=c:1 + -Munroll=c:7: more vsqrtss : Loop unrolled 7 times (completely unrolled)
// -ta=tesla + -Munroll=c:6: fewer sqrt
kernel void k(global float *a) {
  for (int i = 0; i < 7; i++) a[i] = sqrt(a[i]);
}

// -O2 + -Mvect=assoc: gains vaddps : Generated vector simd code for the loop containing reductions
// -Mvect=assoc + -Mvect=noassoc: loses vaddps : -Mvect=assoc allows that
// -O2 + -Mfprelaxed=order: gains vaddps
kernel void k(global float *a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += a[i];
  *a = sum;
}

// -O2 + -Mvect=noshort: loses vaddps
// -ta=tesla + -Mnovect: loses ld\.global\.v[24]
// -ta=radeon + -Mnovect: more _load_
typedef struct __attribute__((aligned(16))) { float x, y, z, w; } Point;
kernel void k(global Point *all, global int *at) {
  global Point *p = all + at[get_global_id(0)];
  p->x += 1, p->y += 2, p->z += 3, p->w += 4;
}

// -O2 + -Mvect=noidiom: loses memset
// -Mnoidiom + -Midiom: gains memset : Memory set idiom, loop replaced by call to memset
kernel void k(global int *a, int n) {
  for (int i = 0; i < n; i++) a[i] = 0;
}

// -ta=tesla -Mnounroll + -Mvect=fuse: fewer bra : 2 loops fused
kernel void k(global float *restrict a, global float *restrict b) {
  for (int i = 0; i < 1000; i++) a[i] *= 3;
  for (int i = 0; i < 1000; i++) b[i] += 5;
}

// -O2 + -Mvect=partial: gains vmulps : Loop distributed
kernel void k(global float *restrict a, global float *restrict b, global float *restrict c, global float *restrict d, long n) {
  for (long i = 0; i < n; i++) {
    a[i + 1] = a[i] + b[i];
    c[i] = d[i] * d[i];
  }
}

// -O2 + -Mvect=gather: gains vgather
// -tp=skylake + -Mvect=nogather: loses vgather
kernel void k(global float *restrict a, global float *restrict b, global int *restrict at, int n) {
  for (int i = 0; i < n; i++) a[i] = 3 * b[at[i]] + 1;
}

// -O2 + -Mvect=nosizelimit: gains ymm : Generated vector simd code for the loop
// -Mvect=nosizelimit + -Mvect=sizelimit: loses ymm : Loop not vectorized: may not be beneficial
kernel void k(global long *restrict a, global long *restrict b, int n) {
  for (int i = 0; i < n; i++) a[i] = a[i] / b[i] + 1;
}

// -ta=tesla -Mnounroll -Mnolre + -Mlre: more ^\$L__BB\w+:[^$]*?mov\.b32 : Loop-carried redundant load removed
// -ta=tesla -Mnounroll -Mnolre + -Mlre=array: more ^\$L__BB\w+:[^$]*?mov\.b32
kernel void k(global float *restrict a, global const float *restrict b, long n) {
  for (long i = 0; i < n; i++) a[i] = b[i] + b[i + 1];
}

// -ta=tesla -Mnounroll + -Mlre=assoc: fewer add\.rn\.f32
kernel void k(global float *restrict a, global float *restrict b, global const float *restrict c, float x, int n) {
  for (int i = 0; i < n; i++) a[i] = c[i] + 1 + 2;
}

// -ta=tesla -Mnopre + -Mpre: fewer ld\.global
// -ta=tesla -O1 + -Mpre: more \$L__BB
kernel void k(global int *a, global int *restrict b, int n) {
  if (n > 3) a[0] = b[5] * 3;
  a[1] = b[5];
}

// -ta=tesla + -Mpre=all: fewer div\.rn
kernel void k(global float *a, global float *b, float x, float y, int n) {
  if (n > 3) { a[0] = 1; a[5] = x / y + 1; a[9] = 4; } else { b[n] = x / y; b[7] = 2; }
}

// -ta=tesla + -Mnodse: more st\.global
// -ta=tesla -O1 + -Mdse: fewer st\.global
kernel void k(global int *a, global int *restrict b, int n) {
  a[0] = 1;
  if (n) b[n] = 5;
  a[0] = 2;
}

// -ta=tesla + -Mnopropcond: loses div\.u16
// -ta=tesla -Mnopropcond + -Mpropcond: gains div\.u16
kernel void k(global int *a, int x, int y) {
  if (x > 0 && x < 999) { a[1] = 1; if (y > 0 && y < 999) a[0] = x / y; }
}

// -tp=k8 -Mnosmart + -Msmart: gains mulss.*\n.*mulss
kernel void k(global float *restrict a, global float *restrict b) {
  a[0] = b[0] * b[9] + 1, a[7] = b[3] * b[20] + 2, a[15] = b[40] * b[50] + 3;
}

// -ta=tesla + -alias=ansi: fewer ld\.global
// -ta=tesla + -alias: fewer ld\.global
// -ta=tesla -alias=ansi + -alias=traditional: more ld\.global : Load repeated
kernel void k(global float *a, global int *n) {
  for (int i = 0; i < 2; i++) a[i] = n[0], a[i + 4] = n[0];
}

// -O2 + -Mcache_align: gains p2align\s+6
constant int table[20] = {1, 5, 3, 9};
kernel void k(global int *a) { a[0] = table[a[1]]; }

// -ta=tesla + -Mfprelaxed: loses (div|sqrt)\.rn
// -ta=tesla + -Mfprelaxed=div: gains div\.full
// -ta=tesla + -Mfprelaxed=sqrt: gains \ssqrt\.approx
// -ta=tesla + -Mfprelaxed=rsqrt: gains rsqrt\.approx
// -ta=tesla + -Mfpapprox: loses (div|sqrt)\.rn
// -ta=tesla + -Mfpapprox=div: gains div\.approx
// -ta=tesla + -ta=fastmath: gains div\.approx
// -O2 + -Mfprelaxed=div: gains vrcp
// -Mfprelaxed=div + -Mfpapprox=div: fewer vmulss
// -O2 + -Mfprelaxed=sqrt: loses vsqrtss
// -Mfprelaxed=sqrt + -Mfpapprox=sqrt: fewer vf\w*m(add|sub)
// -Mfprelaxed=rsqrt + -Mfpapprox=rsqrt: fewer vf\w*m(add|sub)
// -ta=radeon + -Mfpapprox: fewer ^\s+v_
kernel void k(global float *a) {
  a[0] = a[1] / a[2];
  a[30] = sqrt(a[40]);
  a[50] = 1 / sqrt(a[60]);
}

// -ta=tesla + -Mnoautoinline: gains call
// -ta=tesla -O1 + -Mautoinline: loses call : twice inlined, size=
inline int twice(int x) { return 2 * x; }
kernel void k(global int *a) { a[0] = twice(a[1]); }

// -ta=tesla + -Mnoinline: gains \.func.*outer : outer not inlined
// -ta=tesla -O1 + -Minline: loses \.func.*outer
// -ta=tesla -O1 + -Minline=name:leaf: loses \.func.*leaf
// -ta=tesla + -Minline=except:leaf: gains \.func.*leaf
// -ta=tesla + -Minline=size:3: gains \.func.*outer
// -ta=tesla + -Minline=levels:2: gains \.func.*leaf
// -ta=tesla + -Mipa=inline:2: gains \.func.*outer
// -ta=tesla + -Mipa=except:leaf: gains \.func.*leaf
// -ta=tesla + -Mipa=novestigial: gains \.func.*unused
// -ta=tesla + -Mipa=nolibinline: gains \.func.*sin
int unused(int x) { return x * x; }
float leaf(float x) { return sin(x); }
float middle(float x) { return leaf(x) + 1; }
void outer(global float *a) { a[0] = middle(a[1]); a[2] = 2; a[4] = 4; a[6] = 6; a[8] = 8; }
kernel void k(global float *a) { outer(a); }

// -ta=tesla other.cl + -Mipa: loses call : elsewhere inlined
// -ta=tesla other.cl + -Mipa=fast: loses call
// -ta=tesla other.cl -Mipa + -Mnoipa: gains call : it is in another file
// -ta=tesla -DOWN + -UOWN -Minline=lib:other.cl: gains 12345
int elsewhere(int x);
#ifdef OWN
#define elsewhere(x) x
#endif
kernel void k(global int *a) { a[0] = elsewhere(a[1]); }

// -ta=tesla -Mipa=noconst + -Mipa=const: loses div\.s32
// -ta=tesla -Mipa=noarg,nolocalarg + -Mipa=arg: fewer st\.param : IPA: 2 argument(s) removed
// -ta=tesla -Mipa=nolocalarg + -Mipa=localarg: loses st\.local
__attribute__((noinline)) int part(int x, int by, int unused, int *more) { return x / by + *more; }
kernel void k(global int *a) { int more = a[3]; a[0] = part(a[1], 8, a[2], &more); }

// -ta=tesla -Mipa=nopure + -Mipa=pure: fewer ^\s+call
__attribute__((noinline)) int square(int x) { return x * x; }
kernel void k(global int *a, int x) { a[0] = square(x) + square(x); }

// -ta=tesla -cl-std=CL2.0 -Mipa=noglobals,noconst + -Mipa=globals: loses ld\.global
static global int table[4] = {4, 3, 2, 1};
kernel void k(global int *a) { a[0] = table[2]; }

// -ta=tesla -Mipa + -Mipa=ptr: fewer ld\.(local\.)?b32
// -ta=tesla -Mipa=fast + -Mipa=noptr: more ld\.(local\.)?b32
// -ta=tesla -Mipa + -Mipa=align: gains st\.(local\.)?v[24]
__attribute__((noinline)) void fill(int *to, int *from, int n) {
  int x = from[n];
  to[0] = x + 1, to[1] = x + 2, to[2] = x + 3, to[3] = x + 4;
  to[n] += from[n];
}
kernel void k(global int *a, int n) {
  int first[4] __attribute__((aligned(16))), second[4] = {a[0], a[1], a[2], a[3]}, third[4] __attribute__((aligned(16)));
  fill(first, second, n);
  fill(third, first, n);
  a[0] = third[n];
}

// -ta=tesla -cl-std=CL2.0 + -Msafeptr=local: fewer ld\.global\.b32
// -ta=tesla -cl-std=CL2.0 + -Msafeptr=auto: fewer ld\.global\.b32
// -ta=tesla -cl-std=CL2.0 + -Msafeptr=static: fewer ld\.global\.b32
// -ta=tesla -cl-std=CL2.0 -alias=ansi + -Msafeptr=global: fewer ld\.global\.b32
global int *global to, *global from;
static global int *global static_to, *global static_from;
#define TWICE(to, from) to[0] = from[0] + 1; to[9] = from[0]
kernel void set(global int *a, int n) { static_to = a, static_from = a + n; }
kernel void locals(global int *a, int n) { global int *p = a, *q = a + n; TWICE(p, q); }
kernel void statics() { TWICE(static_to, static_from); }
kernel void globals() { TWICE(to, from); }
