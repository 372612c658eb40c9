//! Matches a word against the spelling of a row.

use super::Row;

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    /// Joined to the name, or for a flag spelled with a space also in the next word.
    Value {
        is_number: bool,
        may_stand_apart: bool,
    },
    /// After a colon.
    Number {
        default: &'static str,
    },
    OptionalName,
}

pub struct Match<'a> {
    pub on: bool,
    pub value: Option<&'a str>,
}

impl Row {
    pub fn is_option(&self) -> bool {
        self.spelling.starts_with('=')
    }

    /// The spelling up to its value, and what that value is.
    pub(super) fn parts(&self) -> (&'static str, Takes) {
        let spelling = self.spelling.trim_start_matches('=');
        match (spelling.split_once("[:"), spelling.split_once('<')) {
            (Some((stem, rest)), _) if rest.starts_with('<') => (stem, Takes::OptionalName),
            (Some((stem, rest)), _) => (stem, Takes::Number { default: rest.trim_end_matches(']') }),
            (_, Some((stem, value))) => {
                (stem.trim_end(), Takes::Value { is_number: value == "N>", may_stand_apart: stem.ends_with(' ') })
            }
            _ => (spelling, Takes::Nothing),
        }
    }

    /// The plain form, and the negated one if there is one.
    pub(super) fn stems(&self) -> impl Iterator<Item = (String, bool)> {
        let stem = self.parts().0;
        let negation = stem.split_once('[').and_then(|(before, rest)| Some((before, rest.split_once(']')?)));
        let forms = match negation {
            Some((before, (no, after))) => {
                vec![([before, after].concat(), true), ([before, no, after].concat(), false)]
            }
            None => vec![(stem.to_owned(), true)],
        };
        forms.into_iter()
    }

    /// Such as `-Munroll` or `levels`.
    pub fn name(&self) -> String {
        self.stems().next().unwrap_or_default().0.trim_end_matches([':', '=', ',']).to_owned()
    }

    /// A value that is needed but absent is empty.
    pub(super) fn matches<'a>(&self, word: &'a str) -> Option<Match<'a>> {
        self.stems().find_map(|(stem, on)| {
            let rest = word.strip_prefix(&stem).or((word == stem.trim_end_matches([':', '='])).then_some(""))?;
            let value = match self.parts().1 {
                Takes::Nothing if rest.is_empty() => None,
                Takes::Nothing => return None,
                Takes::Value { may_stand_apart: true, .. } => Some(rest.strip_prefix('=').unwrap_or(rest)),
                // Without a separator, as in `cc90`, a value starts with a digit.
                Takes::Value { .. } if stem.ends_with(char::is_alphabetic) && !rest.starts_with(char::is_numeric) => {
                    return None;
                }
                Takes::Value { .. } => Some(rest),
                Takes::Number { default } if rest.is_empty() => Some(default),
                Takes::OptionalName if rest.is_empty() => None,
                Takes::Number { .. } | Takes::OptionalName => Some(rest.strip_prefix(':')?),
            };
            Some(Match { on, value })
        })
    }
}

/// Words of the form "; did you mean `x`?", or none if nothing is near.
pub fn suggestion<T: AsRef<str>>(word: &str, known: impl IntoIterator<Item = T>) -> String {
    let word = word.chars().take(64).collect::<String>().to_lowercase();
    let distance = |name: &T| strsim::damerau_levenshtein(&word, &name.as_ref().to_lowercase());
    let nearest = known.into_iter().min_by_key(distance).filter(|name| distance(name) <= word.len().div_ceil(2));
    nearest.map(|name| format!("; did you mean `{}`?", name.as_ref())).unwrap_or_default()
}
