//! `-help` and the reference page.

use super::{FlagError, Machines, Reach, Row, families, families_of, table, unknown};

/// As a manual writes it: `c:N`, `n[:N]`.
pub(super) fn spelling(row: &Row) -> String {
    let plain = row.spelling.replace(['<', '>'], "");
    match row.parts().1 {
        super::Takes::Number { default } => plain.replace(&format!("[:{default}]"), "[:N]"),
        _ => plain,
    }
}

fn meaning(row: &Row) -> String {
    let mut text = row.help.to_owned();
    if let super::Takes::Number { default } = row.parts().1
        && default != "0"
    {
        text += &format!("; N is {default} by default");
    }
    if row.reach == Reach::Nothing {
        text = format!("No effect. {text}");
    }
    if row.implies.is_empty() { text } else { format!("{text}. Stands for `{}`", row.implies) }
}

impl Reach {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Code(Machines::CPU) => "x86",
            Self::Code(Machines::NVIDIA) => "NVIDIA",
            Self::Code(Machines::NATIVE) => "NVIDIA, AMD, x86",
            Self::Code(Machines::NARROW) => "x86, SPIR-V",
            Self::Code(_) => "all targets",
            Self::Feedback => "messages",
            Self::Simulator => "`sim` and `run`",
            Self::Host => "host programs only",
            Self::Nothing => "nothing",
        }
    }
}

fn describe((flag, options): (&Row, &[Row])) -> String {
    let line = |row: &Row| {
        let indent = if row.is_option() { "    " } else { "" };
        let is_news = row.reach != Reach::Nothing && (!row.is_option() || row.reach != flag.reach);
        let reach = if is_news { format!(" [{}]", row.reach.describe()) } else { String::new() };
        format!("{:<24} {}{reach}\n", format!("{indent}{}", spelling(row)), meaning(row))
    };
    [flag].into_iter().chain(options).map(line).collect()
}

/// For one flag, in any of its forms.
pub fn for_flag(word: &str) -> Result<String, FlagError> {
    let word = if word.starts_with('-') { word.to_owned() } else { format!("-{word}") };
    let head = word.split('=').next().unwrap_or(&word);
    let found = families().find(|(flag, _)| flag.name() == head || flag.matches(head).is_some());
    found.map(describe).ok_or_else(|| unknown(&word, []))
}

pub fn for_all() -> String {
    let section = |&(title, rows)| format!("\n{title}:\n{}", families_of(rows).map(describe).collect::<String>());
    table::SECTIONS.iter().map(section).collect()
}

/// The tables of `docs/flags.md`.
pub fn reference() -> String {
    let line = |row: &Row| {
        let indent = if row.is_option() { "&emsp;" } else { "" };
        format!("| {indent}`{}` | {} | {} |\n", spelling(row), row.reach.describe(), meaning(row))
    };
    let section = |(title, rows): &(&str, &[Row])| {
        format!(
            "\n## {title}\n\n| Flag | Acts on | Meaning |\n|---|---|---|\n{}",
            rows.iter().map(line).collect::<String>()
        )
    };
    table::SECTIONS.iter().map(section).collect()
}
