//! Tests of the executable, as a user runs it.

mod bad_input;
mod building;
mod data_files;
mod harness;
mod images;
mod inputs;
mod kernels;
mod languages;
mod memory_model;
mod numbers;
mod overloads;
mod producers;
mod reports;
mod scheduling;
mod sim_format;
mod spirv;
