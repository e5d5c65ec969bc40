//! What Windows sees, and what its loader lock allows.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::{Arc, mpsc};
use std::{io, ptr, thread};

use handoff_pool::*;
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::System::SystemInformation::GROUP_AFFINITY;
use windows_sys::Win32::System::SystemServices::DLL_PROCESS_DETACH;
use windows_sys::Win32::System::Threading::*;

use crate::support::*;

fn priority() -> i32 {
    // SAFETY: the pseudo-handle is always valid.
    unsafe { GetThreadPriority(GetCurrentThread()) }
}

fn cpu_mask() -> usize {
    let mut affinity = GROUP_AFFINITY::default();
    // SAFETY: the pseudo-handle is always valid, and the pointer is to a live local.
    assert_ne!(unsafe { GetThreadGroupAffinity(GetCurrentThread(), &mut affinity) }, 0);
    affinity.Mask
}

fn settings() -> (i32, usize) {
    (priority(), cpu_mask())
}

fn first_cpu() -> usize {
    cpu_mask().trailing_zeros() as usize
}

/// Runs `body` on a new thread that has this priority and one CPU.
fn on_pinned_thread<T: Send>(priority: i32, body: impl FnOnce() -> T + Send) -> T {
    let pinned = || {
        // SAFETY: the pseudo-handle is always valid.
        unsafe {
            assert_ne!(SetThreadPriority(GetCurrentThread(), priority), 0);
            assert_ne!(SetThreadAffinityMask(GetCurrentThread(), 1 << first_cpu()), 0);
        }
        body()
    };
    thread::scope(|scope| scope.spawn(pinned).join().unwrap())
}

fn os_name() -> String {
    let mut name = ptr::null_mut();
    // SAFETY: the call gives a NUL-terminated string, which is ours to free.
    unsafe {
        assert!(GetThreadDescription(GetCurrentThread(), &mut name) >= 0);
        let units: Vec<_> = (0..).map(|at| *name.add(at)).take_while(|&unit| unit != 0).collect();
        LocalFree(name.cast());
        String::from_utf16(&units).unwrap()
    }
}

/// Runs `action` as a thread-local's destructor, and so under the loader lock.
fn in_destructor<T: Send + 'static>(action: impl FnOnce() -> T + Send + 'static) -> T {
    let (report, result) = mpsc::channel();
    let at_exit = OnDrop::new(move || report.send(action()).unwrap());
    thread::spawn(|| at_exit.leave_on_this_thread());
    result.recv_timeout(PATIENCE).unwrap()
}

#[test]
fn a_worker_has_its_name_and_its_id() {
    let pool = builder(1, 1).name("décode").build().unwrap();
    let named = pool.try_reserve().unwrap().name("one job").spawn(os_name);
    assert_eq!(named.join().unwrap(), "one job");
    assert_eq!(run(&pool, os_name), "décode-0");
    // SAFETY: takes no pointers.
    let id = run(&pool, || unsafe { GetCurrentThreadId() });
    assert_eq!(pool.workers()[0].os_thread_id, Some(id.into()));
}

#[test]
fn each_priority_reaches_the_pool_or_one_job() {
    use Priority::*;
    let real_time = builder(0, 1).real_time(1).build().unwrap();
    for (level, expected) in [Lowest, Low, Normal, High, Highest].into_iter().zip(-2..) {
        assert_eq!(run(&builder(0, 1).priority(level).build().unwrap(), priority), expected);
        let mut permit = real_time.try_reserve().unwrap();
        permit.set_priority(level).unwrap();
        assert_eq!(permit.spawn(priority).join().unwrap(), expected);
        assert_eq!(run(&real_time, priority), THREAD_PRIORITY_TIME_CRITICAL);
    }
}

#[test]
fn a_worker_has_the_builders_settings_whoever_makes_it() {
    let plain = pool(0, 1);
    let (low, seen) =
        on_pinned_thread(THREAD_PRIORITY_BELOW_NORMAL, || (pool(0, 1), run(&plain, settings)));
    assert_eq!(seen, settings());
    assert_eq!(run(&low, settings), (THREAD_PRIORITY_BELOW_NORMAL, 1 << first_cpu()));
}

#[test]
fn the_default_pool_has_the_processs_settings() {
    in_own_process(|| {
        let seen = on_pinned_thread(THREAD_PRIORITY_HIGHEST, || run(default_pool(), settings));
        assert_eq!(seen, settings());
    });
}

#[test]
fn cpus_beyond_the_processs_are_ignored() {
    in_own_process(|| {
        let cpu = first_cpu();
        // SAFETY: the pseudo-handle is always valid.
        assert_ne!(unsafe { SetProcessAffinityMask(GetCurrentProcess(), 1 << cpu) }, 0);
        let pool = builder(1, 1).affinity([cpu, cpu + 1, 64]).build().unwrap();
        assert_eq!(run(&pool, cpu_mask), 1 << cpu);
        let error = builder(0, 1).affinity([cpu + 1]).build().unwrap_err();
        assert!(matches!(error, BuildError::Affinity(_)));
    });
}

#[test]
fn a_destructor_waits_for_jobs_whose_workers_are_new() {
    for _ in 0..scaled(500) {
        let (pool, ran) = (pool(0, 4), Count::default());
        let (own, (report, seen)) = (ran.clone(), mpsc::channel());
        thread::spawn(move || {
            (0..4).for_each(|_| pool.try_start(own.job()).unwrap());
            let at_exit = move || {
                drop(pool);
                report.send(own.get()).unwrap();
            };
            OnDrop::new(at_exit).leave_on_this_thread();
        });
        assert_eq!(seen.recv_timeout(PATIENCE), Ok(4));
    }
}

#[test]
fn in_a_destructor_shutdown_waits_for_jobs_and_the_threads_exit_afterwards() {
    in_own_process(|| {
        let (pool, gate, exited) = (pool(2, 2), Gate::default(), Count::default());
        run(&pool, {
            let on_exit = exited.on_drop();
            || on_exit.leave_on_this_thread()
        });
        gate.hold_jobs(&pool, 1);
        let own = exited.clone();
        let seen = in_destructor(move || {
            let running = pool.shutdown_timeout(MS).map_err(|running| running.jobs());
            gate.open();
            pool.shutdown();
            (running, gate.passed.get(), own.get())
        });
        assert_eq!(seen, (Err(1), 1, 0));
        eventually(|| exited.get() == 1);
    });
}

#[test]
fn a_destructor_gets_idle_workers_and_is_refused_new_threads() {
    let pool = Arc::new(pool(1, 2));
    let own = Arc::clone(&pool);
    let (ran, grown, built) = in_destructor(move || {
        let ran = run(&own, || 7);
        let _held = own.try_reserve();
        (ran, own.reserve().map(drop), Pool::builder().build().map(drop))
    });
    let is_deadlock = |error: &io::Error| error.kind() == io::ErrorKind::Deadlock;
    assert_eq!(ran, 7);
    assert!(matches!(grown, Err(Refusal::Spawn(error)) if is_deadlock(&error)));
    assert!(matches!(built, Err(BuildError::Spawn(error)) if is_deadlock(&error)));
    assert_whole(&pool);
}

/// The limit is the system's: any thread's destructor keeps every other from starting.
#[test]
fn a_stuck_destructor_holds_up_growth_and_no_worker_that_there_is() {
    in_own_process(|| {
        let (pool, gate) = (pool(1, 2), Gate::default());
        let stuck = OnDrop::new(gate.job());
        thread::spawn(|| stuck.leave_on_this_thread());
        eventually(|| gate.arrived.get() == 1);
        let held = pool.try_reserve().unwrap();
        assert!(matches!(pool.reserve_timeout(20 * MS), Err(Refusal::TimedOut)));
        assert_eq!(held.spawn(|| 7).join().unwrap(), 7);
        gate.open();
        assert_whole(&pool);
    });
}

/// What the loader does on the last thread of a process. Wine does it only for libraries.
fn announce_end_of_process() {
    type Callback = unsafe extern "system" fn(*mut c_void, u32, *mut c_void);
    unsafe extern "C" {
        /// The start of the image's `IMAGE_TLS_DIRECTORY`. The last of these is its list of
        /// callbacks.
        static _tls_used: [*const Option<Callback>; 4];
    }
    // SAFETY: the list ends with a null, and the calling thread uses no thread-local afterwards.
    unsafe {
        for callback in (0..).map_while(|at| *_tls_used[3].add(at)) {
            callback(ptr::null_mut(), DLL_PROCESS_DETACH, ptr::null_mut());
        }
    }
}

/// Windows has killed the workers by then, so a job would never end.
#[test]
fn as_the_process_ends_a_destructor_waits_for_nothing() {
    let (pool, gate, (report, seen)) = (pool(2, 2), Gate::default(), mpsc::channel());
    let _opens = gate.open_on_drop();
    gate.hold_jobs(&pool, 1);
    let at_exit = OnDrop::new(move || {
        pool.shutdown();
        drop(pool);
        report.send(()).unwrap();
    });
    thread::spawn(|| (at_exit.leave_on_this_thread(), announce_end_of_process()));
    seen.recv_timeout(PATIENCE / 2).unwrap();
}
