//! Single parts. In a whole pool, a neighbour's ordering can stand in for a missing one of theirs.

use super::*;
use crate::gate::Gate;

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
