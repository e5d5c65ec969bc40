//! A worker's timed sleep, on its slot alone. In a whole pool it comes only with spinning.

use super::*;
use crate::slot::state::State;
use crate::slot::{IfAsleep, Order, Posting, ToStart};
use crate::sync::Time;

fn idle() -> State {
    let state = State::new();
    assert!(state.begin_creating());
    let _ = state.install_worker();
    state
}

/// The first sleep runs out, and the second would not, so a lost wake-up shows as a deadlock. The
/// outcome is how many times the worker slept.
fn a_timed_park_against(order: fn(&State), is_expected: fn(Order) -> bool) {
    check([0, 1, 2], move || {
        script::with(|script| script.timeouts = 1);
        let wait = |state: &State| loop {
            match state.load_relaxed().order() {
                Some(order) => break is_expected(order),
                None => state.park(Time::after(MILLISECOND)),
            }
        };
        assert!(race(&Arc::new(idle()), order, wait).1);
        script::with(|script| script.sleepers.len().min(2))
    });
}

#[test]
fn a_timed_park_against_a_post() {
    let post = |state: &State| {
        assert!(state.claim::<ToStart>(IfAsleep::Take).is_ok());
        state.wake_if_parked(state.post::<ToStart>(Posting::Job));
    };
    a_timed_park_against(post, |order| matches!(order, Order::RunJob));
}

#[test]
fn a_timed_park_against_a_retirement() {
    a_timed_park_against(|state| assert!(state.retire()), |order| matches!(order, Order::Leave));
}

#[test]
fn a_timed_park_against_closing() {
    a_timed_park_against(State::close, |order| matches!(order, Order::Retire));
}

/// The worker comes back, and sees for how long it is to poll. The outcome is whether it slept.
#[test]
fn a_park_against_a_nudge() {
    check([false, true], || {
        let data = Data::default();
        let write = data.job();
        let nudge = |state: &State| {
            write();
            state.nudge();
        };
        let park = |state: &State| {
            state.park(Time::NEVER);
            assert_eq!(data.get(), 1);
            has_slept()
        };
        race(&Arc::new(idle()), nudge, park).1
    });
}
