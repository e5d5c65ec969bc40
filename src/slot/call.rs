//! A call: a closure that a claimer runs on its worker, and after which it keeps the claim.
//!
//! The claimer posts the call and the worker marks it as begun, runs it and clears it, all on the
//! state word. The claimer does not return before that, so the closure may borrow from its frame.
//! The worker never touches that frame again: its wake-up goes to the slot.

use super::{Claim, Holding, Slot, Task, WorkerToken, run_detached};
use crate::sync::panics::Panics;
use crate::sync::{Time, spin};

impl Slot {
    /// Runs `call` on the worker, and waits for its result. Returns `None` if it panics.
    pub(crate) fn call<T: Send>(
        &self,
        claim: &mut Claim<impl Holding>,
        spin: &spin::Policy,
        call: impl FnOnce() -> T + Send,
    ) -> Option<T> {
        self.check(&claim.right);
        let mut result = None;
        let job = || result = Some(call());
        // SAFETY: the task consumes the job, and the loop below, which cannot unwind, outlasts it.
        let task = unsafe { Task::borrowing(job, run_detached) };
        // SAFETY: rule 1. The claim is this slot's, and is borrowed until the call is over.
        self.cell.with_mut(|cell| unsafe { (*cell).put(task) });
        if self.state.post_call() {
            spin::note_wake();
        }
        let is_over = || !self.state.load_acquire().has_call();
        spin.spin_as_caller(Time::NEVER, is_over);
        while !is_over() {
            self.state.park_during_call();
        }
        result
    }

    /// For the worker: runs the posted call, if it is still there.
    #[inline]
    pub(crate) fn run_call(&self, token: &mut WorkerToken, panics: &Panics) {
        self.check(&token.0);
        if self.state.begin_call() {
            // SAFETY: rule 2. The claimer keeps out of the cell until `finish_call`.
            self.cell.with_mut(|cell| unsafe { (*cell).run(panics) });
            self.state.finish_call();
        }
    }
}
