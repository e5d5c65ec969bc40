//! Single parts. In a whole pool, a neighbour's ordering can stand in for a missing one of theirs.

use super::*;
use crate::slot::Slot;
use crate::sync::{Event, Latch, OnceSlot, Time};
use crate::sys::AtomicBool;
use crate::table::{Gate, Table};

/// Whoever is admitted sees the work of the one whose place it took. The outcome is who got in.
#[test]
fn the_gate_orders_its_users() {
    check([(false, true), (true, false), (true, true)], || {
        let shared = Arc::new((Gate::new(1), Data::default()));
        let enter = |(gate, data): &(Gate, Data)| {
            let is_admitted = gate.admit().is_ok();
            if is_admitted {
                data.bump();
                assert!(!gate.release());
            }
            is_admitted
        };
        race(&shared, enter, enter)
    });
}

/// Two callers never fill a gate of two, however one's view of the two words lags. The outcome is
/// how many were in use after our admission.
#[test]
fn the_gate_never_refuses_falsely() {
    check([1, 2], || {
        let come_and_go = |gate: &Gate| {
            for _ in 0..2 {
                gate.admit().unwrap();
                assert!(!gate.release());
            }
        };
        let come = |gate: &Gate| {
            gate.admit().unwrap();
            gate.occupancy().used
        };
        race(&Arc::new(Gate::new(2)), come_and_go, come).1
    });
}

/// A caller can get in on a release that only another caller has read. The outcome is whether it
/// got in.
#[test]
fn the_gate_passes_on_what_it_remembers() {
    check([false, true], || {
        let shared = Arc::new((Gate::new(1), Data::default()));
        shared.0.admit().unwrap();
        let leave_and_return = |(gate, data): &(Gate, Data)| {
            data.bump();
            assert!(!gate.release());
            gate.admit().is_ok()
        };
        let enter = |(gate, data): &(Gate, Data)| gate.admit().map(|()| data.bump()).is_ok();
        let (theirs, ours) = race(&shared, leave_and_return, enter);
        assert_ne!(theirs, ours);
        ours
    });
}

/// A batch of freed slots also has the gate remember the releases, for a caller that then reads
/// none itself. The outcome is whether that caller got in.
#[test]
fn the_gate_passes_on_what_a_leader_saw() {
    check([false, true], || {
        let shared = Arc::new((Gate::new(1), Data::default()));
        shared.0.admit().unwrap();
        let leave = |(gate, data): &(Gate, Data)| {
            data.bump();
            assert!(!gate.release());
            gate.bring_batch(&Slot::new());
        };
        let enter = |(gate, data): &(Gate, Data)| gate.admit().map(|()| data.bump()).is_ok();
        let ((), is_in) = race(&shared, leave, enter);
        assert_eq!(shared.0.admit().is_ok(), !is_in);
        is_in
    });
}

/// Runs `grow` against `look` on a table of one slot. Whoever learns of a second slot must find its
/// segment. The outcome is whether `look` did.
fn growth_against_a_look(grow: fn(&Gate, &Table), look: fn(&Gate, &Table) -> bool) {
    check([false, true], move || {
        let shared = Arc::new((Gate::new(1), Table::new(1)));
        race(&shared, move |(gate, table)| grow(gate, table), |(gate, table)| look(gate, table)).1
    });
}

fn fills_second_slot(table: &Table) -> bool {
    table.fill_vacant(|at| (at.index() == 1).then_some(())).is_some()
}

#[test]
fn a_new_capacity_comes_with_its_slots() {
    let grow = |gate: &Gate, table: &Table| {
        table.extend_to(2);
        gate.set_capacity(2);
    };
    growth_against_a_look(grow, |gate, table| {
        (gate.capacity() == 2).then(|| assert!(fills_second_slot(table))).is_some()
    });
}

#[test]
fn a_vacant_slot_comes_with_its_segment() {
    growth_against_a_look(|_, table| table.extend_to(2), |_, table| fills_second_slot(table));
}

#[test]
fn a_used_slot_comes_with_its_segment() {
    let grow_and_fill = |_: &Gate, table: &Table| {
        table.extend_to(2);
        assert!(fills_second_slot(table));
    };
    growth_against_a_look(grow_and_fill, |_, table| table.used_slots().any(|at| at.index() == 1));
}

/// The outcome is whether the receiver got the value.
#[test]
fn a_value_goes_to_one_side() {
    check([false, true], || {
        let (returned, received) =
            race(&Arc::new(OnceSlot::empty()), |slot| slot.put(7), OnceSlot::close);
        assert_eq!(returned.xor(received), Some(7));
        received.is_some()
    });
}

/// The outcome is whether we slept.
#[test]
fn an_event_shows_its_reason() {
    check([false, true], || {
        let notify = |(event, reason): &(Event, AtomicBool)| {
            reason.store(true, Relaxed);
            event.notify();
        };
        let wait = |(event, reason): &(Event, AtomicBool)| {
            assert!(event.wait_until(Time::NEVER, || reason.load(Relaxed)));
            has_slept()
        };
        race(&Arc::default(), notify, wait).1
    });
}

/// The second poll replaces the first one's waker. The outcome is which poll found the latch open.
#[test]
fn a_latch_against_its_polls() {
    check([Some(0), Some(1), None], || {
        let (latch, data) = (Arc::new(Latch::new(1)), Data::default());
        let write = data.job();
        let open = |latch: &Latch| {
            write();
            latch.count_down_and_wake();
        };
        let mut task = Task::new(std::future::poll_fn(|context| {
            latch.poll(context.waker().clone()).map(|()| assert_eq!(data.get(), 1))
        }));
        let ((), ready) = race(&latch, open, |_| (0..2).find(|_| task.poll().is_some()));
        if ready.is_none() {
            task.output();
        }
        ready
    });
}
