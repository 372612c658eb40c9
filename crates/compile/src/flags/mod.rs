//! PGI's flags: parsing, and what they come to. The rightmost wins. Nothing here knows what is being compiled.

pub mod help;
mod syntax;
mod table;

pub use syntax::suggestion;
use syntax::{Match, Takes};

/// No count that a flag takes is of use above this, and some would make the optimiser run for ever.
const GREATEST_NUMBER: u32 = 1 << 30;

/// A set of kinds of target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machines(u8);

impl Machines {
    pub const NONE: Self = Self(0);
    pub const CPU: Self = Self(1);
    pub const NVIDIA: Self = Self(2);
    pub const AMD: Self = Self(4);
    pub const PORTABLE: Self = Self(8);
    pub const NATIVE: Self = Self(7);
    /// Those that can have 32-bit pointers.
    pub const NARROW: Self = Self(9);
    pub const ALL: Self = Self(15);

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// What a flag acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Code(Machines),
    Feedback,
    Simulator,
    /// Building and linking a host program.
    Host,
    /// The row's help says why.
    Nothing,
}

#[derive(Debug, PartialEq)]
pub struct Row {
    pub spelling: &'static str,
    pub reach: Reach,
    pub help: &'static str,
    /// Flags that this one stands for. For a flag with sub-options, only when it is given none.
    pub implies: &'static str,
}

/// Each flag with its sub-options.
pub fn families() -> impl Iterator<Item = (&'static Row, &'static [Row])> {
    table::SECTIONS.iter().flat_map(|(_, rows)| families_of(rows))
}

fn families_of(rows: &'static [Row]) -> impl Iterator<Item = (&'static Row, &'static [Row])> {
    rows.chunk_by(|_, next| next.is_option()).filter_map(<[Row]>::split_first)
}

/// Every spelling of a flag, without its value.
pub fn names() -> impl Iterator<Item = String> {
    families().flat_map(|(flag, _)| flag.stems()).map(|(stem, _)| stem)
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct FlagError(pub String);

#[derive(Clone, Debug)]
pub struct Setting {
    /// Such as `-Munroll` or `-Munroll=c`, whichever form was written.
    pub key: String,
    pub row: &'static Row,
    pub on: bool,
    pub value: Option<String>,
    /// As the user wrote it; `None` if another flag implied it.
    pub written: Option<String>,
    /// Whether it came with `-fast`.
    pub is_bundled: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Flags {
    settings: Vec<Setting>,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    User,
    Implied,
    Bundle,
}

impl Flags {
    /// Takes `word` if it is one of PGI's flags, and its value from `rest` if that stands apart.
    pub fn take(&mut self, word: &str, rest: &mut dyn Iterator<Item = String>) -> Result<bool, FlagError> {
        self.take_from(word, rest, Origin::User)
    }

    /// For text that holds nothing but flags.
    pub fn parse(text: &str) -> Result<Self, FlagError> {
        let mut flags = Self::default();
        flags.take_all(text, Origin::User).map(|()| flags)
    }

    fn take_all(&mut self, text: &str, origin: Origin) -> Result<(), FlagError> {
        let mut words = text.split_whitespace().map(str::to_owned);
        while let Some(word) = words.next() {
            if !self.take_from(&word, &mut words, origin)? {
                return Err(unknown(&word, []));
            }
        }
        Ok(())
    }

    fn take_from(&mut self, word: &str, rest: &mut dyn Iterator<Item = String>, by: Origin) -> Result<bool, FlagError> {
        let (head, list) = word.split_once('=').map_or((word, None), |(head, list)| (head, Some(list)));
        let found = families().find_map(|(flag, options)| {
            let takes_list = flag.parts().1 == Takes::Nothing;
            Some((flag, options, flag.matches(if takes_list { head } else { word })?, list.filter(|_| takes_list)))
        });
        let Some((flag, options, mut matched, list)) = found else { return Ok(false) };
        let stands_apart = matches!(flag.parts().1, Takes::Value { may_stand_apart: true, .. }) && word == flag.name();
        let next = stands_apart.then(|| rest.next()).flatten();
        matched.value = next.as_deref().or(matched.value);
        let on = matched.on;
        self.push(flag.name(), flag, matched, if list.is_some() { head } else { word }, by)?;
        match (list, flag.name().as_str()) {
            (Some(_), _) if options.is_empty() || !on => Err(FlagError(format!("`{head}` takes no sub-options"))),
            (Some(list), _) => self.take_options(flag, options, list, by),
            (None, "-gpu") => self.take_all(&word.replacen("-gpu=", "-ta=tesla,", 1), by),
            (None, "-fast" | "-fastsse") => self.take_all(flag.implies, Origin::Bundle),
            (None, _) if on => self.take_all(flag.implies, by.implying()),
            (None, _) => Ok(()),
        }
        .map(|()| true)
    }

    fn take_options(&mut self, flag: &Row, options: &'static [Row], list: &str, by: Origin) -> Result<(), FlagError> {
        let name = flag.name();
        let find = |item| options.iter().find_map(|option| Some((option, option.matches(item)?)));
        // After `name:f`, a plain word is one more name.
        let mut naming = None;
        for mut items in list.split(',') {
            loop {
                // A colon after a sub-option that is spelled without one, as in `tesla:cc90`, is a comma.
                let is_whole = |first| find(first).is_some_and(|(option, _)| !option.spelling.contains(':'));
                let split = items.split_once(':').filter(|(first, _)| is_whole(first));
                let item = split.map_or(items, |(first, _)| first);
                let named =
                    naming.filter(|_| !item.contains(':')).map(|row| (row, Match { on: true, value: Some(item) }));
                let (option, matched) = find(item).or(named).ok_or_else(|| {
                    let known = options.iter().flat_map(Row::stems).map(|(stem, _)| stem);
                    let advice = suggestion(item.split(':').next().unwrap_or(item), known);
                    let advice = if advice.is_empty() { format!("; `-help {name}` lists them") } else { advice };
                    FlagError(format!("`{item}` is no sub-option of `{name}`{advice}"))
                })?;
                naming = ["<FUNCTION>", "<GPU>"].iter().any(|it| option.spelling.contains(it)).then_some(option);
                self.push(format!("{name}={}", option.name()), option, matched, &format!("{name}={item}"), by)?;
                self.take_all(option.implies, by.implying())?;
                let Some((_, more)) = split else { break };
                items = more;
            }
        }
        Ok(())
    }

    fn push(&mut self, key: String, row: &'static Row, found: Match, word: &str, by: Origin) -> Result<(), FlagError> {
        let is_number = matches!(row.parts().1, Takes::Number { .. } | Takes::Value { is_number: true, .. });
        match found.value {
            Some("") => return Err(FlagError(format!("`{word}` needs a value, as in `{}`", help::spelling(row)))),
            Some(value) if is_number && !value.parse().is_ok_and(|number: u32| number <= GREATEST_NUMBER) => {
                return Err(FlagError(format!("`{word}` needs a whole number from 0 to {GREATEST_NUMBER}")));
            }
            Some(bits) if key == "-Mvect=simd" && !["0", "128", "256", "512"].contains(&bits) => {
                return Err(FlagError(format!("`{word}` needs 128, 256 or 512")));
            }
            _ => {}
        }
        self.settings.push(Setting {
            key,
            row,
            on: found.on,
            value: found.value.map(str::to_owned),
            written: (by == Origin::User).then(|| word.to_owned()),
            is_bundled: by == Origin::Bundle,
        });
        Ok(())
    }

    /// From left to right, with what each flag implies after it.
    pub fn settings(&self) -> &[Setting] {
        &self.settings
    }

    /// The settings of any of these keys, from right to left. A flag's `no` form cancels its sub-options.
    fn history<'a>(&'a self, keys: &[&str]) -> impl Iterator<Item = &'a Setting> {
        debug_assert!(keys.iter().all(|key| is_key(key)), "{keys:?} are in the table");
        let flag = keys[0].split_once('=').map(|(flag, _)| flag);
        let cancels = move |setting: &Setting| match flag {
            Some("-Ktrap") => setting.key == "-Ktrap=none",
            _ => Some(setting.key.as_str()) == flag && !setting.on,
        };
        let current = self.settings.iter().rev().take_while(move |setting| !cancels(setting));
        current.filter(|setting| keys.contains(&setting.key.as_str()))
    }

    /// The rightmost of these keys, which are rivals or spellings of one thing.
    pub fn last(&self, keys: &[&str]) -> Option<&Setting> {
        self.history(keys).next()
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.last(&[key]).is_some_and(|setting| setting.on)
    }

    /// Whether the `no` form is in force, as opposed to neither.
    pub fn is_off(&self, key: &str) -> bool {
        self.last(&[key]).is_some_and(|setting| !setting.on)
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.last(&[key]).filter(|setting| setting.on)?.value.as_deref()
    }

    pub fn number(&self, key: &str) -> Option<u32> {
        self.value(key)?.parse().ok()
    }

    /// Every value that was given, as for a list of names.
    pub fn values(&self, key: &str) -> Vec<&str> {
        self.history(&[key]).filter_map(|setting| setting.value.as_deref()).collect()
    }

    /// The exceptions that `-Ktrap` names, by their place in x86's control register.
    pub fn traps(&self) -> impl Iterator<Item = usize> {
        let keys = ["inv", "denorm", "divz", "ovf", "unf", "inexact"].map(|name| format!("-Ktrap={name}"));
        (0..keys.len()).filter(move |&index| self.is_on(&keys[index]))
    }

    /// From 0 to 3.
    pub fn level(&self) -> u8 {
        self.settings.iter().fold(2, |level, setting| match setting.key.as_str() {
            "-O2" if setting.is_bundled => level.max(2),
            "-O0" => 0,
            "-O1" => 1,
            "-O" | "-O2" => 2,
            "-O3" => 3,
            "-Munroll" | "-Mvect" | "-Mipa" | "-Mprefetch" if setting.on => level.max(2),
            _ => level,
        })
    }
}

impl Origin {
    fn implying(self) -> Self {
        if self == Self::User { Self::Implied } else { self }
    }
}

fn is_key(key: &str) -> bool {
    let (name, option) = key.split_once('=').map_or((key, None), |(name, option)| (name, Some(option)));
    families().any(|(flag, options)| {
        flag.name() == name && option.is_none_or(|option| options.iter().any(|row| row.name() == option))
    })
}

/// The error for a word that neither this table nor the command knows. `others` are the command's own flags.
pub fn unknown<'a>(word: &str, others: impl IntoIterator<Item = &'a str>) -> FlagError {
    let known = names().chain(others.into_iter().map(str::to_owned));
    FlagError(format!("unknown flag `{word}`{}", suggestion(word.split('=').next().unwrap_or(word), known)))
}

#[cfg(test)]
mod tests;
