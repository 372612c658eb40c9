//! The trees of variables that an editor unfolds. Each node is an expression in a frame.

use crate::expression::{self, Context, Type, Value};
use crate::paused::Paused;
use serde_json::{Value as Json, json};

/// The most children in one answer, and how many elements are shown behind a pointer.
const MOST_CHILDREN: u64 = 1000;
const ELEMENTS_OF_POINTER: u64 = 100;
/// A longer value is cut short, since its children show the rest.
const LONGEST_VALUE: usize = 200;

/// With no expression it is the frame itself, whose children are its variables.
#[derive(Clone)]
pub struct Handle {
    pub lane: usize,
    pub frame: usize,
    pub expression: Option<String>,
}

/// They are numbered from 1, and last until the launch goes on.
#[derive(Default)]
pub struct Handles(Vec<Handle>);

/// The expression for the child with this name.
fn child(parent: Option<&str>, name: &str) -> String {
    let is_postfix = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_.[]".contains(c));
    let dot = if name.starts_with('[') { "" } else { "." };
    match parent {
        None => name.to_owned(),
        Some(parent) if is_postfix(parent) => format!("{parent}{dot}{name}"),
        Some(parent) => format!("({parent}){dot}{name}"),
    }
}

impl Handles {
    pub fn add(&mut self, handle: Handle) -> usize {
        self.0.push(handle);
        self.0.len()
    }

    fn get(&self, number: &Json) -> Result<Handle, String> {
        let found = number.as_u64().and_then(|number| self.0.get(number.checked_sub(1)? as usize));
        found.cloned().ok_or_else(|| format!("there is no frame or variable {number}"))
    }

    /// That of the current work-item if no frame is given.
    pub fn context<'a>(&self, paused: &Paused<'a>, number: &Json) -> Result<Context<'a>, String> {
        if number.is_null() {
            return Ok(paused.context());
        }
        self.get(number).map(|Handle { lane, frame, .. }| Context { scene: paused.scene, lane, frame })
    }

    pub fn scopes(&self, frame: &Json) -> Result<Json, String> {
        self.get(frame)?;
        Ok(
            json!({"scopes": [{"name": "Locals", "presentationHint": "locals", "variablesReference": frame, "expensive": false}]}),
        )
    }

    pub fn evaluate(&mut self, context: Context, text: &str) -> Result<Json, String> {
        let value = context.evaluate(&expression::parse(text)?)?;
        Ok(self.describe(context, text, &value, "result"))
    }

    fn describe(&mut self, context: Context, text: &str, value: &Value, key: &str) -> Json {
        let mut shown = context.show_members(value);
        if shown.len() > LONGEST_VALUE {
            shown.replace_range(shown.floor_char_boundary(LONGEST_VALUE).., "...");
        }
        let handle = Handle { lane: context.lane, frame: context.frame, expression: Some(text.to_owned()) };
        let reference = if matches!(value.ty, Type::Number(..) | Type::Opaque(_)) { 0 } else { self.add(handle) };
        let mut described = json!({key: shown, "variablesReference": reference});
        if let Type::Array(_, count) = value.ty {
            described["indexedVariables"] = count.into();
        }
        described
    }

    pub fn variables(&mut self, paused: &Paused, arguments: &Json) -> Result<Json, String> {
        let reference = &arguments["variablesReference"];
        let (parent, context) = (self.get(reference)?.expression, self.context(paused, reference)?);
        let children = match &parent {
            None => {
                context.variables().into_iter().map(|(variable, value)| (variable.name.to_string(), value)).collect()
            }
            Some(parent) => children(context, context.evaluate(&expression::parse(parent)?)?, arguments),
        };
        let variables = children.into_iter().map(|(name, value)| {
            let text = child(parent.as_deref(), &name);
            let mut variable = self.describe(context, &text, &value, "value");
            (variable["name"], variable["evaluateName"]) = (name.into(), text.into());
            variable
        });
        Ok(json!({"variables": variables.collect::<Vec<_>>()}))
    }

    pub fn data_breakpoint(&self, paused: &Paused, arguments: &Json) -> Result<Json, String> {
        let parent = Some(&arguments["variablesReference"]).filter(|reference| reference.as_u64().unwrap_or(0) > 0);
        let context = self.context(paused, parent.unwrap_or(&arguments["frameId"]))?;
        let parent = parent.map(|parent| self.get(parent)).transpose()?.and_then(|handle| handle.expression);
        let text = child(parent.as_deref(), arguments["name"].as_str().unwrap_or_default());
        let is_in_memory = expression::parse(&text)
            .and_then(|expr| context.evaluate(&expr))
            .is_ok_and(|value| value.address.is_some());
        let id = json!([paused.scene.work_item(context.lane).global, context.frame, text]).to_string();
        Ok(json!({"dataId": is_in_memory.then_some(id), "description": text, "accessTypes": ["write"]}))
    }
}

fn children(context: Context, value: Value, arguments: &Json) -> Vec<(String, Value)> {
    let count = match value.ty {
        Type::Record(record) => {
            let member =
                |(name, offset, ty): (&str, _, _)| Some((name.into(), value.part(offset, ty, context.types()).ok()?));
            return context.members(record).into_iter().filter_map(member).collect();
        }
        Type::Array(..) if arguments["filter"] == "named" => 0,
        Type::Array(_, count) | Type::Vector(.., count) => count,
        _ => ELEMENTS_OF_POINTER,
    };
    let most = arguments["count"].as_u64().filter(|&count| count > 0).unwrap_or(MOST_CHILDREN).min(MOST_CHILDREN);
    let element = |index: u64| {
        let element = context.element(value.clone(), index.into()).and_then(|element| context.load(element)).ok()?;
        Some((format!("[{index}]"), element))
    };
    (arguments["start"].as_u64().unwrap_or(0)..count).take(most as usize).map_while(element).collect()
}
