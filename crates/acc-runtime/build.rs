fn main() {
    // By this name a shared library finds the copy that the program has loaded, so that they have one present table.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libkernlens_acc.so.1,-z,nodelete,-Bsymbolic");
    println!("cargo::rerun-if-changed=build.rs");
}
