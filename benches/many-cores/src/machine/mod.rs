//! A machine whose threads are coroutines, each with a clock of its own.
//!
//! Before a thread does anything that others can see, it lets those that are behind it catch up. So
//! all such steps happen in the order of their times, and every run is the same.
#![allow(unsafe_code)]

mod caches;
pub mod cost;
mod scheduler;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::ptr;
use std::rc::Rc;
use std::sync::Mutex;

pub use caches::Access;
use caches::Caches;
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use fastrand::Rng;
use scheduler::{Scheduler, Thread, ThreadId};

const STACK_BYTES: usize = 256 << 10;

/// One bit for each core.
pub type CoreSet = u64;

pub fn core_set(cores: impl IntoIterator<Item = usize>) -> CoreSet {
    cores.into_iter().fold(0, |set, core| set | 1 << core)
}

/// What happened on one core.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub jobs: u64,
    /// From each job's call to its first step.
    pub dispatch_ticks: u64,
    pub transfers: u64,
    pub failed_cases: u64,
    pub wakes: u64,
}

struct Context {
    /// `None` while it runs, and once it has ended.
    coroutine: Option<Coroutine<(), (), ()>>,
    yielder: *const Yielder<(), ()>,
    locals: Vec<(usize, Rc<dyn Any>)>,
}

struct Machine {
    scheduler: Scheduler,
    caches: Caches,
    contexts: Vec<Context>,
    current: ThreadId,
    counted_time: Range<u64>,
    counts: Vec<Counts>,
}

impl Machine {
    fn thread(&mut self) -> &mut Thread {
        &mut self.scheduler.threads[self.current]
    }

    fn count(&mut self, amount: u64, which: impl FnOnce(&mut Counts) -> &mut u64) {
        let Thread { clock, core, .. } = *self.thread();
        *which(&mut self.counts[core]) += amount * u64::from(self.counted_time.contains(&clock));
    }

    fn add_thread(&mut self, allowed: CoreSet, now: u64, body: impl FnOnce() + 'static) {
        let stack = DefaultStack::new(STACK_BYTES).expect("room for a stack");
        let coroutine = Coroutine::with_stack(stack, |yielder: &Yielder<(), ()>, ()| {
            with(|machine| machine.contexts[machine.current].yielder = yielder);
            body();
            while let Some(local) = with(|machine| machine.contexts[machine.current].locals.pop()) {
                drop(local);
            }
            catch_up();
            with(|machine| machine.scheduler.leave_core(machine.current));
        });
        self.scheduler.add(allowed, now);
        self.contexts.push(Context {
            coroutine: Some(coroutine),
            yielder: ptr::null(),
            locals: Vec::new(),
        });
    }
}

thread_local! {
    static MACHINE: RefCell<Option<Machine>> = const { RefCell::new(None) };
}

#[inline]
fn with<R>(access: impl FnOnce(&mut Machine) -> R) -> R {
    MACHINE.with_borrow_mut(|machine| access(machine.as_mut().expect("inside `run`")))
}

/// Runs `main` and every thread that it starts to their ends. Returns each core's counts.
pub fn run(cores: usize, main: impl FnOnce() + 'static) -> Vec<Counts> {
    // The pool's statics would link two machines that ran at once, as in tests.
    static RUNNING: Mutex<()> = Mutex::new(());
    let _alone = RUNNING.lock();
    MACHINE.set(Some(Machine {
        scheduler: Scheduler::new(cores),
        caches: Caches::default(),
        contexts: Vec::new(),
        current: 0,
        counted_time: 0..0,
        counts: vec![Counts::default(); cores],
    }));
    with(|machine| machine.add_thread(core_set(0..cores), 0, main));
    while let Some(mut coroutine) = with(|machine| {
        machine.current = machine.scheduler.next()?;
        machine.contexts[machine.current].coroutine.take()
    }) {
        if coroutine.resume(()).as_yield().is_some() {
            with(|machine| machine.contexts[machine.current].coroutine = Some(coroutine));
        }
    }
    let Machine { contexts, counts, .. } = MACHINE.take().expect("set above");
    if contexts.iter().any(|context| context.coroutine.is_some()) {
        // Dropping a coroutine would run its destructors, with no machine under them.
        std::mem::forget(contexts);
        panic!("a thread sleeps for ever");
    }
    counts
}

fn suspend() {
    let yielder = with(|machine| machine.contexts[machine.current].yielder);
    // SAFETY: this runs on the current thread's coroutine, whose yielder lasts as long as it does.
    unsafe { &*yielder }.suspend(());
}

/// Returns once no other thread is behind this one.
#[inline]
fn catch_up() {
    let is_ahead = with(|machine| {
        let clock = machine.thread().clock;
        let is_ahead = clock > machine.scheduler.next_due();
        if is_ahead {
            machine.scheduler.act_at(machine.current, clock);
        }
        is_ahead
    });
    if is_ahead {
        suspend();
    }
}

/// Lets a thread that waits for this core have it.
pub fn give_way() {
    catch_up();
    if with(|machine| machine.scheduler.give_way(machine.current)) {
        suspend();
    }
}

pub fn now() -> u64 {
    with(|machine| machine.thread().clock)
}

/// Works for this long, without touching anything shared.
#[inline]
pub fn spend(ticks: u64) {
    let is_slice_over = with(|machine| {
        let thread = machine.thread();
        thread.clock += ticks;
        thread.clock >= thread.slice_end
    });
    if is_slice_over {
        give_way();
    }
}

/// Works for `ticks` and gets the line of `place`. No other thread runs between this call's return
/// and the next call into the machine.
#[inline]
pub fn touch<T>(place: *const T, access: Access, ticks: u64) {
    spend(ticks);
    // Most reads are polls, which can run a little ahead of the other threads.
    let is_certain_hit = |machine: &mut Machine| {
        let (Thread { core, clock, .. }, due) = (*machine.thread(), machine.scheduler.next_due());
        machine.caches.line(place.addr()).stays_with(core, clock, due)
    };
    if access == Access::Write || !with(is_certain_hit) {
        fetch(place.addr(), access);
    }
}

fn fetch(address: usize, access: Access) {
    catch_up();
    let core = with(|machine| {
        let Thread { core, clock, .. } = *machine.thread();
        let line = machine.caches.line(address);
        if !line.is_hit(core, access) {
            // Seeded from nothing that other cores can change.
            let ticks = cost::TRANSFER
                + Rng::with_seed(clock << 6 | core as u64).u64(..=cost::TRANSFER_JITTER);
            let (served, is_uncounted) = (line.request(clock, access, ticks), line.is_uncounted);
            machine.thread().clock = served;
            if !is_uncounted {
                machine.count(1, |counts| &mut counts.transfers);
            }
        }
        core
    });
    catch_up();
    with(|machine| machine.caches.line(address).grant(core, access));
}

pub fn leave_uncounted<T>(place: *const T) {
    with(|machine| machine.caches.line(place.addr()).is_uncounted = true);
}

pub fn count_during(time: Range<u64>) {
    with(|machine| machine.counted_time = time);
}

pub fn count(amount: u64, which: impl FnOnce(&mut Counts) -> &mut u64) {
    with(|machine| machine.count(amount, which));
}

/// The new thread is allowed the same cores as this one.
pub fn spawn(body: impl FnOnce() + 'static) {
    spend(cost::WAKE);
    catch_up();
    with(|machine| {
        let Thread { allowed, clock, .. } = *machine.thread();
        machine.add_thread(allowed, clock, body);
    });
}

/// Sleeps if `should` still holds, until a `wake` for `address` or for `ticks`.
pub fn sleep(address: usize, ticks: Option<u64>, should: impl FnOnce() -> bool) {
    spend(cost::SYSTEM_CALL);
    catch_up();
    if should() {
        let until = ticks.map(|ticks| now().saturating_add(ticks));
        with(|machine| machine.scheduler.sleep(machine.current, address, until));
        suspend();
    }
}

pub fn wake(address: usize, most: usize) {
    spend(cost::SYSTEM_CALL);
    catch_up();
    let woken = with(|machine| {
        let clock = machine.thread().clock;
        let wake_one = |_: &usize| {
            let sleeper = machine.scheduler.sleeper_on(address);
            sleeper.inspect(|&id| machine.scheduler.wake(id, clock)).is_some()
        };
        (0..most).take_while(wake_one).count()
    });
    for _ in 0..woken {
        count(1, |counts| &mut counts.wakes);
        spend(cost::WAKE);
    }
}

pub fn thread_id() -> usize {
    with(|machine| machine.current)
}

pub fn core() -> usize {
    with(|machine| machine.thread().core)
}

pub fn allowed_cores() -> CoreSet {
    with(|machine| machine.thread().allowed)
}

pub fn allow_cores(cores: CoreSet) {
    with(|machine| machine.thread().allowed = cores);
    give_way();
}

/// The current thread's value for `key`.
pub fn local<T: 'static>(key: usize, init: fn() -> T) -> Rc<T> {
    with(|machine| {
        let locals = &mut machine.contexts[machine.current].locals;
        let index = locals.iter().position(|local| local.0 == key).unwrap_or_else(|| {
            locals.push((key, Rc::new(init())));
            locals.len() - 1
        });
        Rc::clone(&locals[index].1).downcast().expect("a key has one type")
    })
}
