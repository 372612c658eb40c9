//! A work-item sees its own write to an image only after an image fence, since a GPU reads through another cache.

use super::locate::Target;
use crate::findings::{Key, Spot};
use crate::machine::Machine;
use crate::plan::Reg;
use crate::stage::Home;
use kernlens_evidence::{Fault, Kind, Misuse};
use kernlens_ir::fence;
use rustc_hash::FxHashMap;

/// For each lane, the buffer and offset of each texel that it has written since its last fence.
#[derive(Default)]
pub struct Unfenced(Vec<FxHashMap<(Home, u64), Spot>>);

impl Unfenced {
    pub fn restart(&mut self) {
        self.0.iter_mut().for_each(FxHashMap::clear);
    }
}

impl Machine<'_> {
    pub(in crate::machine) fn note_texel_write(&mut self, target: &Target) {
        let Home::Shared(index) = target.object.home else { return };
        if self.stage.shared[index].usage.read && !self.stage.is_classic && self.stage.checks.has(Kind::AccessViolation)
        {
            let spot = (target.site, self.context());
            self.unfenced.0.resize(self.unfenced.0.len().max(self.geometry.lanes), FxHashMap::default());
            for lane in self.active.mask.iter() {
                let texel = (target.object.home, self.offset(target, lane));
                self.unfenced.0[lane].insert(texel, spot);
            }
        }
    }

    pub(in crate::machine) fn check_texel_read(&mut self, target: &Target, image: &str) {
        if self.unfenced.0.is_empty() {
            return;
        }
        for lane in self.active.mask.clone().iter() {
            let texel = (target.object.home, self.offset(target, lane));
            let Some(&written) = self.unfenced.0.get(lane).and_then(|texels| texels.get(&texel)) else { continue };
            let key = Key { other: Some(written), ..Key::at(Kind::AccessViolation, (target.site, self.context())) };
            self.record(key, lane, 1, |machine| Fault::ImageMisuse {
                access: target.access,
                image: image.to_owned(),
                misuse: Misuse::Unfenced { written: machine.stage.place(written.0, written.1) },
            });
        }
    }

    /// For a fence or barrier with these flags.
    #[inline]
    pub(in crate::machine) fn fence_texels(&mut self, flags: Reg) {
        for lane in 0..self.unfenced.0.len().min(self.geometry.lanes) {
            if self.active.mask.contains(lane) && self.value(flags, lane) & fence::IMAGE != 0 {
                self.unfenced.0[lane].clear();
            }
        }
    }
}
