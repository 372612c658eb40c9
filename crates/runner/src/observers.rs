//! Everything that follows a launch while it runs, as the engine's one observer.

use crate::Sink;
use crate::dependences::Dependences;
use crate::recorder::Recorder;
use kernlens_coverage::Coverage;
use kernlens_debug::Debugger;
use kernlens_engine::{Event, Interests, Launch, Observer, Program, Scene};
use kernlens_evidence::{Evidence, Kind, Place};
use kernlens_plugin::{Counts, Plugins};
use kernlens_report::{Finding, Severity, Suppression};
use rustc_hash::FxHashSet;
use std::sync::Arc;

pub struct Observers {
    pub counts: Option<Counts>,
    pub coverage: Option<Coverage>,
    pub recorder: Option<Recorder>,
    pub dependences: Option<Dependences>,
    pub plugins: Plugins,
    pub debugger: Option<Debugger>,
    pub sink: Arc<Sink>,
    /// Those of the running program.
    pub comments: Vec<Suppression>,
    /// The findings of this launch at which the debugger has stopped.
    pub shown: FxHashSet<(Kind, Place)>,
}

impl Observers {
    fn each(&mut self) -> impl Iterator<Item = &mut dyn Observer> {
        let counts = self.counts.iter_mut().map(|counts| counts as &mut dyn Observer);
        let debugger = self.debugger.iter_mut().map(|debugger| debugger as &mut dyn Observer);
        let recorder = self.recorder.iter_mut().map(|recorder| recorder as &mut dyn Observer);
        let dependences = self.dependences.iter_mut().map(|dependences| dependences as &mut dyn Observer);
        let coverage = self.coverage.iter_mut().map(|coverage| coverage as &mut dyn Observer);
        counts
            .chain(coverage)
            .chain(recorder)
            .chain(dependences)
            .chain([&mut self.plugins as &mut dyn Observer])
            .chain(debugger)
    }

    pub fn log(&self, finding: &Finding) {
        self.plugins.log(finding.severity == Severity::Error, &kernlens_report::render_plain(finding));
    }

    /// Under Oclgrind's names the debugger stops at each occurrence, and otherwise at the first.
    fn show_finding(&mut self, evidence: &Evidence, lane: usize, scene: &Scene) {
        let Some(debugger) = &mut self.debugger else { return };
        let finding = Finding::new(evidence, &scene.launch().kernel.name);
        let is_first = self.shown.insert((finding.kind, evidence.place.clone()));
        if self.sink.is_suppressed(&finding, &self.comments) {
            return;
        }
        let is_logged = self.sink.log(evidence, &finding);
        if is_logged || is_first {
            let headline = format!("error[{}]: {}", finding.kind, finding.message);
            debugger.stop_at_finding(scene, lane, headline, is_logged);
        }
    }
}

impl Observer for Observers {
    fn interests(&self) -> Interests {
        let others = [
            self.counts.as_ref().map(Counts::interests),
            self.coverage.as_ref().map(Coverage::interests),
            self.recorder.as_ref().map(Recorder::interests),
            self.dependences.as_ref().map(Dependences::interests),
            self.debugger.as_ref().map(Debugger::interests),
        ];
        others.into_iter().flatten().fold(self.plugins.interests(), Interests::join)
    }

    fn begin(&mut self, program: &Program, launch: &Launch) {
        self.each().for_each(|observer| observer.begin(program, launch));
    }

    fn notice(&mut self, event: Event, scene: &Scene) {
        match event {
            Event::Finding { evidence, lane } => self.show_finding(evidence, lane, scene),
            _ => self.each().for_each(|observer| observer.notice(event, scene)),
        }
    }

    fn end(&mut self, program: &Program, launch: &Launch) {
        self.each().for_each(|observer| observer.end(program, launch));
    }
}
