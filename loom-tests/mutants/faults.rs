//! For each model, a fault in the logic that it is there to catch.

use crate::{Check, Mutant, scratch};

/// The model, the file, some text that is there once, the next expression after that to replace,
/// and the fault to put in its place.
#[rustfmt::skip]
const FAULTS: &[[&str; 5]] = &[
    // claims
    ["two_claimers_and_one_slot", "table/gate.rs", "fn enter", "free(exit) <= 0", "free(exit) < 0"],
    ["hand_off_against_parking", "slot/mod.rs", "fn wake(", "self.state.wake_if_parked(old)", "()"],
    ["a_name_against_the_job_before", "runtime/worker.rs", "fn run_job", "slot.load_acquire()", "word"],
    ["a_slot_reused_before_its_release", "slot/state.rs", "fn claim<", "!seen.is_idle()", "false"],
    ["shrink_against_start", "table/gate.rs", "fn set_capacity", "entry & !CAPACITY", "0"],
    ["the_hint_bitmap", "table/mod.rs", "fn hide", "!is_hidden", "false"],
    ["two_scans_and_two_idle_workers", "runtime/shared.rs", "fn release_slot", "at.restore_hint(idle)", "()"],
    ["taking_a_sleeper_against_a_scan", "runtime/shared.rs", "fn release_slot", "at.restore_hint(idle)", "if at.index() == 0 { at.restore_hint(idle) }"],
    ["two_calls_that_mark_their_slots", "runtime/acquire.rs", "fn claim_admitted", "search(shared, growth)", "Err(Refusal::NoIdleWorker)"],
    // edges
    ["hiding_reaches_the_worker_that_finishes", "slot/state.rs", "fn hide", "HIDDEN", "0"],
    ["a_leaver_reaches_the_keeper", "slot/state.rs", "fn begin_creating", "old.is_empty()", "true"],
    ["a_watcher_reaches_the_finisher", "slot/counters.rs", "fn watch", "WATCHED", "0"],
    ["a_finisher_reaches_the_watcher", "slot/counters.rs", "fn is_finished_in", "finished / JOB", "finished / JOB + 1"],
    ["a_discarded_worker_reaches_join_all", "slot/counters.rs", "fn is_finished_in", "finished % JOB", "0"],
    // ending
    ["join_all_against_completion", "runtime/worker.rs", "fn announce_end", "shared.job_finished.notify()", "()"],
    ["two_jobs_in_join_all", "runtime/join_all.rs", "fn has_been_in_join_all", "self.at.details().joins.load(Relaxed)", "self.joins"],
    ["start_against_shutdown", "runtime/threads.rs", "fn is_held_by_permit", "at.slot().load_acquire().is_reserved()", "at.slot().load_acquire().has_job()"],
    ["retirement_against_shutdown", "runtime/threads.rs", "fn is_held_by_permit", "at.slot().load_acquire().is_reserved()", "at.slot().load_acquire().is_empty()"],
    ["a_dropped_permit_against_closing", "slot/state.rs", "fn make_idle", "old.is_closed()", "false"],
    ["the_keepers_join_against_shutdown", "runtime/shutdown.rs", "on a timer", "shared.keeper.notify()", "()"],
    ["an_exiting_worker_against_its_successors_permit", "runtime/threads.rs", "fn is_held_by_permit", "self.is_latest_in(at)", "true"],
    ["a_timed_shutdown_against_the_last_exit", "runtime/threads.rs", "fn try_join", "handle.is_none()", "true"],
    // growth
    ["a_request_against_closing", "runtime/growth.rs", "let is_over", "shared.gate.is_closed()", "false"],
    ["growth_against_shutdown", "runtime/threads.rs", "fn spawn_worker", "shared.gate.is_closed()", "false"],
    ["two_requests_at_once", "sync/event.rs", "fn notify", "sys::futex_wake_all(&self.0)", "sys::futex_wake_one(&self.0)"],
    ["a_request_against_its_timeout", "runtime/acquire.rs", "fn search", "shared.gate.release()", "false"],
    ["a_request_against_a_failed_spawn", "slot/mod.rs", "fn install_worker", "self.state.vacate(|_| true)", "true"],
    ["a_request_against_a_waking_keeper", "runtime/keeper.rs", "fn run(", "shared.keeper.wait(seen, due)", "shared.keeper.wait(shared.keeper.seen(), due)"],
    // housekeeping
    ["claim_against_the_retirement_pass", "runtime/lifecycle.rs", "fn remove", "count.fetch_add(1, Relaxed)", "0"],
    ["taking_back_a_retiring_worker", "slot/mod.rs", "fn leave", "self.state.vacate(Snapshot::is_retiring)", "self.state.vacate(|_| true)"],
    ["two_passes_keep_the_minimum", "runtime/lifecycle.rs", "fn remove", "count > floor", "true"],
    ["the_keepers_timer_against_a_failed_retirement", "runtime/lifecycle.rs", "fn remove", "shared.keeper.notify()", "()"],
    ["a_discarded_worker_against_its_replacement", "runtime/lifecycle.rs", "fn discard", "Time::NEVER", "Time::LONG_AGO"],
    ["a_call_against_the_job_after", "slot/state.rs", "fn finish_call", "sys::futex_wake_one(&self.0)", "()"],
    // parking
    ["a_timed_park_against_a_post", "slot/state.rs", "fn park(", "old.order().is_none()", "true"],
    ["a_timed_park_against_a_retirement", "slot/state.rs", "fn retire", "self.wake_if_parked(old)", "()"],
    ["a_timed_park_against_closing", "slot/state.rs", "fn close", "old.is_idle()", "false"],
    ["a_park_against_a_nudge", "slot/state.rs", "fn park(", "old.has(NUDGED)", "false"],
    // parts
    ["the_gate_orders_its_users", "table/gate.rs", "fn enter", "free(exit) <= 0", "free(exit) < 0"],
    ["the_gate_never_refuses_falsely", "table/gate.rs", "fn enter", "free(exit) <= 0", "true"],
    ["the_gate_passes_on_what_it_remembers", "table/gate.rs", "exit_seen.store(", "exit", "exit + ONE"],
    ["the_gate_passes_on_what_a_leader_saw", "table/gate.rs", "fn refresh", "self.load_exit()", "self.load_exit() + ONE"],
    ["a_new_capacity_comes_with_its_slots", "table/mod.rs", "len.fetch_max(", "capacity", "0"],
    ["a_vacant_slot_comes_with_its_segment", "table/mod.rs", "fn extend_to", "segment.end() < capacity", "false"],
    ["a_used_slot_comes_with_its_segment", "table/mod.rs", "reach.fetch_max(", "index + 1", "*index"],
    ["a_value_goes_to_one_side", "sync/once_slot.rs", "fetch_or(FILLED, Release) &", "CLOSED", "0"],
    ["an_event_shows_its_reason", "sync/event.rs", "fn wait(", "word | SLEEPING == asleep", "true"],
    ["a_latch_against_its_polls", "sync/latch.rs", "fn poll", "HAS_WAKER", "0"],
    // resizing
    ["a_resize_against_a_retirement_pass", "runtime/lifecycle.rs", "fn note_left", "shared.keeper.notify()", "()"],
    ["a_lower_minimum_against_a_refill", "runtime/shared.rs", "fn resize", "min != old_min", "min > old_min"],
    ["a_higher_minimum_against_a_refill", "runtime/shared.rs", "fn resize", "min != old_min", "old_min == 0"],
    ["a_spare_against_a_retirement_pass", "runtime/lifecycle.rs", "fn floor(", "shared.gate.occupancy().used", "0"],
    ["a_spare_against_closing", "runtime/threads.rs", "fn spawn_worker", "shared.gate.is_closed()", "false"],
    ["a_spare_against_a_start", "runtime/worker.rs", "fn work", "lifecycle::replace_spares(shared)", "()"],
    // results
    ["a_result_against_its_handles_drop", "sync/once_slot.rs", "fn put", "self.state.fetch_or(FILLED, Release)", "0"],
    ["a_joined_handles_slot_is_free", "runtime/worker.rs", "fn work", "self.announce_end(at, signal, shared.release_slot(at, became_idle), false)", "self.announce_end(at, signal, false, false); _ = shared.release_slot(at, became_idle)"],
    ["the_end_of_a_scope", "scope.rs", "fn run<", "Time::NEVER", "Time::LONG_AGO"],
    ["a_scoped_job_starts_another", "sync/latch.rs", "fn is_open", "ONE", "2 * ONE"],
    // sharing
    ["taking_an_offer_back_against_the_worker", "slot/state.rs", "fn take_call_back", "old.0 & CALL == CALL_POSTED", "old.has_call()"],
    ["the_last_item_against_the_callers_return", "slot/call.rs", "fn wait", "self.slot.state.load_acquire().has_call()", "false"],
    ["a_panic_on_the_caller", "for_each.rs", "fn share", "panics::catch(|| self.take_items(from))", "Ok(self.take_items(from))"],
    ["a_panic_on_the_worker", "for_each.rs", "fn share", "panics::catch(|| self.take_items(from))", "Ok(self.take_items(from))"],
    ["a_panic_on_both_sides", "sync/once_slot.rs", "fn put", "self.state.fetch_or(CLAIMED, Relaxed)", "self.state.fetch_or(CLAIMED, Relaxed) & CLOSED"],
    ["an_offer_against_closing", "slot/state.rs", "fn give_back", "CLOSED", "0"],
    ["an_offer_that_a_worker_passes_on", "for_each.rs", "fn share", "acquire::give_back(self.shared, claim)", "if offers == 1 { acquire::give_back(self.shared, claim) }"],
    // stopping
    ["a_stop_request_against_the_jobs_sleep", "stop.rs", "fn request", "at.details().stop_requested.notify()", "()"],
    ["closing_against_the_jobs_sleep", "table/mod.rs", "fn close", "at.details().stop_requested.notify()", "()"],
    ["a_stop_request_against_the_next_job", "stop.rs", "fetch_max(", "current", "at.slot().counters.current_job()"],
    ["an_async_shutdown_against_the_last_exit", "runtime/shutdown.rs", "fn wake_if_done", "done.count_down_and_wake()", "_ = done.count_down()"],
    ["an_async_shutdown_against_a_permits_job", "runtime/threads.rs", "fn is_held_by_permit", "at.slot().load_acquire().is_reserved()", "!at.slot().load_acquire().is_empty()"],
    // waiting
    ["a_waiter_against_a_finishing_job", "table/gate.rs", "exit.word.fetch_or(", "WAITING", "0"],
    ["a_waiter_against_a_dropped_permit", "runtime/line/mod.rs", "fn serve_on_keeper", "shared.keeper.notify()", "()"],
    ["a_waiter_against_added_capacity", "runtime/shared.rs", "fn resize", "self.line.serve(self)", "()"],
    ["a_waiter_against_closing", "runtime/shutdown.rs", "fn close", "shared.line.serve(shared)", "()"],
    ["a_cancelled_waiter", "runtime/line/mod.rs", "fn leave", "self.unlock(shared, queue)", "drop(queue)"],
    ["serving_the_line_against_a_lock_holder", "runtime/line/mod.rs", "fn unlock(", "self.serve_if_asked(shared)", "()"],
    ["a_new_call_may_overtake_a_recent_waiter", "runtime/line/mod.rs", "fn poll", "shared.gate.admit_waiter()", "shared.gate.admit_waiter().or(Ok(()))"],
    ["a_new_call_never_overtakes_a_due_waiter", "table/gate.rs", "fn enter", "self.is_waiter_due()", "false"],
    ["no_false_refusal_during_a_waiters_turn", "table/gate.rs", "fn enter", "(entry ^ waiters) & WAITER_PARITY", "0"],
    ["a_lapse_against_a_late_poll", "runtime/line/mod.rs", "fn keep", "self.unlock(shared, queue)", "queue.to_wake.clear(); self.unlock(shared, queue)"],
    ["two_calls_against_the_bound_on_waiters", "runtime/line/mod.rs", "fn begin_wait", "count < max_waiters", "count <= max_waiters"],
    ["a_waiter_that_leaves_against_the_bound", "runtime/line/mod.rs", "fn end_wait", "gave_up.into()", "0"],
];

pub fn assert_one_for_each<'a>(models: impl Iterator<Item = &'a str>) {
    let mut models: Vec<_> = models.collect();
    let mut planted: Vec<_> = FAULTS.iter().map(|[model, ..]| *model).collect();
    models.sort_unstable();
    planted.sort_unstable();
    assert_eq!(models, planted, "each model needs one fault");
}

pub fn mutants() -> impl Iterator<Item = Mutant> {
    FAULTS.iter().map(|&[model, file, anchor, sound, faulty]| {
        let source = scratch::source(file);
        assert_eq!(source.matches(anchor).count(), 1, "{file} must have `{anchor}` once");
        let after = source.find(anchor).unwrap() + anchor.len();
        let Some(distance) = source[after..].find(sound) else {
            panic!("{file} must have `{sound}` after `{anchor}`")
        };
        Mutant {
            description: format!("{model}, in {file}"),
            file: file.to_owned(),
            span: after + distance..after + distance + sound.len(),
            replacement: faulty.to_owned(),
            check: Check::Model(model),
        }
    })
}
