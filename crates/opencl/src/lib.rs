//! The OpenCL driver, as an installable client driver (ICD).
//!
//! [`api`] holds each call's rules, in safe code. The C side of things is in [`call`], [`pointers`], [`callbacks`] and
//! [`icd`]; [`handles`] tells good handles from bad without reading through them.

mod api;
mod call;
mod callbacks;
mod handles;
mod icd;
mod info;
mod leaks;
mod notifier;
mod pointers;
