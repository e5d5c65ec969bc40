//! Happens-before edges that the arguments in `docs/design.md` rest on, each on its part alone.
//!
//! Without most of these, two read-modify-writes on another word could swap. Loom cannot show that,
//! as it orders them the way it runs them, so plain data stands in for the other word.

use super::*;
use crate::slot::state::State;
use crate::slot::{IfAsleep, JobCounters, JobSeq, Posting, ToReserve};

/// Checks that whenever `receive` returns true, it sees what was done before `send`.
fn carries_data<P: Send + Sync + 'static>(make: fn() -> P, send: fn(&P), receive: fn(&P) -> bool) {
    check([false, true], move || {
        let data = Data::default();
        let write = data.job();
        let write_and_send = move |part: &P| {
            write();
            send(part);
        };
        let ((), seen) =
            race(&Arc::new(make()), write_and_send, |part| receive(part).then(|| data.get()));
        assert_ne!(seen, Some(0));
        seen.is_some()
    });
}

fn claimed() -> State {
    let state = State::new();
    assert!(state.begin_creating());
    let _ = state.install_worker();
    assert!(state.claim::<ToReserve>(IfAsleep::Take).is_ok());
    state
}

fn running() -> State {
    let state = claimed();
    let _ = state.post::<ToReserve>(Posting::Job);
    state
}

#[test]
fn hiding_reaches_the_worker_that_finishes() {
    carries_data(running, |state| _ = state.hide(), |state| state.finish_job().needs_hint);
}

#[test]
fn a_leaver_reaches_the_keeper() {
    carries_data(running, |state| _ = state.vacate(|_| true), State::begin_creating);
}

fn first_job() -> JobSeq {
    JobCounters::new().unfinished(|| 1).unwrap()
}

#[test]
fn a_watcher_reaches_the_finisher() {
    carries_data(
        JobCounters::new,
        |counters| _ = counters.watch(first_job()),
        |counters| counters.finish(false),
    );
}

#[test]
fn a_finisher_reaches_the_watcher() {
    carries_data(
        JobCounters::new,
        |counters| _ = counters.finish(false),
        |counters| counters.watch(first_job()),
    );
}

/// The second job's finish must not pass for that of the first, whose worker was discarded.
#[test]
fn a_discarded_worker_reaches_join_all() {
    let overtaken = || {
        let counters = JobCounters::new();
        counters.note_discarded_worker();
        assert!(!counters.finish(false));
        counters
    };
    carries_data(
        overtaken,
        |counters| _ = counters.finish(true),
        |counters| counters.is_finished(first_job()),
    );
}
