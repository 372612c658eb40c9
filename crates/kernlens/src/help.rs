//! What follows the options in each command's `--help`. The tests run the examples.

use kernlens_evidence::{Idiom, Kind};
use strum::IntoEnumIterator;

const OURS: &str = "  3  a feature that kernlens lacks, or an internal error";

const SIM_FILE: &str = "\
A .sim file, as for Oclgrind:
  # options: -cl-std=CL2.0      build options, if any
  scale.cl                      the program: OpenCL C, SPIR-V, bitcode or .klp
  scale                         the kernel
  4 1 1                         the global size
  2 1 1                         the work-group size
  <size=16 range=0:1:3 ro>      one header for each parameter, with its size in bytes
  <size=16 fill=0 dump>         `dump` prints it afterwards; `out=y.npy` saves it
  <size=4> 2.5                  values follow, unless `fill`, `range`, `noinit` or `file=x.npy` gives them
  <size=64>                     a local pointer has only a size";

const CHECKED_STATUS: &str = "\
Exit status:
  0  nothing found but warnings
  1  findings
  2  bad input, a limit was passed, or a launch did not finish";

fn checks() -> String {
    let names = Vec::from_iter(Kind::iter().map(|kind| kind.to_string()).chain(Idiom::iter().map(|it| it.to_string())));
    let rows: Vec<_> = names.chunks(5).map(|row| row.join(", ")).collect();
    format!("Names for --checks; all but fp-exception are on by default:\n  {}", rows.join(",\n  "))
}

pub fn top() -> String {
    format!(
        "\
Examples:
  kernlens check blur.cl                       with nothing but the source
  kernlens sim blur.sim                        one launch, with its data
  kernlens run ./app                           a whole OpenCL or OpenACC program

`kernlens COMMAND --help` has each command's options and more examples.

{CHECKED_STATUS}
{OURS}"
    )
}

pub fn sim() -> String {
    format!(
        "\
{SIM_FILE}

{}

Examples:
  kernlens sim blur.sim
  kernlens sim blur.sim --build-options -DFIXED --checks -signed-overflow
  kernlens sim *.sim --report findings.sarif --timeout 60

{CHECKED_STATUS}
{OURS}",
        checks()
    )
}

pub fn check() -> String {
    format!(
        "\
Launches are made up from the code. A fault that hangs on a made-up value is a warning, which says what was
assumed; pin the value to settle it. Any other fault is an error.

{}

Examples:
  kernlens check blur.cl
  kernlens check blur.cl --global 64 --local 8 --arg 'src[64]'
  kernlens check blur.cl --emit-sim            keep each finding's launch as a .sim file

Exit status:
  0  no errors
  1  errors
  2  bad input, a file that does not compile, or a kernel that could not be checked
{OURS}",
        checks()
    )
}

pub fn profile() -> String {
    let counters = kernlens_profile::Counts::default().named();
    let rows: Vec<_> = counters.chunks(6).map(|row| Vec::from_iter(row.iter().map(|it| it.0)).join(", ")).collect();
    format!(
        "\
`kernlens sim --help` describes .sim files. `kernlens run --profile` profiles a whole program.

Counters for --budget:
  {}

Examples:
  kernlens profile transpose.sim --report profile.html
  kernlens profile transpose.sim --report old.json --budget bank_conflicts=0
  kernlens profile transpose.sim --baseline old.json --max-growth 5

Exit status:
  0  nothing found, and every counter within its limit
  1  findings, or a counter over its budget or its allowed growth
  2  bad input, a limit was passed, or a launch did not finish
{OURS}",
        rows.join(",\n  ")
    )
}

pub fn run() -> String {
    format!(
        "\
The program needs no rebuild. With -g, findings name its own lines too.

{}

Examples:
  kernlens run ./app
  kernlens run --device mali --report findings.xml python3 scale.py
  kernlens run --capture failures ./app        save each faulty launch as a .sim file
  kernlens run --write-suppressions known.txt ./app
  kernlens run --suppressions known.txt ./app  fail only for new findings

The command's own exit status is kept if it is not 0.

{CHECKED_STATUS}
{OURS}",
        checks()
    )
}

pub const COMPILE: &str = "\
Targets, any number of them [default: by the extension of -o, or else this processor]:
  -ta=tesla:cc90       PTX for an NVIDIA GPU
  -ta=radeon:gfx1100   a code object for an AMD GPU
  -tp haswell          an x86 object that C can call
  --core Mali-G76      no code, but estimates of its cost on a Mali GPU; shaders too
  -ta=spirv, -ta=klp   SPIR-V; a precompiled program for `sim` and `run`

OpenCL's build options (-D, -I, -cl-std=CL2.0, ...) and PGI's flags (-fast, -Minfo, ...) may stand anywhere.
`-help` lists PGI's flags, and `-help FLAG` explains one.

Examples:
  kernlens compile blur.cl -ta=tesla:cc90 -fast -Minfo -o blur.ptx
  kernlens compile blur.cl --core Mali-G76 --lines --report old.json
  kernlens compile blur.cl --core Mali-G76 --baseline old.json --tolerance 5

Exit status:
  0  built
  1  a figure is worse than the baseline allows
  2  a bad flag or target, source that does not compile, or a missing back end
  3  a built-in that the target lacks, or an internal error";

pub const CC: &str = "\
Compile and link C, C++ and Fortran, with OpenACC and PGI's flags

Usage: kernlens cc [FLAGS] FILE...

Options:
  -c, -S, -E               Stop after compiling, at assembly, or after preprocessing
  -o FILE                  Name the output
  -MD, -MMD, -MF FILE      Write a dependency file
  -I, -D, -U, -L, -l, -std=, -shared, -Wl, -f..., -W...
                           As in clang
  -fast                    The usual optimisations
  -acc                     Offload OpenACC regions to an NVIDIA GPU, or run them on the host if there is none
  -ta=TARGETS              Offload to the first of these that is there: tesla, radeon, multicore, host
  -Minfo=accel             Say what is moved, which loops are parallel, and how they are scheduled
  -help [FLAG]             List all of PGI's flags, or explain one

Examples:
  kernlens cc -fast -acc -ta=tesla -Minfo=accel jacobi.c -o jacobi
  kernlens run ./jacobi                        check its regions, with no GPU

Exit status:
  0  built
  2  a bad flag, or source that does not compile or link
  3  a region that kernlens cannot offload, or an internal error
";

pub const MERGE: &str = "\
Examples:
  kernlens sim --shard 1/2 --report 1.json *.sim
  kernlens sim --shard 2/2 --report 2.json *.sim
  kernlens merge --report findings.sarif 1.json 2.json

Exit status:
  That of one run over all the inputs; 2 if a report cannot be read, or a shard is missing, repeated or unfinished";

pub const DAP: &str = "\
An editor starts this command. Its launch request has these keys:
  program       a .sim file, or any program that uses OpenCL
  args          the program's arguments
  options       those of `sim` or `run`, as a list
  cwd, env      the working folder, and more environment variables
  stopOnEntry   whether to stop at the start of the first launch

Examples:
  kernlens dap                                 as the editor's adapter command
  kernlens sim -i blur.sim                     the same debugger, at a prompt

Exit status:
  0  the editor has disconnected
  2  its socket could not be made, or the editor could not be answered";

pub const DRIVER: &str = "\
A program that loads the driver prints its own findings, and keeps its own exit status.
KERNLENS_OPTIONS gives it the options of `kernlens run`.

Examples:
  kernlens driver vendors
  OCL_ICD_VENDORS=vendors KERNLENS_OPTIONS='--device mali' ./app

Exit status:
  0  written
  2  the folder cannot be written to";

pub const LINKS: &str = "\
Called by one of these names, kernlens has that tool's options, output and exit status:
  oclgrind, oclgrind-kernel, malioc, pgcc, pgCC, pgc++, pgf95, pgfortran, nvc, nvc++, nvfortran

Examples:
  kernlens links bin
  bin/oclgrind-kernel --data-races blur.sim

Exit status:
  0  all were made
  2  one could not be made; a file that is not a link to kernlens is never replaced";

pub const INSTALL: &str = "\
The usual prefixes are ~/.local and /usr/local. Nothing outside the prefix is changed.

Examples:
  kernlens install prefix
  prefix/bin/kernlens doctor

Exit status:
  0  written
  2  a file could not be written";

pub const COMPLETIONS: &str = "\
`kernlens install` and the packages bring the scripts for bash, zsh and fish.

Examples:
  kernlens completions bash > kernlens.bash    then `source kernlens.bash`

Exit status:
  0  printed
  2  an unknown shell, or the script could not be written";

pub const DOCTOR: &str = "\
Examples:
  kernlens doctor

Exit status:
  0  kernels can be checked; a back end that only `compile` or `cc` needs may still be missing
  2  LLVM 22 is missing, or the test build failed";
