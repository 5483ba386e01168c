//! The two builds of a scan kernel, and the choice between them.

use std::env;
use std::time::Duration;

use crate::compute::Background;
use crate::models::haar::cascade::Stage;
use crate::models::haar::{Method, Rules};
use crate::types::{Error, Result};

/// Only a run that lasts this long compiles the specialised kernel. A shorter one would be over
/// before the driver had finished.
const LONG_RUN: Duration = Duration::from_millis(500);

/// Which build to use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Build {
    /// The build that reads the whole cascade from memory.
    General,
    /// The build that has the cascade's first stages as straight-line code.
    Specialised,
}

impl Build {
    /// The build that `HAARSCAN_KERNEL` forces, if any.
    pub fn forced() -> Result<Option<Self>> {
        match env::var_os("HAARSCAN_KERNEL").unwrap_or_default().to_str() {
            Some("") => Ok(None),
            Some("general") => Ok(Some(Self::General)),
            Some("specialised") => Ok(Some(Self::Specialised)),
            _ => Err(Error::Settings("HAARSCAN_KERNEL must be general or specialised".to_owned())),
        }
    }

    /// The stages that this build has as straight-line code. They have up to `max_nodes` nodes in
    /// all.
    pub fn stages(self, rules: &Rules, max_nodes: usize) -> &[Stage] {
        let (stages, mut nodes) = (rules.cascade.stages(), 0);
        let fitting = stages.iter().take_while(|stage| {
            nodes += stage.nodes().count();
            self == Self::Specialised && nodes <= max_nodes
        });
        &stages[..fitting.count()]
    }
}

/// One cascade's kernel: the forced one, or else the general one until the specialised is ready.
pub struct Builds<T> {
    first: T,
    specialised: Option<Background<Option<T>>>,
}

impl<T: Send + Sync + 'static> Builds<T> {
    pub fn new(
        rules: &Rules,
        forced: Option<Build>,
        max_nodes: usize,
        compile: impl Fn(&Rules, &[Stage]) -> Result<T> + Send + 'static,
    ) -> Result<Self> {
        // Scaled features differ from level to level, so there is too much to write out.
        let forced = if rules.method == Method::Features { Some(Build::General) } else { forced };
        let first = compile(rules, forced.unwrap_or(Build::General).stages(rules, max_nodes))?;
        let rules = rules.clone();
        let specialise = move || {
            compile(&rules, Build::Specialised.stages(&rules, max_nodes))
                .inspect(|_| log::info!("moving to a kernel specialised to the cascade"))
                .inspect_err(|error| log::info!("staying with the general kernel: {error}"))
                .ok()
        };
        Ok(Self {
            first,
            specialised: forced.is_none().then(|| Background::new(LONG_RUN, specialise)),
        })
    }

    pub fn best(&self) -> &T {
        self.specialised.as_ref().and_then(|task| task.poll()?.as_ref()).unwrap_or(&self.first)
    }

    pub fn warm_up(&self) {
        self.specialised.as_ref().map(Background::wait);
    }
}
