//! Happens-before edges that the arguments in `docs/design.md` rest on, each on its part alone.
//!
//! Without most of these, two read-modify-writes on another word could swap. Loom cannot show that,
//! as it orders them the way it runs them, so plain data stands in for the other word.

use super::*;
use crate::runtime::exits::Exits;
use crate::slot::counters::{JobCounters, JobSeq};
use crate::slot::state::{Hint, Intent, Posting, State};
use crate::table::gate::Gate;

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

fn state_with(posting: Posting) -> State {
    let state = State::new();
    assert!(state.install_worker().is_some() && state.claim_idle(Intent::Reserve).is_ok());
    state.post(Intent::Reserve, posting);
    state
}

#[test]
fn hiding_reaches_the_worker_that_finishes() {
    carries_data(
        || state_with(Posting::Job),
        |state| _ = state.hide(),
        |state| state.finish() == Hint::MustRestore,
    );
}

#[test]
fn a_leaver_reaches_the_worker_that_moves_in() {
    carries_data(
        || state_with(Posting::Job),
        |state| _ = state.vacate(|_| true),
        |state| state.install_worker().is_some(),
    );
}

#[test]
fn an_errand_reaches_its_permit() {
    carries_data(
        || state_with(Posting::Errand),
        State::finish_errand,
        |state| !state.load_acquire().is_chore(),
    );
}

#[test]
fn a_waiter_reaches_the_releaser() {
    carries_data(|| Gate::new(1), Gate::flag_waiting, Gate::release);
}

fn first_turn() -> JobSeq {
    JobCounters::new().unfinished(|| 1).unwrap()
}

#[test]
fn a_watcher_reaches_the_finisher() {
    carries_data(
        JobCounters::new,
        |counters| _ = counters.watch(first_turn()),
        |counters| counters.finish(false),
    );
}

#[test]
fn a_finisher_reaches_the_watcher() {
    carries_data(
        JobCounters::new,
        |counters| _ = counters.finish(false),
        |counters| counters.watch(first_turn()),
    );
}

/// The second job's finish must not pass for that of the first, whose worker was discarded.
#[test]
fn a_straggler_reaches_join_all() {
    let overtaken = || {
        let counters = JobCounters::new();
        counters.note_straggler();
        assert!(!counters.finish(false));
        counters
    };
    carries_data(
        overtaken,
        |counters| _ = counters.finish(true),
        |counters| counters.is_finished(first_turn()),
    );
}

#[test]
fn a_leaver_reaches_shutdown() {
    let in_transit = || {
        let exits = Exits::default();
        exits.begin_transit();
        exits
    };
    carries_data(in_transit, Exits::end_transit, Exits::is_quiet);
}
