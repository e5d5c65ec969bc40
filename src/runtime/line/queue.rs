//! Who is in line and whose turn it is. Plain data, under the line's lock.

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::Duration;

use crate::sync::Time;

/// How long a new call may overtake a waiter. Overtaking keeps a busy pool fast, as it spares a
/// sleep and a wake-up for each job.
const OVERTAKING: Duration = Duration::from_micros(500);
/// How long a woken waiter has to show up.
const LAPSE: Duration = Duration::from_millis(10);

/// A waiter's rank: when it came, and a number to break ties.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(pub(super) Time, pub(super) u64);

enum Waiter {
    Asleep(Waker),
    WokenAt(Time),
}

impl Waiter {
    fn lapses_at(&self) -> Time {
        match self {
            Self::Asleep(_) => Time::NEVER,
            Self::WokenAt(time) => *time + LAPSE,
        }
    }

    fn take_waker(&mut self, now: Time) -> Option<Waker> {
        match std::mem::replace(self, Self::WokenAt(now)) {
            Self::Asleep(waker) => return Some(waker),
            woken => *self = woken,
        }
        None
    }
}

/// A waiter that is in neither map has lapsed.
pub(super) struct Queue {
    /// Waiters for which a place was free.
    turns: BTreeMap<Ticket, Waiter>,
    others: BTreeMap<Ticket, Waiter>,
    /// Wakers to run once the lock is released.
    pub(super) to_wake: Vec<Waker>,
    /// No waiter lapses before this.
    pub(super) next_lapse: Time,
    /// Whether any of `others` may have been woken.
    is_in_roll_call: bool,
    next_roll_call: Time,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            turns: BTreeMap::new(),
            others: BTreeMap::new(),
            to_wake: Vec::new(),
            next_lapse: Time::NEVER,
            is_in_roll_call: false,
            next_roll_call: Time::LONG_AGO,
        }
    }
}

impl Queue {
    pub(super) fn len(&self) -> usize {
        self.turns.len() + self.others.len()
    }

    pub(super) fn is_any_without_turn(&self) -> bool {
        !self.others.is_empty()
    }

    /// When the oldest waiter may no longer be overtaken.
    pub(super) fn due(&self) -> Time {
        let oldest =
            [&self.turns, &self.others].into_iter().filter_map(|map| map.keys().next()).min();
        oldest.map_or(Time::NEVER, |ticket| ticket.0 + OVERTAKING)
    }

    /// Ends this waiter's turn, if it has one.
    pub(super) fn take_turn(&mut self, ticket: Ticket) -> bool {
        self.turns.remove(&ticket).is_some()
    }

    /// If a waiter was given a turn while it was present, returns the waker that it did not need.
    pub(super) fn waker_of_turn(&mut self, ticket: Ticket) -> Option<Waker> {
        self.turns.get_mut(&ticket)?.take_waker(ticket.0)
    }

    /// Puts a waiter in at its rank. Returns its old waker, to be dropped outside the lock.
    pub(super) fn insert(&mut self, ticket: Ticket, waker: Waker) -> Option<Waker> {
        match self.others.insert(ticket, Waiter::Asleep(waker))? {
            Waiter::Asleep(old) => return Some(old),
            // A busy executor would otherwise lapse because of one roll call, and so cause the
            // next.
            Waiter::WokenAt(_) => self.next_roll_call = Time::after(LAPSE),
        }
        None
    }

    /// Returns the waiter's waker, to be dropped outside the lock.
    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<Waker> {
        match self.turns.remove(&ticket).or_else(|| self.others.remove(&ticket))? {
            Waiter::Asleep(waker) => Some(waker),
            Waiter::WokenAt(_) => None,
        }
    }

    /// Gives turns to the oldest waiters until there are `places`. The one that is `present` needs
    /// no waking, and takes its turn before the lock is released.
    pub(super) fn give_turns(&mut self, places: usize, present: Option<Ticket>) {
        while self.turns.len() < places {
            let Some((ticket, mut waiter)) = self.others.pop_first() else { break };
            if Some(ticket) != present {
                self.to_wake.extend(waiter.take_waker(Time::now()));
                self.next_lapse = self.next_lapse.min(waiter.lapses_at());
            }
            self.turns.insert(ticket, waiter);
        }
    }

    /// Takes out the waiters that were woken and have not shown up.
    ///
    /// Those behind a missed turn may be just as absent, and finding that out one by one would take
    /// too long. So a missed turn starts a roll call: all are woken, to go back to sleep or lapse.
    pub(super) fn lapse(&mut self, now: Time) {
        let turns = self.turns.len();
        self.turns.retain(|_, waiter| now < waiter.lapses_at());
        if self.turns.len() < turns && now >= self.next_roll_call {
            self.to_wake
                .extend(self.others.values_mut().filter_map(|waiter| waiter.take_waker(now)));
            self.is_in_roll_call = true;
        }
        let first_lapse =
            |map: &BTreeMap<_, _>| map.values().map(Waiter::lapses_at).min().unwrap_or(Time::NEVER);
        self.next_lapse = first_lapse(&self.turns);
        if self.is_in_roll_call {
            self.others.retain(|_, waiter| now < waiter.lapses_at());
            let next = first_lapse(&self.others);
            (self.is_in_roll_call, self.next_lapse) =
                (next != Time::NEVER, self.next_lapse.min(next));
        }
    }
}
