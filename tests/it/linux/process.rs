//! Child processes made with `fork`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rustix::process::{Pid, WaitOptions, waitpid};

use crate::support::*;

/// Runs the calling test in a process where no other test's thread can hold a lock at a fork.
/// Does nothing under ThreadSanitizer or an emulator, which cannot create threads in the child.
pub fn forking(body: impl FnOnce()) {
    if !has_sanitizer("thread") && !is_emulated() {
        in_own_process(body);
    }
}

#[must_use]
pub struct Child(Pid);

impl Child {
    #[track_caller]
    pub fn assert_success(self) {
        let (_, status) = waitpid(Some(self.0), WaitOptions::empty()).unwrap().unwrap();
        assert_eq!((status.exit_status(), status.terminating_signal()), (Some(0), None));
    }
}

/// Returns twice, and with `None` in the child, which is killed if it hangs.
pub fn fork() -> Option<Child> {
    // SAFETY: the process has only this test's threads, whose state is what is being tested.
    let id = unsafe { libc::fork() };
    assert!(id >= 0);
    if id == 0 {
        // SAFETY: it takes no pointer.
        unsafe { libc::alarm(PATIENCE.as_secs() as u32) };
    }
    Pid::from_raw(id).map(Child)
}

/// Ends the process after `body`, with a status that says whether it panicked.
pub fn exit_after(body: impl FnOnce()) -> ! {
    let has_failed = catch_unwind(AssertUnwindSafe(body)).is_err();
    // SAFETY: it takes no pointer.
    unsafe { libc::_exit(has_failed.into()) }
}

#[track_caller]
pub fn in_child(body: impl FnOnce()) {
    fork().unwrap_or_else(|| exit_after(body)).assert_success();
}
