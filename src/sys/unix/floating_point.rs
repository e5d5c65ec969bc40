//! The floating-point mode, which a new thread inherits.

use std::ffi::c_int;

unsafe extern "C" {
    fn fesetenv(environment: *const u8) -> c_int;
}

pub(crate) fn reset_floating_point() {
    // SAFETY: the argument is the C library's `FE_DFL_ENV`.
    unsafe { fesetenv(default_environment()) };
}

/// In glibc and musl it is an address that nothing is read from, except in glibc on PowerPC.
#[cfg(all(target_os = "linux", not(all(target_env = "gnu", target_arch = "powerpc64"))))]
fn default_environment() -> *const u8 {
    std::ptr::without_provenance(usize::MAX)
}

#[cfg(not(all(target_os = "linux", not(all(target_env = "gnu", target_arch = "powerpc64")))))]
fn default_environment() -> *const u8 {
    unsafe extern "C" {
        #[cfg_attr(target_vendor = "apple", link_name = "_FE_DFL_ENV")]
        static __fe_dfl_env: u8;
    }
    &raw const __fe_dfl_env
}
