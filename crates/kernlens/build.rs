fn main() {
    // Relocating the executable at each start would take a sixth of a small run.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rerun-if-changed=build.rs");
}
