//! Atomics and cells that fetch their cache lines. Each has the size of the real one, so the
//! pool's words lie where they really do.

use std::sync::atomic::{self as real, Ordering};

use crate::machine::{self, Access, cost};

macro_rules! atomic {
    ($name:ident, $type:ty, $($update:ident)*) => {
        #[derive(Default)]
        #[repr(transparent)]
        pub(crate) struct $name(pub(super) real::$name);

        impl $name {
            pub(crate) const fn new(value: $type) -> Self {
                Self(real::$name::new(value))
            }

            pub(crate) fn load(&self, ordering: Ordering) -> $type {
                machine::touch(self, Access::Read, cost::ACCESS);
                self.0.load(ordering)
            }

            pub(crate) fn store(&self, value: $type, ordering: Ordering) {
                machine::touch(self, Access::Write, cost::ACCESS);
                self.0.store(value, ordering);
            }

            /// Takes the line even if it fails, as x86 does.
            pub(crate) fn compare_exchange(
                &self,
                old: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                machine::touch(self, Access::Write, cost::READ_MODIFY_WRITE);
                let result = self.0.compare_exchange(old, new, success, failure);
                result.inspect_err(|_| machine::count(1, |counts| &mut counts.failed_cases))
            }

            pub(crate) fn fetch_update(
                &self,
                success: Ordering,
                failure: Ordering,
                mut change: impl FnMut($type) -> Option<$type>,
            ) -> Result<$type, $type> {
                let mut old = self.load(failure);
                loop {
                    match self.compare_exchange(old, change(old).ok_or(old)?, success, failure) {
                        Ok(old) => return Ok(old),
                        Err(newer) => old = newer,
                    }
                }
            }

            $(pub(crate) fn $update(&self, value: $type, ordering: Ordering) -> $type {
                machine::touch(self, Access::Write, cost::READ_MODIFY_WRITE);
                self.0.$update(value, ordering)
            })*
        }
    };
    ($($name:ident: $type:ty),*) => {
        $(atomic!($name, $type, swap fetch_add fetch_sub fetch_and fetch_or fetch_min fetch_max);)*
    };
}

atomic!(AtomicBool, bool, swap);
atomic!(AtomicIsize: isize, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize);

pub(crate) fn fence(_: Ordering) {
    machine::spend(cost::READ_MODIFY_WRITE);
}

/// An access counts as a write to the cell's first line, which is all that an inline job uses.
#[repr(transparent)]
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(value.into())
    }

    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        machine::touch(self, Access::Write, cost::ACCESS);
        access(self.0.get())
    }
}
