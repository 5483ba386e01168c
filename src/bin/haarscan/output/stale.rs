//! Removing what an earlier run made of faces or frames that are no longer there. It would pass for
//! this run's.

use std::path::{Path, PathBuf};
use std::sync::{MutexGuard, PoisonError};

use super::{EarlierOutputs, Exports, Product, failure, names};
use crate::input::Origin;
use crate::output::files::is_marked;

impl Exports {
    /// Of an image that now has so many `faces`.
    pub(super) fn remove_stale_crops(
        &self,
        name: &Path,
        origin: &Origin,
        faces: usize,
    ) -> Result<(), String> {
        let numbers = self.earlier().crops_beyond(name, faces);
        let crops = numbers.into_iter().zip(faces + 1..);
        let crops = crops.map(|(number, next)| (names::crop(name, number), number == next));
        self.remove(crops.collect(), origin, Product::Crops)
    }

    /// Of an input that now has so many `frames`.
    pub fn remove_stale_frames(&self, origin: &Origin, frames: u64) -> Result<(), String> {
        for (product, name) in self.names.of(&origin.path, None) {
            if self.claims().rival(&product.file(&name, 1), origin.index, product).is_some() {
                continue;
            }
            let mut found = self.earlier().frames_beyond(&name, frames);
            found.retain(|(_, crop)| crop.is_some() == (product == Product::Crops));
            let files = found.into_iter().zip(frames..).map(|((frame, crop), next)| {
                (product.file(&names::frame(&name, frame), crop.unwrap_or(1)), frame == next)
            });
            self.remove(files.collect(), origin, product)?;
        }
        Ok(())
    }

    fn earlier(&self) -> MutexGuard<'_, EarlierOutputs> {
        self.earlier.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each file comes with whether its number follows on from this run's. If not, it may be
    /// somebody's `a.jpg-2024.jpg`, and stays unless haarscan wrote it.
    fn remove(
        &self,
        files: Vec<(PathBuf, bool)>,
        origin: &Origin,
        product: Product,
    ) -> Result<(), String> {
        // From the last, so that a kill leaves no gap.
        for (path, follows_on) in files.into_iter().rev() {
            let is_ours = path.is_file() && (follows_on || is_marked(&path));
            if is_ours && self.check(&path, origin, product).is_ok() {
                self.keeper.remove(&path).map_err(|error| failure(&path, &error))?;
            }
        }
        Ok(())
    }
}
