//! Bringing a pool up. The keeper comes first and does the work, because only a thread of the
//! pool's own can try out its settings and pass them on.

use std::sync::Arc;

use crate::error::BuildError;
use crate::runtime::drain;
use crate::runtime::exits;
use crate::runtime::keeper;
use crate::runtime::names::{self, ThreadName};
use crate::runtime::priority::Priority;
use crate::runtime::shared::{Config, DEFAULT_STACK_SIZE, Request, Shared};
use crate::sync::spin::{self, Spin};
use crate::sys::os::{self, Inheritance, Level};
use crate::sys::{self, Receiver};

/// A builder's settings, with the numbers checked.
pub(crate) struct Plan {
    pub(crate) config: Config,
    pub(crate) min: usize,
    pub(crate) max: usize,
    pub(crate) spin: Spin,
    pub(crate) priority: Option<Priority>,
    pub(crate) affinity: Option<Vec<usize>>,
}

impl Plan {
    /// Gives the calling thread the pool's settings, and makes it the keeper of a pool without
    /// workers.
    pub(crate) fn init(
        self,
        builder: &Inheritance,
    ) -> Result<(Arc<Shared>, Receiver<Request>), BuildError> {
        builder.adopt();
        if let Some(cpus) = &self.affinity {
            os::set_affinity(cpus).map_err(BuildError::Affinity)?;
        }
        if let Some(priority) = self.priority {
            Level::of(priority).apply().map_err(BuildError::Priority)?;
        }
        // Workers with CPUs of their own need not leave one for the caller.
        let caller_cpus = usize::from(!Inheritance::current().has_same_cpus_as(builder));
        let spin = spin::Policy::new(self.spin, sys::cpu_count() + caller_cpus);
        let (requests, requested) = sys::channel();
        let shared = Shared::new(self.config, self.min, self.max, spin, requests);
        Ok((Arc::new(shared), requested))
    }
}

pub(crate) fn launch(plan: Plan) -> Result<Arc<Shared>, BuildError> {
    let ThreadName { full, short } = ThreadName::new(&plan.config.name, "keeper");
    let builder = Inheritance::current();
    let (report, reported) = sys::channel();
    let keeper = sys::spawn(full, DEFAULT_STACK_SIZE, move || {
        names::show(&short);
        match plan.init(&builder) {
            Ok((shared, requests)) => {
                let _ = report.send(Ok((Arc::clone(&shared), keeper::refill(&shared))));
                // Nothing is left to free once `build` has returned.
                drop(report);
                shared.note_arrived();
                keeper::run(&shared, requests);
            }
            Err(error) => drop(report.send(Err(error))),
        }
    });
    let keeper = keeper.map_err(BuildError::Spawn)?;
    let (shared, filled) = match reported.recv().expect("the keeper reports") {
        Ok(pool) => pool,
        Err(error) => {
            exits::join(keeper);
            return Err(error);
        }
    };
    shared.exits.hand_in_at_closing(keeper);
    if let Err(cause) = filled {
        let _ = drain::shutdown(&shared, None);
        return Err(BuildError::Spawn(cause));
    }
    shared.arriving.sleep(None);
    Ok(shared)
}
