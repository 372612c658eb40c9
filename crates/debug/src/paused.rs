//! What both front ends can do with a launch that is stopped.

use crate::expression::{self, Context, Value};
use crate::{Goal, Item, Reason, State};
use kernlens_engine::{ItemState, Scene};
use kernlens_evidence::Location;
use kernlens_ir::{Op, SourceFile, Variable};

pub struct Paused<'a> {
    pub state: &'a mut State,
    pub scene: &'a Scene<'a>,
    /// Of the current work-item.
    pub lane: usize,
    /// Counts from the innermost.
    pub frame: usize,
}

#[derive(Clone, Copy)]
pub enum Motion {
    Into,
    Over,
    Out,
}

pub enum Selection {
    Here,
    /// The launch must go on, and stops when the work-item is at hand.
    Elsewhere,
    Gone,
    Invalid,
}

impl<'a> Paused<'a> {
    pub fn context(&self) -> Context<'a> {
        Context { scene: self.scene, lane: self.lane, frame: self.frame }
    }

    pub fn item_state(&self) -> ItemState {
        self.scene.state(self.lane)
    }

    pub fn step(&mut self, motion: Motion) {
        let from = self.scene.depth(self.lane);
        let most = match motion {
            Motion::Into => usize::MAX,
            Motion::Over => from.saturating_sub(self.frame),
            Motion::Out => from.saturating_sub(self.frame + 1),
        };
        self.state.goal = Goal::Step { from, most };
    }

    pub fn select(&mut self, item: Item) -> Selection {
        match (self.scene.is_gone(item), self.scene.lane_of(item)) {
            (None, _) => return Selection::Invalid,
            (Some(true), _) => return Selection::Gone,
            (_, Some(lane)) => (self.lane, self.frame) = (lane, 0),
            (_, None) => self.state.goal = Goal::Arrival(Reason::Switch),
        }
        self.state.item = item;
        if self.scene.lane_of(item).is_some() { Selection::Here } else { Selection::Elsewhere }
    }

    /// The lanes of the current work-group.
    pub fn group(&self) -> std::ops::Range<usize> {
        self.scene.groups().find(|lanes| lanes.contains(&self.lane)).unwrap_or_default()
    }

    pub fn location(&self) -> Option<Location> {
        self.scene.stack(self.lane).into_iter().nth(self.frame)
    }

    pub fn file_of(&self, location: &Location) -> Option<&'a SourceFile> {
        self.scene.program().module.files.values().find(|file| file.path == location.file)
    }

    /// Such as `twice(v=0)`.
    pub fn call(&self, frame: usize, function: &str) -> String {
        let context = Context { frame, ..self.context() };
        let parameters = self.parameters();
        let is_parameter = |variable: &Variable| {
            let (name, at) = (&variable.name, variable.position);
            parameters.iter().any(|known| {
                known.name == *name && (known.position.line, known.position.column) == (at.line, at.column)
            })
        };
        let arguments = context.variables().into_iter().filter(|(variable, _)| is_parameter(variable));
        let arguments: Vec<_> =
            arguments.map(|(variable, value)| format!("{}={}", variable.name, context.show(&value))).collect();
        format!("{function}({})", arguments.join(", "))
    }

    /// The variables that functions start by putting their arguments in.
    fn parameters(&self) -> Vec<&'a Variable> {
        let functions = self.scene.program().module.functions.values().filter(|function| function.is_defined());
        let of_function = functions.flat_map(|function| {
            function.placed().filter_map(|inst| {
                let (Op::Store(_) | Op::Copy { .. }, &[target, source, ..]) = (&inst.op, &inst.args[..]) else {
                    return None;
                };
                let Op::Begin(slot) = function.insts[target].op else { return None };
                function.params().contains(&source).then(|| &function.slots[slot].variable)
            })
        });
        of_function.collect()
    }

    /// An expression's value in each work-item of the group, with runs of equal ones joined.
    pub fn across_group(&self, text: &str) -> Result<Vec<(Item, Item, String)>, String> {
        let (expr, mut runs) = (expression::parse(text)?, Vec::<(Item, Item, String)>::new());
        let height = self.scene.depth(self.lane).saturating_sub(self.frame);
        for lane in self.group() {
            let context = Context { lane, frame: self.scene.depth(lane).saturating_sub(height), ..self.context() };
            let (item, value) = (self.scene.work_item(lane).global, context.print(&expr, Context::show_members));
            match runs.last_mut() {
                Some((_, last, same)) if *same == value => *last = item,
                _ => runs.push((item, item, value)),
            }
        }
        Ok(runs)
    }

    pub fn locals(&self) -> Vec<(&'a Variable, Value)> {
        self.context().variables()
    }
}
