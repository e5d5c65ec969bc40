//! What the operating system sees, and what happens when it refuses.

mod limits;
mod seccomp;
mod settings;
mod stalls;
mod system_calls;
mod wakes;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::{fs, thread};

use rustix::process::{Gid, Pid, Resource, Rlimit, Uid, geteuid, setrlimit};
use rustix::thread::{CpuSet, gettid, sched_getaffinity, sched_setaffinity};

use crate::support::{eventually, in_own_process};

/// Runs the calling test as a user that may not raise a priority. Root hides those failures.
pub fn unprivileged(body: impl FnOnce() + Send) {
    in_own_process(|| {
        setrlimit(Resource::Nice, Rlimit { current: Some(0), maximum: Some(0) }).unwrap();
        // Linux keeps credentials per thread, and the pool's threads inherit these.
        on_new_thread(|| {
            if geteuid().is_root() {
                rustix::thread::set_thread_gid(Gid::from_raw(65_534)).unwrap();
                rustix::thread::set_thread_uid(Uid::from_raw(65_534)).unwrap();
            }
            body();
        });
    });
}

pub fn on_new_thread<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(body).join().unwrap())
}

pub fn allowed_cpus() -> Vec<usize> {
    let set = sched_getaffinity(None).unwrap();
    (0..CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)).collect()
}

pub fn pin_to(cpus: &[usize]) {
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    sched_setaffinity(None, &set).unwrap();
}

/// The `/proc` folders of this process's threads whose names start with `prefix`, in name order.
fn threads_named(prefix: &str) -> Vec<PathBuf> {
    let tasks = fs::read_dir("/proc/self/task").unwrap().filter_map(|task| {
        let path = task.ok()?.path();
        let name = fs::read(path.join("comm")).ok()?;
        name.starts_with(prefix.as_bytes()).then_some((name, path))
    });
    let mut tasks: Vec<_> = tasks.collect();
    tasks.sort();
    tasks.into_iter().map(|(_, path)| path).collect()
}

/// Starts a thread, and returns once it is asleep in `call`.
fn asleep_in<'scope, T: Send + 'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    call: impl FnOnce() -> T + Send + 'scope,
) -> thread::ScopedJoinHandle<'scope, T> {
    let id = Arc::new(OnceLock::new());
    let own_id = Arc::clone(&id);
    let thread = scope.spawn(move || {
        own_id.get_or_init(gettid);
        call()
    });
    eventually(|| id.get().is_some_and(|&id| thread.is_finished() || is_asleep(folder_of(id))));
    thread
}

fn folder_of(thread: Pid) -> PathBuf {
    format!("/proc/self/task/{}", thread.as_raw_nonzero()).into()
}

fn is_asleep(thread: impl Into<PathBuf>) -> bool {
    fs::read_to_string(thread.into().join("status")).is_ok_and(|text| text.contains("State:\tS"))
}

fn status(thread: impl Into<PathBuf>, field: &str) -> String {
    let status = fs::read_to_string(thread.into().join("status")).unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    value.unwrap().trim().to_owned()
}
