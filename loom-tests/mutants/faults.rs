//! For each model, a fault in the logic that it is there to catch.

use crate::Mutant;
use crate::scratch::{Scratch, short};

/// The model, the file, the text to replace, and the fault to put there.
#[rustfmt::skip]
const FAULTS: &[[&str; 4]] = &[
    ["two_claimers_and_one_slot", "table/gate.rs", ">= capacity(entry)", "> capacity(entry)"],
    ["hand_off_against_parking", "slot/state.rs", "self.wake_if_parked(old);\n        old.is_parked()", "old.is_parked()"],
    ["a_name_against_the_job_before", "runtime/worker.rs", "slot.load_acquire();", ""],
    ["a_slot_reused_before_its_release", "slot/state.rs", "!seen.is_idle() || ", ""],
    ["growth_and_a_failed_spawn", "runtime/acquire.rs", "shared.release();\n            shared.watchers", "shared.watchers"],
    ["shrink_against_start", "table/gate.rs", "entry & !CAPACITY | new", "new"],
    ["a_new_segment_against_start", "pool.rs", "shared.table.prepare_resize(capacity, new);", ""],
    ["the_hint_bitmap", "table/mod.rs", "if !is_hidden", "if false"],
    ["two_scans_and_two_idle_workers", "permit.rs", "seat.hint_idle(", "drop("],
    ["hiding_reaches_the_worker_that_finishes", "slot/state.rs", "old.0 | HIDDEN", "old.0"],
    ["a_leaver_reaches_the_worker_that_moves_in", "slot/state.rs", "old.is_empty() && ", ""],
    ["an_errand_reaches_its_permit", "slot/state.rs", "!(CHORE | PARKED)", "!PARKED"],
    ["a_waiter_reaches_the_releaser", "table/gate.rs", "fetch_or(WAITING", "fetch_or(0"],
    ["a_watcher_reaches_the_finisher", "slot/counters.rs", "fetch_or(WATCHED", "fetch_or(0"],
    ["a_finisher_reaches_the_watcher", "slot/counters.rs", "JOB >= self.0", "JOB + 1 >= self.0"],
    ["a_straggler_reaches_join_all", "slot/counters.rs", " && finished % JOB < STRAGGLER", ""],
    ["a_leaver_reaches_shutdown", "runtime/exits.rs", "== 0", "<= 1"],
    ["join_all_against_completion", "runtime/worker.rs", "if has_watchers", "if false"],
    ["two_jobs_in_join_all", "runtime/drain.rs", "shared.watchers.wake_all(&shared.panics);", ""],
    ["start_against_shutdown", "runtime/drain.rs", "!slot.load_acquire().is_reserved()", "slot.load_acquire().is_idle()"],
    ["growth_against_shutdown", "table/mod.rs", "self.reach.fetch_or(SEALED, Relaxed);", ""],
    ["retirement_against_shutdown", "runtime/drain.rs", "shared.exits.is_quiet()", "true"],
    ["a_dropped_permit_against_closing", "slot/state.rs", "if old.is_closed()", "if false"],
    ["claim_against_the_retirement_pass", "runtime/retire.rs", "shared.worker_count.enter(&shared.keeper);", ""],
    ["taking_back_a_retiring_slot", "slot/mod.rs", "Snapshot::is_retiring", "|_| true"],
    ["two_passes_keep_the_minimum", "runtime/worker_count.rs", "allocated > self.min as isize", "true"],
    ["the_keepers_wake_up", "runtime/worker_count.rs", "keeper.ring();", ""],
    ["growth_by_the_keeper_against_closing", "runtime/acquire.rs", "recv().map_err(|_| Refusal::Closed)?", "recv().unwrap()"],
    ["refill_against_a_claim", "runtime/keeper.rs", "newcomer.dismiss()", "drop(newcomer)"],
    ["a_discarded_worker_against_its_successor", "runtime/worker.rs", "self.shared.worker_count.decrement();", ""],
    ["an_errand_against_the_job_after", "runtime/worker.rs", "slot.finish_errand(ran)", "slot.finish(ran).0"],
    ["the_gate_orders_its_users", "table/gate.rs", ">= capacity(entry)", "> capacity(entry)"],
    ["the_gate_never_refuses_falsely", "table/gate.rs", "if is_full(exit)", "if true"],
    ["the_gate_passes_on_what_it_remembers", "table/gate.rs", "store(exit,", "store(exit + ONE,"],
    ["one_wake_up_against_a_lock_holder", "sync/wait_list.rs", "self.deliver(panics);\n        result", "result"],
    ["all_wake_ups_against_a_lock_holder", "sync/wait_list.rs", "sys::fence(SeqCst);", ""],
    ["one_wake_up_against_a_delivery", "sync/wait_list.rs", "fetch_add(1", "fetch_or(1"],
    ["all_wake_ups_against_a_delivery", "sync/wait_list.rs", "fetch_or(ALL", "fetch_or(1"],
    ["a_new_capacity_comes_with_its_segment", "table/mod.rs", "segment.end() < new", "segment.end() + 1 < new"],
    ["a_former_capacity_comes_with_its_segment", "table/mod.rs", "fetch_max(old", "fetch_max(0"],
    ["a_used_slot_comes_with_its_segment", "table/mod.rs", "fetch_max(start", "fetch_max(start - 1"],
    ["a_parcel_goes_to_one_side", "sync/once_slot.rs", "& CLOSED == 0", "< u32::MAX"],
    ["a_swap_cell_hands_over_whole_values", "sync/swap_cell.rs", "swap(new,", "swap(ptr::null_mut(),"],
    ["the_bell_shows_why_it_rang", "sync/notify.rs", "!self.rung.swap(true", "self.rung.swap(true"],
    ["a_result_against_its_handles_drop", "sync/once_slot.rs", "& CLOSED == 0", "< u32::MAX"],
    ["a_joined_handles_slot_is_free", "runtime/worker.rs", "let has_reserver = shared.gate.release();\n        let joiner = count_down(&signal);", "let (joiner, has_reserver) = (count_down(&signal), shared.gate.release());"],
    ["the_end_of_a_scope", "scope.rs", "wait(shared.spin, None)", "is_open()"],
    ["a_scoped_job_starts_another", "sync/latch.rs", "load(Acquire) < ONE", "load(Acquire) <= ONE"],
    ["a_waiter_against_a_finishing_job", "reservation.rs", "flag_waiting();\n        self.attempt()", "flag_waiting(); Poll::Pending"],
    ["a_waiter_against_a_dropped_permit", "runtime/shared.rs", "self.keeper.ring();", ""],
    ["a_waiter_against_added_capacity", "pool.rs", "change > 0", "false"],
    ["a_waiter_against_closing", "runtime/drain.rs", "shared.reservers.wake_all(&shared.panics);", ""],
    ["a_cancelled_waiter", "reservation.rs", "if self.leave()", "if self.leave() && false"],
];

pub fn mutants(scratch: &Scratch) -> Vec<Mutant> {
    let mut models: Vec<_> = scratch.models.iter().map(|model| short(model)).collect();
    let mut planted: Vec<_> = FAULTS.iter().map(|[model, ..]| *model).collect();
    models.sort_unstable();
    planted.sort_unstable();
    assert_eq!(models, planted, "each model needs one fault");
    let plant = |&[model, file, sound, faulty]: &[&'static str; 4]| {
        let source = scratch.read(file);
        assert_eq!(source.matches(sound).count(), 1, "{file} must have `{sound}` once");
        Mutant {
            description: format!("{model}, in {file}"),
            file: file.to_owned(),
            text: source.replace(sound, faulty),
            model: Some(model),
            may_survive: false,
        }
    };
    FAULTS.iter().map(plant).collect()
}
