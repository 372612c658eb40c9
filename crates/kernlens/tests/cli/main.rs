//! Tests of the executable, as a user runs it.

mod bad_input;
mod building;
mod harness;
mod kernels;
mod numbers;
mod overloads;
mod reports;
mod scheduling;
mod sim_format;
