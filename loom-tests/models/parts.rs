//! Single parts. In a whole pool, a neighbour's ordering can stand in for a missing one of theirs.

use std::task::{Wake, Waker};

use super::*;
use crate::slot::state::Intent;
use crate::sync::notify::Notify;
use crate::sync::once_slot::OnceSlot;
use crate::sync::panics::Panics;
use crate::sync::swap_cell::SwapCell;
use crate::sync::wait_list::WaitList;
use crate::sync::waiter::Waiter;
use crate::sys::AtomicBool;
use crate::table::gate::Gate;
use crate::table::{Scan, Table};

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

/// Notes that it was woken, and reads what the notifier wrote first.
struct Reader(Data, std::sync::atomic::AtomicBool);

impl Wake for Reader {
    fn wake(self: Arc<Self>) {
        self.1.store(self.0.get() == 1, Relaxed);
    }
}

/// A second waiter holds the lock while the first is to be woken. The outcome is whether the holder
/// was left to do it.
fn a_notifier_against_a_holder(notify: fn(&WaitList, &Panics)) {
    check([false, true], move || {
        let shared = Arc::new((WaitList::default(), Panics::new(None)));
        let reader = Arc::new(Reader(Data::default(), false.into()));
        let mut first = shared.0.place(&shared.1);
        first.enter(Waiter::Task(Arc::clone(&reader).into()));
        let hold = |(list, panics): &(WaitList, Panics)| {
            list.place(panics).enter(Waiter::Task(Waker::noop().clone()));
        };
        let ((), was_left) = race(&shared, hold, |(list, panics)| {
            reader.0.bump();
            notify(list, panics);
            !reader.1.load(Relaxed)
        });
        assert!(reader.1.load(Relaxed), "the wake-up is lost");
        was_left
    });
}

#[test]
fn one_wake_up_against_a_lock_holder() {
    a_notifier_against_a_holder(WaitList::wake_one);
}

#[test]
fn all_wake_ups_against_a_lock_holder() {
    a_notifier_against_a_holder(WaitList::wake_all);
}

/// A delivery that is under way picks up a second wake-up. The outcome is whether it did.
fn a_notifier_against_a_delivery(notify: fn(&WaitList, &Panics)) {
    check([false, true], move || {
        let shared = Arc::new((WaitList::default(), Panics::new(None)));
        let reader = Arc::new(Reader(Data::default(), false.into()));
        let [mut first, mut second] = [(); 2].map(|()| shared.0.place(&shared.1));
        first.enter(Waiter::Task(Waker::noop().clone()));
        second.enter(Waiter::Task(Arc::clone(&reader).into()));
        shared.0.owe_one();
        let write = reader.0.job();
        let write_and_notify = move |(list, panics): &(WaitList, Panics)| {
            write();
            notify(list, panics);
        };
        let ((), was_picked_up) = race(&shared, write_and_notify, |(list, panics)| {
            list.deliver(panics);
            reader.1.load(Relaxed)
        });
        shared.0.deliver(&shared.1);
        assert!(reader.1.load(Relaxed), "the second wake-up is lost");
        was_picked_up
    });
}

#[test]
fn one_wake_up_against_a_delivery() {
    a_notifier_against_a_delivery(|list, _| list.owe_one());
}

#[test]
fn all_wake_ups_against_a_delivery() {
    a_notifier_against_a_delivery(WaitList::wake_all);
}

/// Runs `grow` against `look` on a table whose one slot is taken. Whoever learns of a second slot
/// must find its segment. The outcome is whether `look` did.
fn growth_against_a_look(grow: fn(&Gate, &Table), look: fn(&Gate, &Table) -> bool) {
    check([false, true], move || {
        let shared = Arc::new((Gate::new(1), Table::new(0, 1)));
        assert!(claims(&shared.1, 1));
        race(&shared, move |(gate, table)| grow(gate, table), |(gate, table)| look(gate, table)).1
    });
}

fn claims(table: &Table, capacity: usize) -> bool {
    table.claim_vacant(Scan::Plain, Intent::Reserve, capacity).is_some()
}

#[test]
fn a_new_capacity_comes_with_its_segment() {
    let grow = |gate: &Gate, table: &Table| {
        table.prepare_resize(1, 2);
        assert!(gate.resize(1, 2));
    };
    growth_against_a_look(grow, |gate, table| claims(table, gate.capacity()));
}

#[test]
fn a_former_capacity_comes_with_its_segment() {
    let grow_and_shrink = |_: &Gate, table: &Table| {
        table.prepare_resize(1, 2);
        table.prepare_resize(2, 1);
    };
    growth_against_a_look(grow_and_shrink, |_, table| claims(table, 1));
}

#[test]
fn a_used_slot_comes_with_its_segment() {
    let grow_and_claim = |_: &Gate, table: &Table| {
        table.prepare_resize(1, 2);
        assert!(claims(table, 2));
    };
    growth_against_a_look(grow_and_claim, |_, table| {
        table.used_slots().any(|seat| seat.index() == 1)
    });
}

/// The outcome is whether the receiver got the value.
#[test]
fn a_parcel_goes_to_one_side() {
    check([false, true], || {
        let (returned, received) =
            race(&Arc::new(OnceSlot::empty()), |parcel| parcel.put(7), OnceSlot::close);
        assert_eq!(returned.xor(received), Some(7));
        received.is_some()
    });
}

/// The outcome is whether we came second.
#[test]
fn a_swap_cell_hands_over_whole_values() {
    check([false, true], || {
        let swap = |cell: &SwapCell<Data>| {
            let own = Data::default();
            own.bump();
            cell.swap(Some(own)).map(|other| assert_eq!(other.get(), 1)).is_some()
        };
        let (theirs, ours) = race(&Arc::default(), swap, swap);
        assert_ne!(theirs, ours);
        ours
    });
}

/// A second ring finds the bell already rung, and wakes nobody. The outcome is how many waits it
/// took to see the reason for it.
#[test]
fn the_bell_shows_why_it_rang() {
    check([1, 2], || {
        let shared = Arc::new((Notify::for_this_thread(), AtomicBool::new(false)));
        shared.0.ring();
        let ring = |(bell, reason): &(Notify, AtomicBool)| {
            reason.store(true, Relaxed);
            bell.ring();
        };
        let ((), waits) = race(&shared, ring, |(bell, reason)| {
            (1..).find(|_| {
                bell.wait(None);
                reason.load(Relaxed)
            })
        });
        waits.unwrap()
    });
}
