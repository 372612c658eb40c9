//! Follows bits that were never set.

pub mod taint;
pub mod taint_rules;
