//! Makes `src/lib.rs` take `sys.rs` from here in place of its own `sys`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cfg=handoff_loom");
}
