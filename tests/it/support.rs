//! Gates, counters and conditions to wait on.

use std::any::Any;
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};
use std::{env, panic, thread};

use handoff_pool::{Builder, Pool, Refusal};

/// Only a hang takes this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const MS: Duration = Duration::from_millis(1);

pub fn builder(min: usize, max: usize) -> Builder {
    Pool::builder().min_capacity(min).max_capacity(max)
}

pub fn pool(min: usize, max: usize) -> Pool {
    builder(min, max).build().unwrap()
}

/// Allocated, used, capacity and available.
pub fn counts(pool: &Pool) -> [usize; 4] {
    [pool.allocated(), pool.used(), pool.capacity(), pool.available()]
}

/// Sanitizers and emulators set `TEST_SLOWDOWN` to divide the large counts.
pub fn scaled(count: usize) -> usize {
    count / env::var("TEST_SLOWDOWN").map_or(1, |factor| factor.parse().unwrap())
}

/// How many CPUs a pool has by default.
pub fn cpus() -> usize {
    thread::available_parallelism().unwrap().get()
}

/// Calls `action` on a clock, however long each call takes.
pub fn on_the_beat(period: Duration, beats: usize, mut action: impl FnMut(usize)) {
    let start = Instant::now();
    for beat in 0..beats {
        thread::sleep((period * beat as u32).saturating_sub(start.elapsed()));
        action(beat);
    }
}

#[cfg(target_os = "linux")]
pub fn is_emulated() -> bool {
    env::var_os("TEST_RUNNER").is_some()
}

/// Whether the tests were built with a sanitizer whose name starts with `prefix`.
#[cfg(target_os = "linux")]
pub fn has_sanitizer(prefix: &str) -> bool {
    option_env!("RUSTFLAGS").is_some_and(|flags| flags.contains(&format!("sanitizer={prefix}")))
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the condition never came true");
        thread::sleep(Duration::from_micros(20));
    }
}

/// Makes a timed call that has to be woken. At its limit it would look again, and hide a lost wake.
#[track_caller]
pub fn patiently<T>(call: impl FnOnce(Duration) -> T) -> T {
    let start = Instant::now();
    let result = call(PATIENCE);
    assert!(start.elapsed() < PATIENCE, "the call was never woken");
    result
}

/// Runs `job` on the pool and returns its result.
pub fn run<T: Send + 'static>(pool: &Pool, job: impl FnOnce() -> T + Send + 'static) -> T {
    pool.try_reserve().unwrap().spawn(job).join().unwrap()
}

/// Runs two items of a `for_each` at the same time, on a pool with an idle worker. Does nothing
/// with one CPU, where the caller gets no help.
pub fn side_by_side(pool: &Pool, on_caller: impl Fn() + Sync, on_worker: impl Fn() + Sync) {
    if cpus() > 1 {
        side_by_side_unchecked(pool, on_caller, on_worker);
    }
}

/// As `side_by_side`, but needs two CPUs, and does not allocate.
pub fn side_by_side_unchecked(
    pool: &Pool,
    on_caller: impl Fn() + Sync,
    on_worker: impl Fn() + Sync,
) {
    let (caller, begun) = (handoff_pool::current_slot(), AtomicUsize::new(0));
    pool.for_each(2, |_| {
        begun.fetch_add(1, SeqCst);
        eventually(|| begun.load(SeqCst) == 2);
        if handoff_pool::current_slot() == caller { on_caller() } else { on_worker() }
    });
}

/// Checks that the pool takes exactly as many jobs as its capacity, and runs them all at once.
#[track_caller]
pub fn assert_whole(pool: &Pool) {
    pool.join_all();
    assert_eq!(pool.used(), 0);
    let gate = Gate::default();
    gate.hold_jobs(pool, pool.capacity());
    assert!(matches!(pool.try_reserve(), Err(Refusal::Full)));
    gate.open();
    pool.join_all();
}

/// Holds threads until it is opened.
#[derive(Clone, Default)]
pub struct Gate {
    state: Arc<(Mutex<bool>, Condvar)>,
    pub arrived: Count,
    pub passed: Count,
}

impl Gate {
    pub fn wait(&self) {
        self.arrived.bump();
        let (is_open, changed) = &*self.state;
        let waited = changed.wait_timeout_while(is_open.lock().unwrap(), PATIENCE, |open| !*open);
        assert!(!waited.unwrap().1.timed_out(), "the gate never opened");
        self.passed.bump();
    }

    pub fn open(&self) {
        *self.state.0.lock().unwrap() = true;
        self.state.1.notify_all();
    }

    /// So that a test that fails does not also wait for what it was holding.
    pub fn open_on_drop(&self) -> OnDrop {
        let gate = self.clone();
        OnDrop::new(move || gate.open())
    }

    pub fn job(&self) -> impl FnOnce() + Send + use<> {
        let gate = self.clone();
        move || gate.wait()
    }

    pub fn hook(&self) -> impl Fn(usize) + Send + Sync + use<> {
        let gate = self.clone();
        move |_| gate.wait()
    }

    /// Starts `jobs` jobs, and returns when all of them are at the gate.
    #[track_caller]
    pub fn hold_jobs(&self, pool: &Pool, jobs: usize) {
        let expected = self.arrived.get() + jobs;
        for _ in 0..jobs {
            pool.try_start(self.job()).unwrap();
        }
        eventually(|| self.arrived.get() == expected);
    }
}

#[derive(Clone, Default)]
pub struct Count(Arc<Counter>);

#[derive(Default)]
struct Counter(AtomicUsize);

impl Wake for Counter {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Count {
    pub fn bump(&self) {
        self.0.0.fetch_add(1, SeqCst);
    }

    pub fn get(&self) -> usize {
        self.0.0.load(SeqCst)
    }

    pub fn job(&self) -> impl FnOnce() + Send + use<> {
        let count = self.clone();
        move || count.bump()
    }

    pub fn hook(&self) -> impl Fn(usize) + Send + Sync + use<> {
        let count = self.clone();
        move |_| count.bump()
    }

    pub fn on_drop(&self) -> OnDrop {
        OnDrop::new(self.job())
    }

    pub fn waker(&self) -> Waker {
        Arc::clone(&self.0).into()
    }
}

pub struct OnDrop(Option<Box<dyn FnOnce() + Send>>);

impl OnDrop {
    pub fn new(action: impl FnOnce() + Send + 'static) -> Self {
        Self(Some(Box::new(action)))
    }

    /// Drops this when the calling thread exits.
    pub fn leave_on_this_thread(self) {
        thread_local!(static LEFT: std::cell::RefCell<Vec<OnDrop>> = const { std::cell::RefCell::new(Vec::new()) });
        LEFT.with_borrow_mut(|left| left.push(self));
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// Panics without printing.
pub fn fail(payload: impl Any + Send) {
    panic::resume_unwind(Box::new(payload));
}

/// Adds a panic handler that passes on each payload's text.
pub fn with_handler(builder: Builder) -> (Pool, mpsc::Receiver<&'static str>) {
    let (report, reports) = mpsc::channel();
    let handler = move |payload: Box<dyn Any + Send>| {
        let _ = report.send(*payload.downcast().unwrap());
    };
    (builder.panic_handler(handler).build().unwrap(), reports)
}

/// Runs the calling test's `body` alone in a new process, for tests of what a process shares.
/// `TEST_RUNNER` names the emulator, if the test binary needs one.
pub fn in_own_process(body: impl FnOnce()) {
    if env::var_os("IN_OWN_PROCESS").is_some() {
        return body();
    }
    let program = env::current_exe().unwrap().into_os_string();
    let mut words = env::var_os("TEST_RUNNER").into_iter().chain([program]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["--exact", thread::current().name().unwrap()]);
    command.args(["--nocapture", "--test-threads=1"]).env("IN_OWN_PROCESS", "1");
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(
        output.status.success() && stdout.contains(" 1 passed"),
        "{}{stdout}{stderr}",
        output.status
    );
    eprint!("{stderr}");
}
