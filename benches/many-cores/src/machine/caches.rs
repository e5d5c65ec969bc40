//! Which cores hold each cache line. Caches never fill up.
//!
//! A line changes hands one request at a time, in the order of the requests. Only readers of a line
//! that is already shared are served side by side.

use rustc_hash::FxHashMap;

use super::{CoreSet, cost};

const LINE_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

#[derive(Default)]
pub struct Line {
    holders: CoreSet,
    /// When the last request so far is served, and whether that is a read.
    busy_until: u64,
    is_shared_by_then: bool,
    /// The load's own lines take time, but are not the pool's doing.
    pub is_uncounted: bool,
}

impl Line {
    pub fn is_hit(&self, core: usize, access: Access) -> bool {
        self.holders & !(1 << core) == 0 || access == Access::Read && self.holders & 1 << core != 0
    }

    /// Whether `core` keeps its copy until `time`, if no new request is made before `quiet_until`.
    pub fn stays_with(&self, core: usize, time: u64, quiet_until: u64) -> bool {
        self.holders & 1 << core != 0
            && self.busy_until < quiet_until
            && time < quiet_until.saturating_add(cost::TRANSFER)
    }

    /// Returns when the request is served.
    pub fn request(&mut self, now: u64, access: Access, ticks: u64) -> u64 {
        self.busy_until = if access == Access::Read && self.is_shared_by_then {
            self.busy_until.max(now + ticks)
        } else {
            self.busy_until.max(now) + ticks
        };
        self.is_shared_by_then = access == Access::Read;
        self.busy_until
    }

    pub fn grant(&mut self, core: usize, access: Access) {
        self.holders = 1 << core | if access == Access::Read { self.holders } else { 0 };
    }
}

#[derive(Default)]
pub struct Caches(FxHashMap<usize, Line>);

impl Caches {
    pub fn line(&mut self, address: usize) -> &mut Line {
        self.0.entry(address / LINE_BYTES).or_default()
    }
}
