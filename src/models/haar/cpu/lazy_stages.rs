//! A cascade's stages, laid out for one table.

use std::sync::OnceLock;

use super::layout::Layout;
use crate::models::haar::Rules;
use crate::models::haar::cascade::Stage;

type LayOut<T> = fn(&Rules, &Stage, &Layout) -> T;

/// Each stage is laid out when a window first reaches it, so a small job starts sooner.
pub struct LazyStages<T> {
    pub rules: Rules,
    pub layout: Layout,
    lay_out: LayOut<T>,
    stages: Vec<OnceLock<T>>,
}

impl<T> LazyStages<T> {
    pub fn new(rules: &Rules, layout: Layout, lay_out: LayOut<T>) -> Self {
        let stages = rules.cascade.stages().iter().map(|_| OnceLock::new()).collect();
        Self { rules: rules.clone(), layout, lay_out, stages }
    }

    pub fn len(&self) -> usize {
        self.stages.len()
    }

    pub fn stage(&self, index: usize) -> &T {
        let source = &self.rules.cascade.stages()[index];
        self.stages[index].get_or_init(|| (self.lay_out)(&self.rules, source, &self.layout))
    }
}
