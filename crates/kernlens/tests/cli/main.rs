//! Tests of the executable, as a user runs it.

mod bad_input;
mod building;
mod cc;
mod compile;
mod data_files;
mod debugger;
mod harness;
mod hosts;
mod images;
mod inputs;
mod kernels;
mod languages;
mod mali;
mod memory_model;
mod numbers;
mod oclgrind;
mod oclgrind_programs;
mod overloads;
mod plugins;
mod producers;
mod reports;
mod scheduling;
mod shards;
mod sim_format;
mod spirv;
mod suppressions;
