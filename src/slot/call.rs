//! A call: a closure that a claimer runs on its worker, and after which it keeps the claim.
//!
//! The claimer posts the call. The worker marks it as begun, runs it and clears it, unless the
//! claimer takes it back before it has begun. Each of these is one update of the state word. The
//! claimer does not return before the call is over, so the closure may borrow from its frame. The
//! worker never touches that frame again: its wake-up goes to the slot.

use super::{Claim, Holding, Slot, Task, WorkerToken, run_detached};
use crate::sync::panics::Panics;
use crate::sync::{Time, spin};
use crate::sys::process::fork_count;

/// Dropping this waits for the call. Only a reference to it leaves this file, so that is certain.
pub(crate) struct PostedCall<'a> {
    slot: &'a Slot,
    spin: &'a spin::Policy,
    fork_count: usize,
}

impl PostedCall<'_> {
    /// Succeeds unless the worker has begun.
    #[inline]
    pub(crate) fn take_back(&self) -> bool {
        self.slot.state.take_call_back().inspect(|old| old.note_awake(self.spin)).is_some()
    }

    /// Returns false in the child of a `fork`, if the call was unfinished then.
    #[inline]
    pub(crate) fn wait(&self) -> bool {
        let is_over = || !self.slot.state.load_acquire().has_call();
        if fork_count() != self.fork_count {
            return is_over();
        }
        self.spin.spin_as_caller(Time::NEVER, is_over);
        while !is_over() {
            self.slot.state.park_during_call();
        }
        true
    }
}

impl Drop for PostedCall<'_> {
    #[inline]
    fn drop(&mut self) {
        self.wait();
    }
}

impl Slot {
    /// Posts `call`, runs `meanwhile`, and waits until the call is over or taken back. In that case
    /// it is forgotten, so it should own nothing.
    #[inline]
    pub(crate) fn call<T>(
        &self,
        claim: &mut Claim<impl Holding>,
        spin: &spin::Policy,
        call: impl FnOnce() + Send,
        meanwhile: impl FnOnce(&PostedCall<'_>) -> T,
    ) -> T {
        self.check(&claim.right);
        // SAFETY: the task consumes `call`. Dropping `posted` ends only once that has happened or
        // can no longer happen, and nothing can unwind between the posting and its making.
        let task = unsafe { Task::borrowing(call, run_detached) };
        // SAFETY: rule 1. The claim is this slot's, and is borrowed until the call is over.
        self.cell.with_mut(|cell| unsafe { (*cell).put(task) });
        self.wake_if_parked(self.state.post_call(), spin);
        let posted = PostedCall { slot: self, spin, fork_count: fork_count() };
        meanwhile(&posted)
    }

    /// For the worker: runs the posted call, if it is still there.
    #[inline]
    pub(crate) fn run_call(
        &self,
        token: &mut WorkerToken,
        spin: &spin::Policy,
        panics: &Panics,
        now: Time,
    ) {
        self.check(&token.0);
        if let Some(old) = self.state.begin_call() {
            old.note_awake(spin);
            self.started_at.set(now);
            // SAFETY: rule 2. The claimer keeps out of the cell until `finish_call`.
            self.cell.with_mut(|cell| unsafe { (*cell).run(panics) });
            self.started_at.set(Time::NEVER);
            self.state.finish_call();
        }
    }
}
