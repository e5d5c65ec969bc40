//! Takes the place of `os` on any other target. The declarations keep the first error the only one.

compile_error!("handoff-pool supports only Linux, Android, macOS, iOS, FreeBSD and Windows");

use std::io::Result;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

pub(crate) use super::{os as futex, os as process, os as thread};

macro_rules! declare {
    ($(fn $name:ident $parameters:tt $(-> $result:ty)?;)*) => {
        $(pub(crate) fn $name $parameters $(-> $result)? { unreachable!() })*
    };
}

pub(crate) const MAX_NAME_BYTES: usize = 0;

declare! {
    fn check_room(_: usize, _: usize) -> Result<()>;
    fn cpu_count() -> usize;
    fn current_cpu() -> Option<u32>;
    fn fork_count() -> usize;
    fn has_lost_its_threads() -> bool;
    fn holds_loader_lock() -> bool;
    fn reset_floating_point();
    fn set_affinity(_: &[usize]) -> Result<()>;
    fn set_name(_: &str);
    fn spawn(_: String, _: usize, _: impl FnOnce()) -> Result<ThreadHandle>;
    fn thread_id() -> u64;
    fn wait(_: &AtomicU32, _: u32);
    fn wait_for(_: &AtomicU32, _: u32, _: Duration);
    fn wake_all(_: &AtomicU32);
    fn wake_one(_: &AtomicU32);
    fn watch_for_forks() -> Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Level;

impl Level {
    declare! {
        fn change_to(self, _: Self) -> Result<()>;
        fn current() -> Result<Self>;
        fn with(self, _: super::Scheduling) -> Self;
    }
}

pub(crate) struct ThreadHandle;

impl ThreadHandle {
    declare! {
        fn join(self);
        fn try_join(self) -> std::result::Result<(), Self>;
    }
}

#[derive(Clone)]
pub(crate) struct ThreadSettings;

impl ThreadSettings {
    declare! {
        fn adopt(&self);
        fn current() -> Self;
        fn has_all_cpus_of(&self, _: &Self) -> bool;
        fn not_inherited() -> Option<Self>;
        fn of_main_thread() -> Self;
    }
}
