//! Joining a thread only if it has run its destructors, where the system cannot tell.
//!
//! An exiting thread goes over its keys, thread-locals among them, in rounds. One key of ours sets
//! itself again until the last round. `pthread_kill` would not do: on Apple's systems it reports a
//! thread as gone before the first round.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, ptr};

use once_cell::race::OnceBox;

use super::check_code;

/// `PTHREAD_DESTRUCTOR_ITERATIONS`.
const ROUNDS: u8 = 4;

struct Countdown {
    key: libc::pthread_key_t,
    rounds_left: AtomicU8,
}

impl Countdown {
    fn leave_for_next_round(self: Arc<Self>) {
        // SAFETY: the key is never deleted, and gets the pointer that its destructor expects.
        unsafe { libc::pthread_setspecific(self.key, Arc::into_raw(self).cast()) };
    }

    unsafe extern "C" fn count_round(this: *mut c_void) {
        // SAFETY: the key holds only what `leave_for_next_round` gave it, and gives that up here.
        let this = unsafe { Arc::<Self>::from_raw(this.cast()) };
        if this.rounds_left.fetch_sub(1, Relaxed) > 1 {
            this.leave_for_next_round();
        }
    }
}

pub(super) struct ExitWatch(Arc<Countdown>);

impl ExitWatch {
    /// Also returns what the thread must run.
    pub(super) fn around(body: impl FnOnce()) -> io::Result<(Self, impl FnOnce())> {
        static KEY: OnceBox<libc::pthread_key_t> = OnceBox::new();
        let key = *KEY.get_or_try_init(|| {
            let mut key = Box::new(0);
            // SAFETY: writes one key.
            check_code(unsafe { libc::pthread_key_create(&mut *key, Some(Countdown::count_round)) })
                .map(|()| key)
        })?;
        let countdown = Arc::new(Countdown { key, rounds_left: AtomicU8::new(ROUNDS) });
        Ok((Self(Arc::clone(&countdown)), move || {
            countdown.leave_for_next_round();
            body();
        }))
    }

    /// Returns whether the thread is now joined. May wait for the system's own last steps.
    ///
    /// # Safety
    ///
    /// It must be joinable.
    pub(super) unsafe fn try_join(&self, thread: libc::pthread_t) -> bool {
        // SAFETY: by the caller's promise.
        self.0.rounds_left.load(Relaxed) == 0
            && unsafe { libc::pthread_join(thread, ptr::null_mut()) } == 0
    }
}
