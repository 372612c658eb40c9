//! The part of LLVM's C API that lowering needs, resolved by name at first use.
//!
//! LLVM does not check that a handle is of the kind that a call needs, and neither do these wrappers. That is
//! tolerable only because they run in the worker, whose crash is reported as an error.
#![allow(unsafe_code)]

use libloading::Library;
pub use llvm_sys::debuginfo::LLVMMetadataKind as MetadataKind;
pub use llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate,
    LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMRealPredicate as RealPredicate, LLVMTypeKind as TypeKind,
    LLVMValueKind as ValueKind,
};
use std::ffi::{CStr, c_char, c_void};
use std::iter::successors;
use std::path::Path;
use std::ptr::{NonNull, null};
use std::sync::{LazyLock, OnceLock};

static LIBRARY: OnceLock<Library> = OnceLock::new();

pub fn open(path: &Path) -> Result<(), libloading::Error> {
    // SAFETY: libLLVM's initialisers only register its own options and passes.
    let library = unsafe { Library::new(path) }?;
    LIBRARY.get_or_init(|| library);
    Ok(())
}

/// Calls a function of libLLVM with the given signature.
macro_rules! call {
    ($symbol:ident($($argument:expr => $ty:ty),*) $(-> $result:ty)?) => {{
        static FUNCTION: LazyLock<extern "C" fn($($ty),*) $(-> $result)?> = LazyLock::new(|| {
            // SAFETY: the signatures in this file are those of LLVM 22's headers, and the library is never closed.
            let symbol = unsafe { LIBRARY.get().expect("libLLVM is open").get(stringify!($symbol)) };
            *symbol.expect(concat!("libLLVM 22 has ", stringify!($symbol)))
        });
        FUNCTION($($argument),*)
    }};
}

/// Declares handles, and the methods that are one call each.
macro_rules! handles {
    ($($handle:ident { $($method:ident($($name:ident: $ty:ty),*) -> $result:ty = $symbol:ident;)* })*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $handle(NonNull<c_void>);

        impl $handle {$(
            pub fn $method(self, $($name: $ty),*) -> $result {
                call!($symbol(self => $handle $(, $name => $ty)*) -> $result)
            }
        )*}
    )*};
}

/// `LLVMBool`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Flag(i32);

impl Flag {
    pub fn is_set(self) -> bool {
        self.0 != 0
    }
}

handles! {
    Context {
        int_type(bits: u32) -> Type = LLVMIntTypeInContext;
        wrap(metadata: Metadata) -> Value = LLVMMetadataAsValue;
    }
    Module {
        context() -> Context = LLVMGetModuleContext;
        layout() -> DataLayout = LLVMGetModuleDataLayout;
        first_function() -> Option<Value> = LLVMGetFirstFunction;
        first_global() -> Option<Value> = LLVMGetFirstGlobal;
    }
    DataLayout {
        pointer_size() -> u32 = LLVMPointerSize;
        size_of(ty: Type) -> u64 = LLVMABISizeOfType;
        field_offset(ty: Type, field: u32) -> u64 = LLVMOffsetOfElement;
    }
    Type {
        kind() -> TypeKind = LLVMGetTypeKind;
        bits() -> u32 = LLVMGetIntTypeWidth;
        element() -> Type = LLVMGetElementType;
        vector_length() -> u32 = LLVMGetVectorSize;
        array_length() -> u64 = LLVMGetArrayLength2;
        field_count() -> u32 = LLVMCountStructElementTypes;
        field(index: u32) -> Type = LLVMStructGetTypeAtIndex;
        address_space() -> u32 = LLVMGetPointerAddressSpace;
        result() -> Type = LLVMGetReturnType;
        is_sized() -> Flag = LLVMTypeIsSized;
    }
    Value {
        kind() -> ValueKind = LLVMGetValueKind;
        ty() -> Type = LLVMTypeOf;
        operand(index: u32) -> Value = LLVMGetOperand;
        operand_count() -> u32 = LLVMGetNumOperands;
        first_use() -> Option<Use> = LLVMGetFirstUse;
        align() -> u32 = LLVMGetAlignment;
        as_metadata() -> Metadata = LLVMValueAsMetadata;

        integer() -> u64 = LLVMConstIntGetZExtValue;
        signed_integer() -> i64 = LLVMConstIntGetSExtValue;
        is_zero() -> Flag = LLVMIsNull;
        bitcast(ty: Type) -> Value = LLVMConstBitCast;
        element(index: u32) -> Option<Value> = LLVMGetAggregateElement;
        constant_opcode() -> Opcode = LLVMGetConstOpcode;

        value_type() -> Type = LLVMGlobalGetValueType;
        is_declaration() -> Flag = LLVMIsDeclaration;
        linkage() -> Linkage = LLVMGetLinkage;
        next_global() -> Option<Value> = LLVMGetNextGlobal;
        initializer() -> Option<Value> = LLVMGetInitializer;
        is_constant_global() -> Flag = LLVMIsGlobalConstant;
        aliasee() -> Value = LLVMAliasGetAliasee;

        next_function() -> Option<Value> = LLVMGetNextFunction;
        calling_convention() -> u32 = LLVMGetFunctionCallConv;
        param_count() -> u32 = LLVMCountParams;
        param(index: u32) -> Value = LLVMGetParam;
        first_block() -> Option<Block> = LLVMGetFirstBasicBlock;
        subprogram() -> Option<Metadata> = LLVMGetSubprogram;

        opcode() -> Opcode = LLVMGetInstructionOpcode;
        next_instruction() -> Option<Value> = LLVMGetNextInstruction;
        location() -> Option<Metadata> = LLVMInstructionGetDebugLoc;
        first_record() -> Option<Record> = LLVMGetFirstDbgRecord;
        no_signed_wrap() -> Flag = LLVMGetNSW;
        is_volatile() -> Flag = LLVMGetVolatile;
        int_predicate() -> IntPredicate = LLVMGetICmpPredicate;
        real_predicate() -> RealPredicate = LLVMGetFCmpPredicate;
        allocated_type() -> Type = LLVMGetAllocatedType;
        indexed_type() -> Type = LLVMGetGEPSourceElementType;
        mask(index: u32) -> i32 = LLVMGetMaskValue;
        ordering() -> Ordering = LLVMGetOrdering;
        success_ordering() -> Ordering = LLVMGetCmpXchgSuccessOrdering;
        failure_ordering() -> Ordering = LLVMGetCmpXchgFailureOrdering;
        atomic_op() -> AtomicOp = LLVMGetAtomicRMWBinOp;
        callee() -> Value = LLVMGetCalledValue;
        argument_count() -> u32 = LLVMGetNumArgOperands;
        incoming_count() -> u32 = LLVMCountIncoming;
        incoming_value(index: u32) -> Value = LLVMGetIncomingValue;
        incoming_block(index: u32) -> Block = LLVMGetIncomingBlock;
        successor_count() -> u32 = LLVMGetNumSuccessors;
        successor(index: u32) -> Block = LLVMGetSuccessor;
        condition() -> Value = LLVMGetCondition;
        case_value(successor: u32) -> Value = LLVMGetSwitchCaseValue;
    }
    Use {
        next() -> Option<Use> = LLVMGetNextUse;
        user() -> Value = LLVMGetUser;
    }
    Block {
        first_instruction() -> Option<Value> = LLVMGetFirstInstruction;
        terminator() -> Value = LLVMGetBasicBlockTerminator;
    }
    Attribute {
        number() -> u64 = LLVMGetEnumAttributeValue;
        ty() -> Type = LLVMGetTypeAttributeValue;
    }
    Record {
        next() -> Option<Record> = LLVMGetNextDbgRecord;
        kind() -> u32 = LLVMDbgRecordGetKind;
        location() -> Metadata = LLVMDbgRecordGetDebugLoc;
        value(index: u32) -> Option<Value> = LLVMDbgVariableRecordGetValue;
        variable() -> Metadata = LLVMDbgVariableRecordGetVariable;
    }
    Metadata {
        kind_number() -> u32 = LLVMGetMetadataKind;
        tag() -> u16 = LLVMGetDINodeTag;
        line() -> u32 = LLVMDILocationGetLine;
        column() -> u32 = LLVMDILocationGetColumn;
        scope() -> Metadata = LLVMDILocationGetScope;
        inlined_at() -> Option<Metadata> = LLVMDILocationGetInlinedAt;
        scope_file() -> Option<Metadata> = LLVMDIScopeGetFile;
        subprogram_line() -> u32 = LLVMDISubprogramGetLine;
        variable_file() -> Option<Metadata> = LLVMDIVariableGetFile;
        variable_line() -> u32 = LLVMDIVariableGetLine;
        global_variable() -> Metadata = LLVMDIGlobalVariableExpressionGetVariable;
        size_in_bits() -> u64 = LLVMDITypeGetSizeInBits;
        align_in_bits() -> u32 = LLVMDITypeGetAlignInBits;
        offset_in_bits() -> u64 = LLVMDITypeGetOffsetInBits;
        flags() -> u32 = LLVMDITypeGetFlags;
    }
}

fn text(start: *const c_char, length: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: LLVM gave both the start and the length, and owns the bytes until the process ends.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) }).into_owned()
}

fn c_text(start: *const c_char) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: LLVM ends the strings that it gives without a length with a zero.
    unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned()
}

impl Module {
    /// Reads bitcode. The module is never freed, as the worker ends with it.
    pub fn parse(bitcode: &[u8], verifies: bool) -> Result<Self, String> {
        if verifies {
            // Otherwise a module with debug information is verified while it is read, and a fault aborts the process.
            let options = [c"kernlens".as_ptr(), c"-disable-auto-upgrade-debug-info".as_ptr()];
            call!(LLVMParseCommandLineOptions(2 => i32, options.as_ptr() => *const *const c_char, null() => *const c_char));
        }
        let context = call!(LLVMContextCreate() -> Context);
        let buffer = call!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            bitcode.as_ptr() => *const u8, bitcode.len() => usize, c"input".as_ptr() => *const c_char
        ) -> *mut c_void);
        let (mut module, mut message) = (None, null());
        call!(LLVMParseBitcodeInContext(
            context => Context, buffer => *mut c_void, &raw mut module => *mut Option<Module>,
            &raw mut message => *mut *const c_char
        ) -> Flag);
        const RETURN_STATUS: u32 = 2;
        let is_broken = |module: Module, message: &mut *const c_char| {
            module.allow_calls_of_kernels();
            call!(LLVMVerifyModule(module => Module, RETURN_STATUS => u32, message => *mut *const c_char) -> Flag)
                .is_set()
        };
        module.filter(|&module| !verifies || !is_broken(module, &mut message)).ok_or_else(|| c_text(message))
    }

    /// Older versions of clang call a kernel with its own calling convention, which the verifier now refuses.
    fn allow_calls_of_kernels(self) {
        const SPIR_FUNCTION: u32 = 75;
        for user in self.functions().filter(|function| !function.is_declaration().is_set()).flat_map(Value::users) {
            if user.operation() == Some(Opcode::LLVMCall) {
                call!(LLVMSetInstructionCallConv(user => Value, SPIR_FUNCTION => u32));
            }
        }
    }

    pub fn target(self) -> String {
        c_text(call!(LLVMGetTarget(self => Module) -> *const c_char))
    }

    pub fn functions(self) -> impl Iterator<Item = Value> {
        successors(self.first_function(), |function| function.next_function())
    }

    pub fn globals(self) -> impl Iterator<Item = Value> {
        successors(self.first_global(), |global| global.next_global())
    }

    /// The operands of a metadata node, each a constant or wrapped metadata.
    pub fn node_operands(self, node: Metadata) -> Vec<Option<Value>> {
        let node = self.context().wrap(node);
        let mut operands = vec![None; call!(LLVMGetMDNodeNumOperands(node => Value) -> u32) as usize];
        call!(LLVMGetMDNodeOperands(node => Value, operands.as_mut_ptr() => *mut Option<Value>));
        operands
    }

    fn metadata_kind(self, name: &str) -> u32 {
        call!(LLVMGetMDKindIDInContext(
            self.context() => Context, name.as_ptr() => *const u8, name.len() as u32 => u32
        ) -> u32)
    }

    /// The metadata of this kind on an instruction.
    pub fn annotation(self, inst: Value, kind: &str) -> Option<Metadata> {
        call!(LLVMGetMetadata(inst => Value, self.metadata_kind(kind) => u32) -> Option<Value>).map(Value::as_metadata)
    }

    /// The metadata of this kind on a function or global.
    pub fn attached(self, global: Value, kind: &str) -> Option<Metadata> {
        let kind = self.metadata_kind(kind);
        let mut count = 0;
        let entries = call!(LLVMGlobalCopyAllMetadata(global => Value, &raw mut count => *mut usize) -> *mut c_void);
        let kind_of = |index| call!(LLVMValueMetadataEntriesGetKind(entries => *mut c_void, index => u32) -> u32);
        let index = (0..count as u32).find(|&index| kind_of(index) == kind)?;
        Some(call!(LLVMValueMetadataEntriesGetMetadata(entries => *mut c_void, index => u32) -> Metadata))
    }
}

impl Type {
    pub fn describe(self) -> String {
        c_text(call!(LLVMPrintTypeToString(self => Type) -> *const c_char))
    }

    pub fn target_name(self) -> String {
        c_text(call!(LLVMGetTargetExtTypeName(self => Type) -> *const c_char))
    }

    pub fn struct_name(self) -> String {
        c_text(call!(LLVMGetStructName(self => Type) -> *const c_char))
    }
}

impl Value {
    pub fn name(self) -> String {
        let mut length = 0;
        text(call!(LLVMGetValueName2(self => Value, &raw mut length => *mut usize) -> *const c_char), length)
    }

    /// The text of wrapped string metadata, and nothing for any other value.
    pub fn metadata_text(self) -> String {
        let mut length = 0;
        text(call!(LLVMGetMDString(self => Value, &raw mut length => *mut u32) -> *const c_char), length as usize)
    }

    /// The opcode of an instruction or a constant expression.
    pub fn operation(self) -> Option<Opcode> {
        match self.kind() {
            ValueKind::LLVMInstructionValueKind => Some(self.opcode()),
            ValueKind::LLVMConstantExprValueKind => Some(self.constant_opcode()),
            _ => None,
        }
    }

    pub fn as_integer(self) -> Option<u64> {
        let is_scalar =
            self.kind() == ValueKind::LLVMConstantIntValueKind && self.ty().kind() == TypeKind::LLVMIntegerTypeKind;
        (is_scalar && self.ty().bits() <= 64).then(|| self.integer())
    }

    pub fn describe(self) -> String {
        c_text(call!(LLVMPrintValueToString(self => Value) -> *const c_char))
    }

    pub fn users(self) -> impl Iterator<Item = Value> {
        successors(self.first_use(), |found| found.next()).map(Use::user)
    }

    pub fn params(self) -> impl Iterator<Item = Value> {
        (0..self.param_count()).map(move |index| self.param(index))
    }

    /// The path of an `extractvalue` or `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let count = call!(LLVMGetNumIndices(self => Value) -> u32);
        let start = call!(LLVMGetIndices(self => Value) -> *const u32);
        // SAFETY: LLVM gave both, and the instruction has at least one index.
        unsafe { std::slice::from_raw_parts(start, count as usize) }.to_vec()
    }

    /// An attribute of a function's parameter.
    pub fn param_attribute(self, param: u32, name: &str) -> Option<Attribute> {
        call!(LLVMGetEnumAttributeAtIndex(self => Value, param + 1 => u32, attribute_kind(name) => u32) -> Option<Attribute>)
    }

    /// An attribute of a call's argument.
    pub fn argument_attribute(self, argument: u32, name: &str) -> Option<Attribute> {
        call!(LLVMGetCallSiteEnumAttribute(self => Value, argument + 1 => u32, attribute_kind(name) => u32) -> Option<Attribute>)
    }

    pub fn has_function_flag(self, name: &str) -> bool {
        call!(LLVMGetEnumAttributeAtIndex(self => Value, u32::MAX => u32, attribute_kind(name) => u32) -> Option<Attribute>)
            .is_some()
    }

    pub fn function_attribute(self, name: &str) -> Option<String> {
        let attribute = call!(LLVMGetStringAttributeAtIndex(
            self => Value, u32::MAX => u32, name.as_ptr() => *const u8, name.len() as u32 => u32
        ) -> Option<Attribute>)?;
        let mut length = 0;
        let start =
            call!(LLVMGetStringAttributeValue(attribute => Attribute, &raw mut length => *mut u32) -> *const c_char);
        Some(text(start, length as usize))
    }
}

fn attribute_kind(name: &str) -> u32 {
    call!(LLVMGetEnumAttributeKindForName(name.as_ptr() => *const u8, name.len() => usize) -> u32)
}

impl Block {
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(self.first_instruction(), |instruction| instruction.next_instruction())
    }
}

impl Metadata {
    pub fn is(self, kind: MetadataKind) -> bool {
        self.kind_number() == kind as u32
    }

    pub fn file_name(self) -> String {
        let mut length = 0;
        text(
            call!(LLVMDIFileGetFilename(self => Metadata, &raw mut length => *mut u32) -> *const c_char),
            length as usize,
        )
    }

    pub fn type_name(self) -> String {
        let mut length = 0;
        text(call!(LLVMDITypeGetName(self => Metadata, &raw mut length => *mut usize) -> *const c_char), length)
    }
}
