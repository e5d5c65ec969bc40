//! The rows of the race: which load, at which sizes, on which contestants.

mod beats;
mod blocks;
mod cliffs;
mod latency;
mod rates;
mod waits;

use crate::field::contestant::Kind;
use crate::table::Table;

const DUEL: &[Kind] = &[Kind::Handoff, Kind::Mutex];

pub const ALL: &[fn(&mut Table)] = &[
    beats::sweeps,
    beats::patterns,
    beats::crowded,
    beats::announced,
    blocks::with_a_deadline,
    blocks::odd_shapes,
    latency::one_caller,
    latency::under_load,
    latency::growth,
    rates::jobs,
    rates::refusals,
    rates::claims,
    rates::other_calls,
    waits::fairness,
    waits::full_pool,
    cliffs::all,
];
