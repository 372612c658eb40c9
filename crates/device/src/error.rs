//! Why a call is refused: the specification's code, and the reason in words.

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    /// Names the argument and the rule.
    pub reason: String,
    /// Whether programs make such a call on purpose, to see what the device can do.
    pub is_probe: bool,
    pub help: Option<String>,
    /// For a launch size that was refused.
    pub trial: Option<crate::Trial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", prefix = "CL_")]
pub enum Code {
    DeviceNotFound = -1,
    CompilerNotAvailable = -3,
    MemObjectAllocationFailure = -4,
    OutOfResources = -5,
    ProfilingInfoNotAvailable = -7,
    MemCopyOverlap = -8,
    ImageFormatMismatch = -9,
    ImageFormatNotSupported = -10,
    BuildProgramFailure = -11,
    MisalignedSubBufferOffset = -13,
    ExecStatusErrorForEventsInWaitList = -14,
    CompileProgramFailure = -15,
    LinkProgramFailure = -17,
    KernelArgInfoNotAvailable = -19,
    InvalidValue = -30,
    InvalidDeviceType = -31,
    InvalidPlatform = -32,
    InvalidDevice = -33,
    InvalidContext = -34,
    InvalidQueueProperties = -35,
    InvalidCommandQueue = -36,
    InvalidHostPtr = -37,
    InvalidMemObject = -38,
    InvalidImageFormatDescriptor = -39,
    InvalidImageSize = -40,
    InvalidSampler = -41,
    InvalidBinary = -42,
    InvalidBuildOptions = -43,
    InvalidProgram = -44,
    InvalidProgramExecutable = -45,
    InvalidKernelName = -46,
    InvalidKernel = -48,
    InvalidArgIndex = -49,
    InvalidArgValue = -50,
    InvalidArgSize = -51,
    InvalidKernelArgs = -52,
    InvalidWorkDimension = -53,
    InvalidWorkGroupSize = -54,
    InvalidWorkItemSize = -55,
    InvalidGlobalOffset = -56,
    InvalidEventWaitList = -57,
    InvalidEvent = -58,
    InvalidOperation = -59,
    InvalidBufferSize = -61,
    InvalidGlobalWorkSize = -63,
    InvalidProperty = -64,
    InvalidImageDescriptor = -65,
    InvalidCompilerOptions = -66,
    InvalidLinkerOptions = -67,
    InvalidPipeSize = -69,
    InvalidDeviceQueue = -70,
    InvalidSpecId = -71,
}

impl Error {
    pub fn new(code: Code, reason: impl Into<String>) -> Self {
        use Code::*;
        let is_absence = matches!(
            code,
            DeviceNotFound | ProfilingInfoNotAvailable | KernelArgInfoNotAvailable | ImageFormatNotSupported
        );
        let is_trial_build = matches!(
            code,
            BuildProgramFailure
                | CompileProgramFailure
                | LinkProgramFailure
                | InvalidBuildOptions
                | InvalidCompilerOptions
                | InvalidLinkerOptions
                | InvalidBinary
        );
        Self { code, reason: reason.into(), is_probe: is_absence || is_trial_build, help: None, trial: None }
    }

    pub fn probe(self) -> Self {
        Self { is_probe: true, ..self }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// For a rule whose code depends on the call.
    pub fn coded(self, code: Code) -> Self {
        Self { code, ..self }
    }
}

/// An [`Error`] with a [`Code`] and a formatted reason.
#[macro_export]
macro_rules! refusal {
    ($code:ident, $($reason:tt)+) => { $crate::Error::new($crate::Code::$code, format!($($reason)+)) };
}

/// Returns a [`refusal!`] unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($refusal:tt)+) => {
        if !$condition {
            return Err($crate::refusal!($($refusal)+));
        }
    };
}
