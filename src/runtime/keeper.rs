//! The keeper: one thread per pool that does what no caller should have to.
//!
//! It holds the pool's thread settings and creates the workers that callers cannot, keeps the pool
//! at its minimum, runs the retirement pass, and wakes waiters on behalf of dropped permits.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crate::runtime::current::{self, Role};
use crate::runtime::retire;
use crate::runtime::shared::{Request, Shared};
use crate::runtime::worker;
use crate::sync::waiter::{self, Deadline};
use crate::sys::Receiver;

/// Keeps a tiny idle time from becoming a busy loop.
const SHORTEST_PERIOD: Duration = Duration::from_millis(1);
const REFILL_RETRY: Duration = Duration::from_millis(50);

/// Creates workers up to the minimum.
///
/// The thread comes first and the slot second. A slot held meanwhile would leave an admitted caller
/// without one, and passing the gate for it would refuse a caller falsely.
pub(crate) fn refill(shared: &Arc<Shared>) -> io::Result<()> {
    let worker_count = &shared.worker_count;
    for index in (0..worker_count.min).take_while(|_| worker_count.allocated() < worker_count.min) {
        let seat = shared.table.seat(index);
        let word = seat.slot().load_relaxed();
        if word.is_empty() && !word.is_closed() {
            let newcomer = worker::create(shared, index)?;
            match seat.install_worker() {
                Some(token) => newcomer.seat(shared, token),
                None => newcomer.dismiss(),
            }
        }
    }
    Ok(())
}

/// Runs until the pool is closed. Dropping `requests` then refuses those that are left.
pub(crate) fn run(shared: &Arc<Shared>, requests: Receiver<Request>) {
    current::set_role(shared.id, Role::Keeper);
    let worker_count = &shared.worker_count;
    // A worker that no clock reading has dated yet takes up to two periods longer to go.
    let period = (shared.config.idle_time / 4).max(SHORTEST_PERIOD);
    let mut next_pass: Deadline = None;
    while !shared.gate.is_closed() {
        shared.reservers.deliver(&shared.panics);
        while let Ok(Request { index, reply }) = requests.try_recv() {
            let sent = reply.send(worker::create(shared, index));
            assert!(sent.is_ok(), "a caller waits for its reply");
        }
        // There is nobody to tell of a failure, and the timer below retries.
        let _ = refill(shared);
        if waiter::has_passed(next_pass) {
            retire::pass(shared);
            next_pass = None;
        }
        let allocated = worker_count.allocated();
        next_pass = next_pass
            .or_else(|| waiter::deadline_in(period))
            .filter(|_| allocated > worker_count.min);
        let retry = waiter::deadline_in(REFILL_RETRY).filter(|_| allocated < worker_count.min);
        shared.keeper.wait(next_pass.or(retry));
    }
}
