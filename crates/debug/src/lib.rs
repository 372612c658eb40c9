//! One debugger, with a prompt and the Debug Adapter Protocol on top of it.
//!
//! Batches run in step, at full speed, until something may stop one of their work-items. That one is then put in focus
//! and runs alone, as on a processor, until it finishes or reaches a barrier.

mod breakpoints;
mod commands;
pub mod dap;
mod expression;
mod memory;
mod paused;
mod prompt;
mod signals;

use breakpoints::Breakpoints;
use kernlens_engine::{Event, Interests, ItemState, Launch, Observer, Program, Scene};
use kernlens_ir::Line;
pub use memory::write_rows;
use paused::Paused;
use std::io::Write;
use std::path::PathBuf;

/// A work-item's global id.
type Item = [u64; 3];

fn triple([x, y, z]: Item) -> String {
    format!("({x},{y},{z})")
}

#[derive(Clone, PartialEq)]
enum Reason {
    Entry,
    Step,
    Switch,
    Interrupt,
    /// With why its condition has no value, if so.
    Breakpoint(u32, Option<String>),
    /// With how the value has changed.
    Watchpoint(u32, String),
    Finding {
        headline: String,
        is_logged: bool,
    },
    /// A step has ended at a barrier, or with the work-item.
    Held,
}

/// What the launch runs until, besides breakpoints and findings.
#[derive(Clone, PartialEq)]
enum Goal {
    End,
    /// The next line of any work-item.
    AnyLine(Reason),
    /// Wherever the current work-item is next seen.
    Arrival(Reason),
    /// Its next line that lies no deeper in calls than `most`. Returning from a call at `from` also counts.
    Step {
        from: usize,
        most: usize,
    },
    /// The user has left, for this launch and all later ones.
    Detached,
}

struct State {
    goal: Goal,
    item: Item,
    breakpoints: Breakpoints,
}

trait Frontend: Send {
    /// Sets the first goal of a launch.
    fn begin(&mut self, state: &mut State);

    /// Called now and then while the launch runs.
    fn poll(&mut self, _: &mut State) {}

    /// Returns when the launch is to go on.
    fn stopped(&mut self, paused: &mut Paused, reason: &Reason);

    fn end(&mut self) {}

    /// Whether a step lets the others run when its work-item must wait for them, and goes on with the next if it ends.
    fn steps_past_holds(&self) -> bool;
}

pub struct Debugger {
    state: State,
    frontend: Box<dyn Frontend>,
}

impl Debugger {
    /// Reads commands from stdin, and answers on stdout.
    pub fn with_prompt(prompt: &'static str) -> Self {
        Self::new(Box::new(prompt::Prompt::new(prompt)))
    }

    /// Is steered by the [`dap::serve`] that listens on this socket.
    pub fn for_adapter(socket: PathBuf) -> Self {
        Self::new(Box::new(dap::Session::new(socket)))
    }

    fn new(frontend: Box<dyn Frontend>) -> Self {
        Self { state: State { goal: Goal::End, item: [0; 3], breakpoints: Breakpoints::default() }, frontend }
    }

    pub fn stop_at_finding(&mut self, scene: &Scene, lane: usize, headline: String, is_logged: bool) {
        if self.state.goal != Goal::Detached {
            self.stop(scene, lane, Reason::Finding { headline, is_logged });
        }
    }

    fn stop(&mut self, scene: &Scene, lane: usize, reason: Reason) {
        (self.state.item, self.state.goal) = (scene.work_item(lane).global, Goal::End);
        self.frontend.stopped(&mut Paused { state: &mut self.state, scene, lane, frame: 0 }, &reason);
        let can_run = scene.lane_of(self.state.item).is_none_or(|lane| scene.state(lane) == ItemState::Running);
        scene.focus_on(Some(self.state.item).filter(|_| can_run && self.state.goal != Goal::Detached));
    }

    fn current_lane(&self, scene: &Scene) -> Option<usize> {
        scene.lane_of(self.state.item).filter(|&lane| scene.is_active(lane))
    }

    fn at_line(&mut self, scene: &Scene, line: Line) {
        let arrival = match &self.state.goal {
            Goal::AnyLine(reason) => scene.active().next().map(|lane| (lane, reason.clone())),
            Goal::Arrival(reason) => self.current_lane(scene).map(|lane| (lane, reason.clone())),
            &Goal::Step { from, most } => {
                let ends_step = |&lane: &usize| {
                    let depth = scene.depth(lane);
                    !scene.is_repeating(lane) && depth <= most && (line != Line::Resumed || depth < from)
                };
                self.current_lane(scene).filter(ends_step).map(|lane| (lane, Reason::Step))
            }
            Goal::End | Goal::Detached => None,
        };
        if scene.active_count() > 1 {
            // The line is shown again once the work-item is alone.
            if let Some((lane, reason)) = arrival {
                (self.state.item, self.state.goal) = (scene.work_item(lane).global, Goal::Arrival(reason));
                scene.focus_on(Some(self.state.item));
            } else if let Some((lane, _)) = self.state.breakpoints.hit(scene, line) {
                scene.focus_on(Some(scene.work_item(lane).global));
            }
            return;
        }
        let mut stepped = None;
        match arrival {
            Some((lane, Reason::Step)) => stepped = Some((lane, Reason::Step)),
            Some((lane, reason)) => {
                self.stop(scene, lane, reason);
                // A breakpoint that has just been set on this line has not been passed yet.
                if self.state.goal != Goal::End || self.current_lane(scene).is_none() {
                    return;
                }
            }
            None => {}
        }
        if let Some((lane, reason)) = self.state.breakpoints.hit(scene, line).or(stepped) {
            self.stop(scene, lane, reason);
        }
    }

    fn is_stepping(&self) -> bool {
        matches!(self.state.goal, Goal::Step { .. })
    }
}

impl Observer for Debugger {
    fn interests(&self) -> Interests {
        let is_attached = self.state.goal != Goal::Detached;
        Interests { debugging: is_attached, accesses: is_attached, ..Interests::default() }
    }

    fn begin(&mut self, _: &Program, _: &Launch) {
        if self.state.goal != Goal::Detached {
            self.state.breakpoints.start_launch();
            self.frontend.begin(&mut self.state);
        }
    }

    fn notice(&mut self, event: Event, scene: &Scene) {
        match event {
            Event::Printed(text) => {
                let mut out = std::io::stdout();
                let _ = out.write_all(text).and_then(|()| out.flush());
            }
            _ if self.state.goal == Goal::Detached => {}
            Event::Line(line) => self.at_line(scene, line),
            Event::Instruction { function, inst } => {
                while let Some((lane, reason)) = self.state.breakpoints.changed(scene, (function, inst)) {
                    self.stop(scene, lane, reason);
                }
            }
            Event::BatchBegin => self.frontend.poll(&mut self.state),
            Event::Tick => {
                // A loop on one line never comes to a next one.
                let is_overdue = self.state.goal == Goal::AnyLine(Reason::Interrupt);
                self.frontend.poll(&mut self.state);
                scene
                    .active()
                    .next()
                    .filter(|_| is_overdue)
                    .into_iter()
                    .for_each(|lane| self.stop(scene, lane, Reason::Interrupt));
            }
            Event::Resumed
                if let (Goal::Arrival(reason), Some(lane)) = (&self.state.goal, scene.lane_of(self.state.item)) =>
            {
                self.stop(scene, lane, reason.clone())
            }
            Event::Finish if self.is_stepping() && self.current_lane(scene).is_some() => {
                match self.frontend.steps_past_holds() {
                    true => self.state.goal = Goal::AnyLine(Reason::Step),
                    false => scene.focus_on(Some(self.state.item)),
                }
            }
            Event::Held(lane) if self.is_stepping() && !self.frontend.steps_past_holds() => {
                let is_current = scene.work_item(lane).global == self.state.item;
                if is_current && scene.state(lane) != ItemState::Running {
                    self.stop(scene, lane, Reason::Held);
                }
            }
            _ => {}
        }
    }

    fn end(&mut self, _: &Program, _: &Launch) {
        self.frontend.end();
    }
}
