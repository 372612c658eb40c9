//! Sorts instructions into kinds, by their mnemonics.

use crate::listing::Instruction;
use crate::target::Target;

/// The first rule that fits decides. A pattern starts the mnemonic, or after a `*` stands anywhere in it.
type Rules = &'static [(&'static str, &'static str)];

const PTX: Rules = &[
    ("atomic", "atom. red."),
    ("barrier", "bar barrier membar fence"),
    ("local", "ld.shared st.shared ld.volatile.shared st.volatile.shared"),
    ("private", "ld.local st.local"),
    ("move", "ld.param st.param mov cvt selp shfl vote prmt"),
    ("global", "ld. ldu. st."),
    ("branch", "bra ret call exit trap brx"),
    ("special", "sqrt rsqrt rcp sin cos lg2 ex2 div.rn div.full div.approx"),
    ("float", "*.f16 *.f32 *.f64"),
];

const AMD: Rules = &[
    ("atomic", "*atomic ds_add ds_sub ds_inc ds_min ds_max ds_and ds_or ds_xor ds_cmp"),
    ("barrier", "s_barrier buffer_gl buffer_wb buffer_inv global_inv global_wb"),
    ("wait", "s_wait s_nop s_delay s_clause s_sendmsg s_set_inst s_code_end"),
    ("local", "ds_"),
    ("private", "scratch_ buffer_"),
    ("global", "global_ flat_ s_load"),
    ("branch", "s_branch s_cbranch s_endpgm s_setpc s_swappc"),
    ("move", "*_mov *_cvt *_cndmask *_cselect *lane"),
    ("special", "v_rcp v_rsq v_sqrt v_exp v_log v_sin v_cos v_div"),
    ("float", "*_f16 *_f32 *_f64"),
];

const X86: Rules = &[
    ("atomic", "lock"),
    ("barrier", "*fence"),
    ("branch", "j call ret"),
    ("memory", "push pop *gather *scatter prefetch"),
    ("move", "*mov *cvt *shuf *perm *broadcast *blend *insert *extract *unpck"),
    ("special", "*divs *divp *sqrt *rcp"),
    ("float", "*ss *sd *ps *pd"),
];

const SPIRV: Rules = &[
    ("atomic", "OpAtomic"),
    ("barrier", "*Barrier OpGroup"),
    ("memory", "OpLoad OpStore OpCopyMemory OpImage"),
    ("branch", "OpBranch OpSwitch OpReturn OpFunctionCall"),
    ("move", "OpPhi OpSelect OpComposite OpVector *Convert OpBitcast"),
    ("special", "OpExtInst OpFDiv"),
    ("float", "OpF OpDot"),
];

pub fn of_mnemonic(target: &Target, mnemonic: &str) -> &'static str {
    let rules = match target {
        Target::Nvidia(_) => PTX,
        Target::Amd(_) => AMD,
        Target::X86(_) => X86,
        _ => SPIRV,
    };
    let fits =
        |pattern: &str| pattern.strip_prefix('*').map_or(mnemonic.starts_with(pattern), |it| mnemonic.contains(it));
    rules.iter().find(|(_, patterns)| patterns.split(' ').any(fits)).map_or("integer", |(kind, _)| kind)
}

pub fn of(target: &Target, instruction: &Instruction) -> &'static str {
    match of_mnemonic(target, instruction.mnemonic()) {
        "move" if target.is_cpu() && instruction.code().contains('(') => "memory",
        // Packed integer instructions have names such as `vpminsd`.
        "float" if target.is_cpu() && instruction.mnemonic().trim_start_matches('v').starts_with('p') => "integer",
        kind => kind,
    }
}

pub fn is_fused_multiply_add(mnemonic: &str) -> bool {
    ["fma.", "v_fma", "v_pk_fma", "v_dual_fma", "vfmadd", "vfmsub", "vfnm"]
        .iter()
        .any(|start| mnemonic.starts_with(start))
}
