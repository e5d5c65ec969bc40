//! Out of address space or mappings, growth is refused and the process lives.

use std::ptr;

use handoff_pool::*;
use rustix::process::getrlimit;

use super::process::*;
use super::*;
use crate::support::*;

/// Sanitizers and emulators map memory of their own, and stop the process when they cannot.
fn natively(body: impl FnOnce()) {
    if !has_sanitizer("") {
        forking(body);
    }
}

fn address_space() -> u64 {
    let size = status("/proc/self", "VmSize");
    size.trim_end_matches(" kB").parse::<u64>().unwrap() << 10
}

fn limit_address_space(current: Option<u64>) {
    setrlimit(Resource::As, Rlimit { current, ..getrlimit(Resource::As) }).unwrap();
}

/// Starts jobs that wait at `gate` until a thread is refused, and returns how many.
fn grow_until_refused(pool: &Pool, gate: &Gate) -> usize {
    loop {
        if let Err(refused) = pool.try_start(gate.job()) {
            assert!(matches!(refused.refusal(), Refusal::Spawn(_)), "{refused}");
            eventually(|| gate.arrived.get() == pool.used());
            return pool.used();
        }
    }
}

fn assert_all_run(pool: &Pool, gate: &Gate) {
    let accepted = pool.used();
    gate.open();
    pool.join_all();
    assert_eq!((gate.passed.get(), pool.used()), (accepted, 0));
}

/// The limit creeps up, so each thread is tried with just too little for each thing that it needs.
#[test]
fn every_amount_of_address_space_gives_a_worker_or_a_refusal() {
    natively(|| {
        let (pool, gate) = (pool(0, 1000), Gate::default());
        let mut limit = address_space();
        limit_address_space(Some(limit));
        while grow_until_refused(&pool, &gate) < 3 {
            limit += 8 << 10;
            limit_address_space(Some(limit));
        }
        assert_all_run(&pool, &gate);
        limit_address_space(None);
    });
}

/// Here many threads are starting at once when the limit is reached.
#[test]
fn a_burst_of_growth_stops_short_of_the_end_of_the_address_space() {
    natively(|| {
        for step in 0..scaled(60) as u64 {
            in_child(|| {
                let (pool, gate) = (pool(0, 1000), Gate::default());
                limit_address_space(Some(address_space() + step * (3 << 20) + step * (20 << 10)));
                grow_until_refused(&pool, &gate);
                assert_all_run(&pool, &gate);
            });
        }
    });
}

#[test]
fn every_amount_of_address_space_gives_a_pool_or_an_error() {
    natively(|| {
        // The child's heap must not be what runs out.
        drop(Vec::from_iter((0..64).map(|_| vec![1u8; 4096])));
        let before = address_space();
        let is_built = |extra: u64| {
            limit_address_space(Some(before + extra));
            let built = builder(2, 2).build();
            limit_address_space(None);
            assert!(matches!(built, Ok(_) | Err(BuildError::Spawn(_))), "{built:?}");
            built.is_ok()
        };
        let fine = (0..1024).map(|step| step * (8 << 10));
        assert!(fine.chain((8..1024).map(|step| step << 20)).any(is_built));
    });
}

/// Uses up the process's mappings. Returns pages each of which is a mapping of its own.
fn use_up_mappings(limit: usize) -> Vec<*mut libc::c_void> {
    let (page, flags) = (rustix::param::page_size(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    let mut pages = Vec::with_capacity(limit);
    // SAFETY: the region is new, and nothing is kept in it.
    unsafe {
        let region = libc::mmap(ptr::null_mut(), (limit + 2) * page, 0, flags, -1, 0);
        assert_ne!(region, libc::MAP_FAILED);
        let odd = (1..limit).step_by(2).map(|index| region.byte_add(index * page));
        pages.extend(odd.take_while(|&at| libc::mprotect(at, page, libc::PROT_READ) == 0));
    }
    pages
}

#[test]
fn every_number_of_spare_mappings_gives_a_worker_or_a_refusal() {
    natively(|| {
        let limit = fs::read_to_string("/proc/sys/vm/max_map_count").unwrap();
        let limit = limit.trim().parse().unwrap();
        // Some systems have in effect no limit.
        if limit > 1 << 20 {
            return;
        }
        let (pool, gate) = (builder(0, 20_000).stack_size(0).build().unwrap(), Gate::default());
        let mut pages = use_up_mappings(limit);
        let mut give_back = |count| {
            for page in pages.drain(pages.len() - count..) {
                // SAFETY: nothing is kept in the page.
                assert_eq!(unsafe { libc::munmap(page, 1) }, 0);
            }
        };
        // As with the address space: first one by one, and then a burst.
        let mut spare = 0;
        while grow_until_refused(&pool, &gate) < 3 {
            let step = 1 + spare / 64;
            give_back(step);
            spare += step;
        }
        give_back(2000);
        eventually(|| grow_until_refused(&pool, &gate) > 100);
        assert_all_run(&pool, &gate);
        give_back(2000);
    });
}
